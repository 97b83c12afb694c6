"""Large jobs: the gain from a second thread, and the growth from a tenth of the data."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import markovfit as mf
from harness import Result, Setting, Table, fastest, megabytes
from workloads import random_hmm, write_hmm, write_sparse_chain

UPDATES = ("--method", "em", "-e", 0, "-i", 3)


def jobs(setting: Setting) -> Iterator[tuple[str, str, Path, int, int]]:
    """Each job's command or engine, its model's name and file, and the count and length of its
    traces."""
    rng, folder = np.random.default_rng(setting.seed), setting.scratch
    few, many = int(rng.integers(5, 9)), int(rng.integers(50, 80))
    small = write_hmm(folder / "small.json", random_hmm(rng, few, 16))
    large = write_hmm(folder / "large.json", own := random_hmm(rng, many, 16))
    gaussian, ctmc = folder / "gaussian.json", folder / "ctmc.json"
    means = rng.normal(size=(many, 2))
    mf.GaussianHmm(own.initial, own.transitions, means, np.ones_like(means)).save(gaussian)
    mf.Ctmc(own.initial, own.transitions, [str(k % 3) for k in range(many)]).save(ctmc)
    for command in ("learn", "score", "decode"):
        for shape in ((1, 10**7), (10**5, 100)):
            yield command, f"HMM, {many} states", large, *shape
    yield "symbolic", f"HMM, {many} states", large, 500, 30
    yield "hybrid", f"HMM, {many} states", large, 30_000, 100
    yield "learn", f"HMM, {few} states", small, 1, 2 * 10**7
    yield "learn", f"HMM, {few} states", small, 10**6, 20
    yield "learn", f"Gaussian, {many} states", gaussian, 1, 3 * 10**6
    yield "learn", f"CTMC, {many} states", ctmc, 50_000, 100
    yield "learn", "Chain, 64 states", write_sparse_chain(folder / "64.json", rng, 64, 16), 1, 10**7
    sparse = write_sparse_chain(folder / "sparse.json", rng, 100_000, 8)
    yield "learn", "Sparse chain, 100,000 states", sparse, 200, 100


def run(setting: Setting) -> None:
    columns = ("Job", "Model", "Traces", "Length", "Seconds", "MB", "Two threads")
    title = "Large jobs on one thread, with three updates; growth is from a tenth of the data"
    table = Table(title, *columns, "Growth of time", "Of memory")
    traces = setting.scratch / "traces.csv"
    for command, name, model, count, length in jobs(setting):
        learning = ("learn", traces, "--sampling", "jumps", "-m", model, *UPDATES)
        engine = "auto" if command == "learn" else command
        is_learning = command not in ("score", "decode")
        call = (*learning, "--engine", engine) if is_learning else (command, model, traces)
        results: list[Result] = []
        tenth = (count // 10, length) if count > 1 else (1, length // 10)
        for size, threads in ((tenth, [1]), ((count, length), [1, 2])):
            mf.load(model).simulate(*size, seed=setting.seed).save(traces)
            results += [fastest(*call, "--threads", own) for own in threads]
        (small, one, two), sizes = (
            (own["seconds"] for own in results),
            list(map(megabytes, results)),
        )
        table.row(
            command,
            name,
            f"{count:,}",
            f"{length:,}",
            one,
            sizes[1],
            one / two,
            one / small,
            sizes[1] / sizes[0],
        )
