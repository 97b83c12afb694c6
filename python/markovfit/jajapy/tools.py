"""Jajapy's helpers for distributions."""

import random
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovfit.options import Floats


def fresh_seed(seed: int | None) -> int:
    """The seed or, without one, a draw from Python's generator, which `random.seed` thus
    governs."""
    return random.getrandbits(63) if seed is None else seed


def generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(fresh_seed(seed))


def random_rows(rng: np.random.Generator, *shape: int) -> Floats:
    """Distributions along the last axis, as `randomProbabilities` draws them."""
    weights = rng.integers(1, 11, shape)
    return weights / weights.sum(-1, keepdims=True)


def resolveRandom(m: ArrayLike) -> int:
    """Draws an index with these probabilities."""
    weights = np.ravel(m).tolist()
    return random.choices(range(len(weights)), weights)[0]


def normalize(ll: Any) -> Any:
    """The list or array, divided by its sum."""
    shares = np.asarray(ll, dtype=float) / np.sum(ll)
    return shares.tolist() if isinstance(ll, list) else shares


def randomProbabilities(size: int) -> Floats:
    """A distribution in proportion to random whole numbers from 1 to 10."""
    if not isinstance(size, int | np.integer):
        raise TypeError("the size must be a whole number")
    if size <= 0:
        raise ValueError("the size must be 1 or more")
    return random_rows(generator(None), size)


def checkProbabilities(l: ArrayLike) -> bool:  # noqa: E741
    """Whether the numbers sum to 1 or to 0, to three digits."""
    return round(float(np.sum(l)), 3) in (0.0, 1.0)


def normpdf(x: float, params: Sequence[float], variation: float = 0.01) -> float:
    """The normal probability of lying within `variation` of `x`, for a mean and a deviation."""
    law = NormalDist(*params)
    return law.cdf(x + variation) - law.cdf(x - variation)
