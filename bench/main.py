"""Times markovfit and its peers side by side, checks that they agree, and prints ratios."""

import argparse
import os
import random
import tempfile
from pathlib import Path

import building
import checking
import estimation
import files
import hmm_jobs
import kinds
import leader_election
import optima
import scale
import thesis
from harness import Setting

SUITES = {
    "hmm": hmm_jobs.run,
    "acceleration": optima.acceleration,
    "search": optima.search,
    "leader": leader_election.run,
    "files": files.run,
    "kinds": kinds.run,
    "scale": scale.run,
    "build": building.run,
    "thesis": thesis.run,
    "check": checking.run,
    "estimate": estimation.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--cupaal", type=Path, help="a CuPAAL binary, for its columns")
    parser.add_argument("--seed", type=int, help="of the random workloads (default: a fresh one)")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is named {', '.join(sorted(unknown))}")
    seed = random.randrange(10**6) if arguments.seed is None else arguments.seed
    print(f"The seed is {seed}.")
    data = os.environ.get("MARKOVFIT_DATA")
    for name in arguments.suites or SUITES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(data) if data else None
            SUITES[name](Setting(Path(scratch), folder, arguments.cupaal, seed))


if __name__ == "__main__":
    main()
