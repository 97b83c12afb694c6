"""What a model says about traces."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from markovfit import _native
from markovfit._sequences import NUMERIC_KINDS
from markovfit.options import Floats

if TYPE_CHECKING:
    from markovfit.model import Model

Answer = Any
"""A float, a bool, or the least and greatest value over initial states without a distribution."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """What comes after a trace."""

    states: Floats
    """The probability of each next state."""
    labels: dict[str, float] | None
    """The probability of each next label, if states show labels."""
    means: Floats | None
    """The mean of the next numbers, if states show numbers."""
    end: float
    """The probability that nothing comes."""
    time: float | None
    """For a CTMC, the mean time until the next jump."""


@dataclass(frozen=True)
class Observed:
    """A share of the traces, or their mean time or reward."""

    value: float
    interval: tuple[float, float]
    """A 95% interval, wide enough for whatever the undecided traces would have gone on to do."""
    traces: int
    undecided: int
    """The traces that end before they settle the property."""


@dataclass(frozen=True)
class Comparison:
    """A property's value in the model, beside that in the traces if it can be read off them."""

    property: str
    value: Answer
    observed: Observed | None


class Filter:
    """Follows one trace as it arrives. It cannot underflow, however long that goes on."""

    def __init__(self, model: Model) -> None:
        self._native = _native.Filter(model._native)
        self._is_numeric = model.kind in NUMERIC_KINDS

    def observe(
        self, observation: Any, *, action: object = None, after: float | None = None
    ) -> Floats:
        """Takes in a label or numbers, and gives the probability of each state.

        `action` is the one that led here, and `after` the time since the last observation. If the
        model cannot produce the observation, this raises and the filter stays as it was.
        """
        values = np.ravel(observation).astype(float).tolist() if self._is_numeric else []
        label = None if self._is_numeric or observation is None else str(observation)
        self._native.observe(label, values, None if action is None else str(action), after)
        return self.probabilities

    def restart(self) -> None:
        """Forgets the observations so far."""
        self._native.restart()

    @property
    def probabilities(self) -> Floats:
        """The probability of each state, given the observations so far."""
        return self._native.probabilities()

    @property
    def log_likelihood(self) -> float:
        """The log-probability that a trace begins with the observations so far."""
        return self._native.log_likelihood()
