"""Whole fits of the leader election workloads, against `chain_learn` and CuPAAL."""

import csv
import json
import math
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from baselines import Array, chain_learn
from harness import Setting, Table, fastest, require_equal, timed

LABELS = ["init", "reading", "deciding", "elected"]
ENGINES = ["auto", "hybrid", "symbolic"]
# CuPAAL begins no update after this long, and is then compared per update.
CUPAAL_SECONDS = 2
# It is stopped after this long, which gives a lower bound on the time of its update.
CUPAAL_PATIENCE = 12.0


def run(setting: Setting) -> None:
    if not (folder := setting.public("leader_sync")):
        return
    subprocess.check_call([sys.executable, folder / "hypotheses.py", setting.scratch])
    columns = ["Model", "States", "Length", "auto", "hybrid", "symbolic", "chain_learn"]
    columns += ["chain_learn / auto", "hybrid / auto"]
    columns += ["CuPAAL per update", "CuPAAL / symbolic", "Its answer"] if setting.cupaal else []
    table = Table("Leader election, milliseconds for a whole fit on one thread", *columns)
    for name, workload in json.loads((folder / "reference.json").read_text()).items():
        start = setting.scratch / f"{name}.random.txt"
        for length, recorded in workload["runs"].items():
            file = folder / f"{name}.{length}.txt"
            call = ("learn", file, "-m", start, "--method", "em", "--threads", 1)
            fits = [fastest(*call, "--engine", engine) for engine in ENGINES]
            traces = [
                list(map(LABELS.index, line.split())) for line in file.read_text().splitlines()
            ]
            peer, history = timed(partial(chain_learn, *read_chain(start), traces))
            for found in (history, *(fit["history"] for fit in fits)):
                require_equal(found, recorded["random"])
            auto, hybrid, symbolic = (fit["seconds"] for fit in fits)
            cells: list[object] = [1e3 * seconds for seconds in (auto, hybrid, symbolic, peer)]
            cells += [peer / auto, hybrid / auto]
            if setting.cupaal:
                update, answer = time_cupaal(setting.cupaal, start, file, history[0])
                cells += [1e3 * update, update * len(history) / symbolic]
                cells += [answer]
            table.row(name, workload["states"], length[1:], *cells)
    largest = ("-m", setting.scratch / "5-3.random.txt", "-s", folder / "5-3.T100.txt")
    whole = fastest("learn", *largest, "-o", setting.scratch / "learned.txt", by="wall_seconds")
    print(f"\n5-3 at length 100 takes {whole['wall_seconds']:.2f} s with its files.")


def read_chain(path: Path) -> tuple[Array, Array, Array]:
    words = path.read_text().split()
    initial, transitions, emissions = map(words.index, ("initial", "transitions", "emissions"))
    states = transitions - initial - 1
    return (
        np.array(words[initial + 1 : transitions], float),
        np.array(words[transitions + 1 : emissions], float).reshape(-1, states),
        np.array(words[emissions + 1 :], float).reshape(-1, states).argmax(0),
    )


def time_cupaal(binary: Path, start: Path, traces: Path, first: float) -> tuple[float, str]:
    """The mean time of an update by CuPAAL's clock, and whether it has the `first` likelihood."""
    results = start.with_suffix(".csv")
    call = list(map(str, [binary, "-m", start, "-s", traces, "-t", CUPAAL_SECONDS, "-r", results]))
    begun = time.perf_counter()
    subprocess.check_call([*call, "-i", "0"], stdout=subprocess.DEVNULL)
    loading = time.perf_counter() - begun
    try:
        subprocess.check_call(call, stdout=subprocess.DEVNULL, timeout=loading + CUPAAL_PATIENCE)
    except subprocess.TimeoutExpired:
        return CUPAAL_PATIENCE - CUPAAL_SECONDS, "stopped"
    rows = list(csv.DictReader(results.read_text().splitlines()))
    # It prints six digits.
    is_right = math.isclose(float(rows[0]["log_likelihood"]), first, rel_tol=1e-5)
    return float(rows[-1]["total_milliseconds"]) / 1e3 / len(rows), "right" if is_right else "wrong"
