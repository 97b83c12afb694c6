"""Running the command, timing peers and printing tables."""

import ctypes
import json
import math
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

TARGET = Path(__file__).parent.parent / "target"
COMMAND = TARGET / "release" / "markovfit"
MOST_REPEATS = 7
# No repeat begins after this many seconds.
PATIENCE = 2.0

T = TypeVar("T")
Result = dict[str, Any]


@dataclass
class Setting:
    scratch: Path
    data: Path | None
    cupaal: Path | None
    seed: int

    def public(self, name: str) -> Path | None:
        """A folder of the public data, or None after saying that its suite is skipped."""
        if self.data is None:
            print(f"\nSkipped the workloads in {name}: MARKOVFIT_DATA is not set.")
            return None
        return self.data / name


def markovfit(*arguments: object) -> Result:
    """Runs the command once. Adds `wall_seconds`, which includes starting it and its files."""
    begun = time.perf_counter()
    output = subprocess.check_output([COMMAND, *map(str, arguments), "--json"])
    elapsed = time.perf_counter() - begun
    return {**json.loads(output), "wall_seconds": elapsed}


def repeat(measure: Callable[[], T], most: int = MOST_REPEATS) -> list[T]:
    deadline = time.perf_counter() + PATIENCE
    results = [measure()]
    while len(results) < most and time.perf_counter() < deadline:
        results.append(measure())
    return results


def fastest(*arguments: object, by: str = "seconds", most: int = MOST_REPEATS) -> Result:
    """The best of several runs of the command, each a new process."""
    return min(repeat(lambda: markovfit(*arguments), most), key=lambda result: result[by])


def timed(work: Callable[[], T], most: int = MOST_REPEATS) -> tuple[float, T]:
    """The best time of several calls, and the result."""

    def measure() -> tuple[float, T]:
        begun = time.perf_counter()
        result = work()
        return time.perf_counter() - begun, result

    return min(repeat(measure, most), key=lambda measured: measured[0])


def extra_megabytes(work: Callable[[], object]) -> float:
    """How far a call raises this process's resident memory; NaN on systems other than Linux."""
    status = Path("/proc/self/status")
    if not status.exists():
        return math.nan

    def peak() -> int:
        return int(status.read_text().split("VmHWM:")[1].split()[0])

    # Memory that the allocator has kept would hide what the call needs.
    ctypes.CDLL(None).malloc_trim(0)
    status.with_name("clear_refs").write_text("5")
    before = peak()
    work()
    return (peak() - before) / 1e3


def megabytes(result: Result) -> float:
    return (result["peak_memory_bytes"] or math.nan) / 1e6


def require_equal(ours: Iterable[float], theirs: Iterable[float], tolerance: float = 1e-9) -> None:
    """A time counts only for the same answer."""
    for a, b in zip(ours, theirs, strict=True):
        if not math.isclose(a, b, rel_tol=tolerance):
            raise SystemExit(f"the answers differ: {a} against {b}")


def figure(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


class Table:
    """A Markdown table, printed as its rows arrive."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n{title}\n")
        self.row(*columns)
        print("|" + "---|" * len(columns))

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(figure, cells)) + " |", flush=True)
