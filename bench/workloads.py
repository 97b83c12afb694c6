"""Random models, and their files."""

import json
from pathlib import Path

import numpy as np

from baselines import Array, Hmm


def random_hmm(rng: np.random.Generator, states: int, labels: int) -> Hmm:
    def rows(count: int, size: int) -> Array:
        return rng.dirichlet(np.ones(size), count)

    return Hmm(rows(1, states)[0], rows(states, states), rows(states, labels))


def write_model(path: Path, kind: str, labels: int, initial: Array, **parts: object) -> Path:
    header = {"format": "markovfit", "version": 1, "kind": kind, "states": len(initial)}
    names = [str(label) for label in range(labels)]
    document = {**header, "labels": names, "initial": initial, **parts}
    path.write_text(json.dumps(document, default=lambda array: array.tolist()))
    return path


def write_hmm(path: Path, model: Hmm) -> Path:
    parts = {"transitions": model.transitions, "emissions": model.emissions}
    return write_model(path, "hmm", model.emissions.shape[1], model.initial, **parts)


def write_sparse_chain(path: Path, rng: np.random.Generator, states: int, labels: int) -> Path:
    """A chain with ten successors for each state."""
    rows = [
        {"at": np.sort(rng.choice(states, 10, replace=False)), "values": rng.dirichlet([1] * 10)}
        for _ in range(states)
    ]
    initial, labelling = np.full(states, 1 / states), rng.integers(labels, size=states)
    return write_model(path, "mc", labels, initial, transitions=rows, labelling=labelling)
