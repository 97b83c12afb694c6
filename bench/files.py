"""Reading large files, and starting up."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

import markovfit as mf
from harness import COMMAND, Setting, Table, fastest, megabytes, require_equal, timed

EVENTS = 10_000_000
BLOCK = 100_000


def event_log(rng: np.random.Generator, open_cases: int, dated: bool) -> Iterator[str]:
    """Rows in the order of time, of cases of about ten events, of which many are open at once."""
    yield "case,activity,timestamp\n"
    for first in range(0, EVENTS, BLOCK):
        rows = np.arange(first, first + BLOCK)
        cases = rows // 10 + rng.integers(open_cases, size=BLOCK)
        times = np.datetime64("2024-01-01T00:00:00") + rows if dated else 1_700_000_000 + rows
        cells = zip(
            cases.tolist(),
            rng.integers(12, size=BLOCK).tolist(),
            times.astype(str).tolist(),
            strict=True,
        )
        yield "".join(f"{case},step {label},{time}\n" for case, label, time in cells)


def run(setting: Setting) -> None:
    rng, file = np.random.default_rng(setting.seed), setting.scratch / "log.csv"
    columns = ("Cases", "Times", "File MB", "Seconds", "MB/s", "Peak MB", "From Python")
    table = Table(f"Reading a CSV file of {EVENTS:,} events", *columns)
    for cases, open_cases, dated in (
        ("grouped", 1, True),
        ("grouped", 1, False),
        ("interleaved", 1000, True),
        ("shuffled", 10**6, True),
    ):
        with file.open("w") as out:
            out.writelines(event_log(rng, open_cases, dated))
        result, size = (
            fastest("info", "--traces", file, by="wall_seconds"),
            file.stat().st_size / 1e6,
        )
        require_equal([result["observations"]], [EVENTS], 0)
        seconds, python = result["wall_seconds"], timed(partial(mf.read_traces, file), 1)[0]
        table.row(
            cases,
            "dates" if dated else "numbers",
            size,
            seconds,
            size / seconds,
            megabytes(result),
            python,
        )

    table = Table("Starting up", "Call", "Milliseconds")
    calls = {"markovfit --version": [str(COMMAND), "--version"]}
    for module in ("numpy", "markovfit", "hmmlearn.hmm"):
        calls[f"import {module}"] = [sys.executable, "-c", f"import {module}"]
    for name, call in calls.items():
        table.row(name, 1e3 * timed(partial(subprocess.check_output, call))[0])
