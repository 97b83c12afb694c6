"""Updating, scoring and decoding HMMs of fresh sizes, against every peer."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np

import markovfit as mf
from baselines import Array, Hmm, peak_flops
from harness import TARGET, Setting, Table, extra_megabytes, fastest, require_equal, timed
from hmm_peers import Calls, dynamax_calls, hmmlearn_calls, numba_calls, numpy_calls
from workloads import random_hmm

# One size is drawn from each.
BANDS = [(2, 2), (3, 4), (5, 9), (10, 24), (25, 60), (61, 130), (200, 400), (900, 1024)]
# The libraries are far behind on more states, and take minutes.
MOST_FOR_LIBRARIES = 60
UPDATES = 5
# The operations for each pair of states at each step.
OPERATIONS = {"update": 6, "score": 2, "decode": 2}
PLOT = TARGET / "speed.svg"


@dataclass
class Workload:
    model: Hmm
    shape: str
    # For ragged traces, Numba gets as many observations in equal lengths.
    block: Array
    traces: Any

    @property
    def family(self) -> str:
        return "labels" if self.model.means is None else f"Gaussian {self.model.means.shape[1]}"


class Row(NamedTuple):
    ratio: float
    job: str
    states: int
    cells: list[object]


def native(model: Hmm) -> mf.Model:
    if model.means is None:
        return mf.Hmm(model.initial, model.transitions, model.emissions)
    return mf.GaussianHmm(model.initial, model.transitions, model.means, model.variances)


def draw(rng: np.random.Generator, band: tuple[int, int], gaussian: bool, shape: str) -> Workload:
    states = int(rng.integers(*band, endpoint=True))
    model = random_hmm(rng, states, int(rng.integers(4, 33)))
    if gaussian:
        size = states, int(rng.integers(1, 9))
        model.emissions, model.means = None, rng.normal(size=size)
        model.variances = rng.uniform(0.5, 2, size)
    if shape == "sparse":
        model.transitions *= rng.permuted(np.tile(np.arange(states) < 5, (states, 1)), axis=1)
        model.transitions /= model.transitions.sum(1, keepdims=True)
    rows = int(np.clip(1e9 / states**2, 10_000, 200_000) * rng.uniform(0.8, 1.2))
    length = rows if shape == "long" else int(rng.integers(40, 160))
    block = np.array(native(model).simulate(rows // length, length, seed=int(rng.integers(2**32))))
    if shape == "repeats":
        block = block[rng.zipf(1.5, len(block)) % len(block)]
    if shape != "ragged":
        return Workload(model, shape, block, block)
    flat = np.concatenate(block)
    cuts = np.unique(rng.integers(1, len(flat), len(block)))
    return Workload(model, shape, block, np.split(flat, cuts))


def workloads(rng: np.random.Generator) -> Iterator[Workload]:
    for band in BANDS:
        for gaussian in (False, True):
            yield from (draw(rng, band, gaussian, shape) for shape in ("many", "long"))
    for band in BANDS[1:5:2]:
        yield from (draw(rng, band, gaussian, "ragged") for gaussian in (False, True))
        yield draw(rng, band, False, "repeats")
    yield from (draw(rng, band, False, "sparse") for band in BANDS[4:])


def our_calls(model: mf.Model, traces: Any, updates: int) -> Calls:
    limits: dict[str, Any] = {
        "method": "em",
        "epsilon": 0,
        "iterations": updates,
        "progress": False,
    }
    return {
        "update": partial(mf.learn, traces, model, threads=1, **limits),
        "score": partial(model.score, traces, threads=1),
        "decode": partial(model.decode, traces, threads=1),
    }


def peers(workload: Workload) -> dict[str, tuple[Calls, Any]]:
    """Each peer's calls, with the traces that they work on."""
    model, block = workload.model, workload.block
    found = {"Numba": (numba_calls(model, block), block)}
    # NumPy's batches and dynamax's need equal lengths.
    is_batch = len(block) > 1 and workload.shape != "ragged"
    if is_batch:
        found["NumPy"] = numpy_calls(model, block), block
    if len(model.initial) <= MOST_FOR_LIBRARIES:
        found["hmmlearn"] = hmmlearn_calls(model, list(workload.traces)), workload.traces
    if len(model.initial) <= MOST_FOR_LIBRARIES and workload.shape != "ragged":
        found["dynamax"] = dynamax_calls(model, block), block
    return found


def check(job: str, ours: Any, theirs: Any, is_single: bool) -> None:
    if job == "score":
        require_equal([ours.sum()], [theirs], 1e-2 if is_single else 1e-9)
    elif job == "update":
        difference = np.abs(ours.model.transitions - theirs.transitions).max()
        require_equal([1 + difference], [1], 1e-2 if is_single else 1e-9)
    else:
        # Paths through the same steps in another order tie, and rounding picks one.
        same = np.mean(np.concatenate(ours) == np.ravel(theirs))
        require_equal([same], [1], 0.2 if is_single else 0.02)


def command_seconds(job: str, files: tuple[Path, Path]) -> float:
    model, traces = files
    if job != "update":
        return fastest(job, model, traces, "--threads", 1, most=3)["seconds"]
    limits = ("--method", "em", "-e", 0, "-i", UPDATES, "--threads", 1)
    return fastest("learn", traces, "-m", model, *limits, most=3)["seconds"] / UPDATES


def measure(workload: Workload, scratch: Path, peak: float) -> Iterator[Row]:
    model, rivals = native(workload.model), peers(workload)
    files = scratch / "model.json", scratch / "traces.csv"
    model.save(files[0])
    mf.read_traces(workload.traces, kind=model.kind).save(files[1])
    observations = workload.block.shape[0] * workload.block.shape[1]
    for job, call in our_calls(model, workload.traces, UPDATES).items():
        times = {}
        for name, (calls, traces) in rivals.items():
            if job in calls:
                # The first call compiles.
                check(job, our_calls(model, traces, 1)[job](), calls[job](), name == "dynamax")
                times[name] = timed(calls[job], 1 if name == "hmmlearn" else 3)[0]
        python = timed(call)[0] / (UPDATES if job == "update" else 1)
        command, single = command_seconds(job, files), times.pop("dynamax", None)
        best = min(times, key=times.__getitem__)
        ratio = times[best] / max(python, command)
        share = (
            OPERATIONS[job]
            * np.count_nonzero(workload.model.transitions)
            * observations
            / python
            / peak
        )
        cells = [
            workload.family,
            workload.shape,
            *(1e9 * own / observations for own in (python, command, times[best])),
        ]
        cells += [best, ratio, single / max(python, command) if single else "", f"{share:.0%}"]
        memory = map(extra_megabytes, (call, rivals[best][0][job]))
        yield Row(ratio, job, model.states, [*cells, *memory])


def plot(rows: list[Row]) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained", sharey=True)
    for axis, job in zip(axes, OPERATIONS, strict=True):
        for name, marker in (("labels", "o"), ("Gaussian", "x")):
            own = [row for row in rows if row.job == job and str(row.cells[0]).startswith(name)]
            axis.loglog([row.states for row in own], [row.ratio for row in own], marker, label=name)
        axis.axhline(2, color="grey", linestyle="--")
        axis.set(title=job, xlabel="States")
        axis.set_yticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
        axis.minorticks_off()
    axes[0].set_ylabel("Times the fastest f64 peer")
    axes[0].legend()
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def run(setting: Setting) -> None:
    rng, peak = np.random.default_rng(setting.seed), peak_flops()
    rows = [row for own in workloads(rng) for row in measure(own, setting.scratch, peak)]
    table = Table(
        "HMM jobs in nanoseconds per observation, worst first; the peak "
        f"is {peak / 1e9:.0f} GFLOP/s",
        *("Job", "States", "Shows", "Traces", "Python", "Command", "Peer", "Which", "Speed-up"),
        *("Over dynamax", "Of peak", "Our MB", "Its MB"),
    )
    for row in sorted(rows, key=lambda row: row.ratio):
        table.row(row.job, row.states, *row.cells)
    plot(rows)
    ratios = [row.ratio for row in rows]
    print(
        f"\nThe median of {len(rows)} is {np.median(ratios):.1f}. The "
        f"plot is in target/{PLOT.name}."
    )
