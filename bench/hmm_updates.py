"""HMM updates against the two hand-tuned baselines."""

from collections.abc import Callable
from functools import partial

import numpy as np

from baselines import Array, Hmm, numba_score, numba_update, numpy_update, peak_flops
from harness import Setting, Table, fastest, require_equal, timed
from workloads import random_hmm, simulate, write_hmm

LABELS = 16
UPDATES = 10
SHAPES = {"many": (2000, 100), "long": (1, 200_000)}


def run(setting: Setting) -> None:
    rng, peak = np.random.default_rng(setting.seed), peak_flops()
    table = Table(
        f"HMM updates, nanoseconds per label; the machine's peak is {peak / 1e9:.0f} GFLOP/s",
        *("States", "Traces", "markovfit", "NumPy", "Numba", "Speed-up", "Of peak", "Two threads"),
    )
    for states in (2, 4, 7, 16, 37, 64, 256):
        truth = write_hmm(setting.scratch / "truth.json", random_hmm(rng, states, LABELS))
        start = random_hmm(rng, states, LABELS)
        start_file = write_hmm(setting.scratch / "start.json", start)
        for shape, (count, length) in SHAPES.items():
            file = simulate(truth, count, length, setting.seed)
            traces = np.array(file.read_text().split(), dtype=np.int64).reshape(count, length)
            call = ("learn", file, "-m", start_file, "--method", "em", "-e", 0, "-i", UPDATES)
            one, two = (fastest(*call, "--threads", threads) for threads in (1, 2))
            peers = [
                peer_seconds(update, start, traces, one["history"][1])
                for update in (numpy_update, numba_update)
            ]
            ours = one["seconds"] / UPDATES
            table.row(
                states,
                shape,
                *(seconds * 1e9 / traces.size for seconds in (ours, *peers)),
                min(peers) / ours,
                f"{6 * states**2 * traces.size / ours / peak:.0%}",
                one["seconds"] / two["seconds"],
            )


def peer_seconds(
    update: Callable[[Hmm, Array], Hmm], start: Hmm, traces: Array, log_likelihood: float
) -> float:
    update(start, traces[:, :2].copy())  # compiles
    seconds, updated = timed(partial(update, start, traces))
    require_equal([log_likelihood], [numba_score(updated, traces)])
    return seconds
