"""Time and memory of large jobs, and of a tenth of each."""

import numpy as np

from harness import Setting, Table, markovfit
from workloads import random_hmm, simulate, write_hmm, write_sparse_chain


def run(setting: Setting) -> None:
    rng = np.random.default_rng(setting.seed)
    hmm = write_hmm(setting.scratch / "hmm.json", random_hmm(rng, 64, 16))
    small = write_sparse_chain(setting.scratch / "small.json", rng, 64, 16)
    jobs = [("HMM of 64 states", hmm, 1, length) for length in (10**6, 10**7)]
    jobs += [("Chain of 64 states", small, 1, length) for length in (10**6, 10**7)]
    jobs += [("HMM of 64 states", hmm, count, 10) for count in (10**5, 10**6)]
    for states in (10_000, 100_000):
        chain = write_sparse_chain(setting.scratch / f"{states}.json", rng, states, 8)
        jobs.append((f"Sparse chain of {states:,} states", chain, 100, 100))
    table = Table(
        "Three updates on all cores, files included", "Model", "Traces", "Length", "Seconds", "MB"
    )
    for name, model, count, length in jobs:
        traces = simulate(model, count, length, setting.seed)
        fit = markovfit("learn", traces, "-m", model, "--method", "em", "-e", 0, "-i", 3)
        memory = (fit["peak_memory_bytes"] or float("nan")) / 1e6
        table.row(name, f"{count:,}", f"{length:,}", fit["wall_seconds"], memory)
