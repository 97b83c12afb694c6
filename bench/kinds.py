"""Every kind of model against Jajapy, and state merging against AALpy."""

import csv
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from aalpy.learning_algs import run_Alergia

import markovfit as mf
from harness import TARGET, Setting, Table, fastest, markovfit, require_equal, timed

BENCH = Path(__file__).parent
JAJAPY = TARGET / "jajapy"
STATES, LABELS, UPDATES = 12, 4, 20
# Our kind, and Jajapy's name for it.
KINDS = [("mc", "MC"), ("hmm", "HMM"), ("gaussian", "GoHMM"), ("mdp", "MDP"), ("ctmc", "CTMC")]


def run(setting: Setting) -> None:
    updates(setting)
    merging(setting)


def write_model(path: Path, kind: str, labels: list[str], states: int, **parts: object) -> Path:
    header = {"format": "markovfit", "version": 1, "kind": kind, "states": states, "labels": labels}
    actions = {"actions": ["a", "b"]} if kind == "mdp" else {}
    initial = {"initial": {"at": [0], "values": [1]}}
    path.write_text(json.dumps(header | actions | initial | parts, default=np.ndarray.tolist))
    return path


def random_model(path: Path, kind: str, rng: np.random.Generator) -> Path:
    """A dense model; a labelled one begins in a state `init` that it never returns to."""
    rows = rng.dirichlet(np.ones(STATES), STATES * (2 if kind == "mdp" else 1))
    names = [f"l{label}" for label in range(LABELS)]
    if kind == "hmm":
        emissions = rng.dirichlet(np.ones(LABELS), STATES)
        return write_model(path, kind, names, STATES, transitions=rows, emissions=emissions)
    if kind == "gaussian":
        laws = {"means": rng.normal(size=(STATES, 2)), "variances": rng.uniform(1, 2, (STATES, 2))}
        return write_model(path, kind, ["x1", "x2"], STATES, transitions=rows, **laws)
    rows[:, 0] = 0
    rows /= rows.sum(1, keepdims=True)
    labelling = [0, *(1 + state % LABELS for state in range(STATES - 1))]
    return write_model(path, kind, ["init", *names], STATES, transitions=rows, labelling=labelling)


def updates(setting: Setting) -> None:
    if not (JAJAPY / "bin" / "pip").exists():
        subprocess.check_call([sys.executable, "-m", "venv", JAJAPY])
    subprocess.check_call(
        [JAJAPY / "bin" / "pip", "install", "--quiet", "jajapy==0.10.8", "numpy<2"]
    )
    rng = np.random.default_rng(setting.seed)
    start, traces = setting.scratch / "start.txt", setting.scratch / "set.txt"
    title = f"Milliseconds with {STATES} states and 500 traces of 20, and speed-ups over Jajapy"
    columns = [cell for job in ("Update", "Score", "Simulate") for cell in (job, "Speed-up")]
    table = Table(title, "Kind", *columns, "Decode")
    for kind, name in KINDS:
        truth, guess = (random_model(setting.scratch / file, kind, rng) for file in ("a", "b"))
        markovfit(
            "simulate", truth, "--count", 500, "--length", 20, "--format", "jajapy", "-o", traces
        )
        markovfit("convert", guess, "--format", "jajapy", "-o", start)
        ours = fastest(
            "learn", traces, "-m", start, "--method", "em", "-e", 0, "-i", UPDATES, "--threads", 1
        )
        call = [JAJAPY / "bin" / "python", BENCH / "jajapy_peer.py", name, start, traces]
        log_likelihood, *theirs = json.loads(
            subprocess.check_output(list(map(str, call))).splitlines()[-1]
        )
        # Jajapy weighs a measurement by the mass of an interval, not by its density.
        if kind != "gaussian":
            require_equal(ours["history"][:1], [log_likelihood])
        model = mf.load(start)
        drawn = mf.read_traces(traces, kind=kind)
        jobs: list[Callable[[], object]] = [
            partial(model.score, drawn, threads=1),
            partial(model.simulate, 500, 20, threads=1),
            partial(model.decode, drawn, threads=1),
        ]
        *own, decoding = [ours["seconds"] / UPDATES, *(timed(job)[0] for job in jobs)]
        cells = [cell for a, b in zip(own, theirs, strict=True) for cell in (1e3 * a, b / a)]
        table.row(kind, *cells, 1e3 * decoding)


def merging(setting: Setting) -> None:
    rng = np.random.default_rng(setting.seed)
    columns = (
        "Method",
        "markovfit",
        "AALpy",
        "Speed-up",
        "Our states",
        "Its states",
        "True states",
    )
    table = Table("Seconds to merge 100,000 traces of 12 labels", *columns)
    file = setting.scratch / "traces.csv"
    for kind, method in (("mc", "Alergia"), ("mdp", "IOAlergia")):
        # Each row has one successor for each of three labels.
        rows = [
            {
                "at": np.sort(rng.integers(2, size=3) * 3 + np.arange(3)),
                "values": rng.dirichlet([2] * 3),
            }
            for _ in range(12 if kind == "mdp" else 6)
        ]
        truth = write_model(
            setting.scratch / "truth",
            kind,
            list("xyz"),
            6,
            transitions=rows,
            labelling=[0, 1, 2] * 2,
        )
        markovfit("simulate", truth, "--count", 100_000, "--length", 12, "-o", file)
        ours = fastest("learn", file, "--method", "alergia", "--alpha", 0.05, "--threads", 1)
        merge = partial(run_Alergia, read_for_aalpy(file), automaton_type=kind, eps=0.05)
        seconds, theirs = timed(merge)
        table.row(
            method,
            ours["seconds"],
            seconds,
            seconds / ours["seconds"],
            ours["states"],
            len(theirs.states),
            6,
        )


def read_for_aalpy(path: Path) -> list[list[object]]:
    traces = []
    for _, group in groupby(
        csv.DictReader(path.read_text().splitlines()), lambda row: row["trace"]
    ):
        rows = list(group)
        trace: list[object] = [row["label"] for row in rows]
        if "action" in rows[0]:
            trace[1:] = zip([row["action"] for row in rows], trace[1:], strict=False)
        traces.append(trace)
    return traces
