"""Learning problems of fresh sizes, and real ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import markovfit as mf
from baselines import Array
from harness import Setting

FAMILIES = ("hmm", "gaussian", "poisson")


@dataclass
class Problem:
    name: str
    kind: str
    states: int
    # Label numbers, or rows of numbers.
    traces: list[Array]

    def random_start(self, rng: np.random.Generator) -> mf.Model:
        """A start that knows nothing but the range of the observations."""
        rows, states = np.concatenate(self.traces), self.states
        chain = rng.dirichlet(np.ones(states)), rng.dirichlet(np.ones(states), states)
        if self.kind == "hmm":
            return mf.Hmm(*chain, rng.dirichlet(np.ones(rows.max() + 1), states))
        means = rows[rng.choice(len(rows), states, replace=False)]
        if self.kind == "poisson":
            return mf.PoissonHmm(*chain, means + rng.uniform(0.1, 1, means.shape))
        return mf.GaussianHmm(*chain, means, np.tile(rows.var(0), (states, 1)))


def simulated(rng: np.random.Generator, count: int) -> Iterator[Problem]:
    for number in range(count):
        kind, states = FAMILIES[number % len(FAMILIES)], int(rng.integers(2, 9))
        stay, size = rng.choice([0, 0.5, 0.9]), (states, int(rng.integers(1, 4)))
        moves = stay * np.eye(states) + (1 - stay) * rng.dirichlet(np.full(states, 0.5), states)
        chain = rng.dirichlet(np.ones(states)), moves
        truth: mf.Model
        if kind == "hmm":
            truth = mf.Hmm(*chain, rng.dirichlet(np.full(rng.integers(4, 17), 0.4), states))
        elif kind == "poisson":
            truth = mf.PoissonHmm(*chain, rng.gamma(2, 4, size))
        else:
            truth = mf.GaussianHmm(*chain, rng.normal(0, 1.5, size), rng.uniform(0.5, 1.5, size))
        traces, rows = int(rng.choice([1, 20, 100])), int(rng.integers(2000, 8000))
        drawn = np.array(truth.simulate(traces, rows // traces, seed=int(rng.integers(2**32))))
        name = f"{kind}, {traces} x {rows // traces}"
        yield Problem(name, kind, states, list(drawn))


def numbered(traces: list[list[str]]) -> list[Array]:
    numbers: dict[str, int] = {}
    return [np.array([numbers.setdefault(own, len(numbers)) for own in trace]) for trace in traces]


def real(setting: Setting) -> Iterator[Problem]:
    if not (folder := setting.public("real")):
        return
    quakes = mf.read_traces(folder / "earthquakes.csv", kind="poisson", observe="count")
    for states in (2, 3):
        yield Problem("earthquakes", "poisson", states, [np.array(own) for own in quakes])
    for file, sizes in (
        ("lambda_phage.fa", (2, 3)),
        ("helpdesk.csv", (4,)),
        ("hdfs_train.txt", (5,)),
    ):
        traces = numbered([list(own) for own in mf.read_traces(folder / file, kind="hmm")])
        # hmmlearn takes minutes on all of a log.
        yield from (Problem(file.split(".")[0], "hmm", states, traces[:300]) for states in sizes)
