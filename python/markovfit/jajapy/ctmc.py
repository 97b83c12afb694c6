"""Continuous-time Markov chains."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from markovfit.errors import ModelError
from markovfit.jajapy import files
from markovfit.jajapy.base import CTMC_ID, numbered
from markovfit.jajapy.labelled import (
    INIT,
    LabelledModel,
    random_labelling,
    random_start,
    with_init,
    with_init_state,
)
from markovfit.jajapy.mc import MC, matrix_of
from markovfit.jajapy.sets import LABELS, TIMED, Set
from markovfit.jajapy.tools import generator, random_rows, resolveRandom
from markovfit.kinds import Ctmc
from markovfit.options import Floats, Path
from markovfit.traces import Traces

# Storm and PRISM have no initial distribution. Where one is needed, `init` stays, and is left at a
# power of ten that is this many times the highest other rate.
HASTE = 1e4
# The stay in `init` that a timed trace without it is given. It is the mean at the rate of 1.
OPENING_STAY = 1.0


def hasty_rate(rates: Floats) -> float:
    """The rate at which an `init` state is left at once, beside these rates. Unknown ones are
    NaN."""
    highest = np.nan_to_num(rates, nan=100.0).sum(1).max(initial=0.0)
    return 10.0 ** math.ceil(math.log10(HASTE * (highest or 1.0)))


class ContinuousModel(LabelledModel):
    """What CTMCs with and without parameters share."""

    _set_types = (LABELS, TIMED)
    # Whether `init` is a state of the modelled system, and not just Jajapy's way to start.
    _has_real_init = False
    synchronous_transitions: list[Any]

    def _rates(self, states: Any = slice(None)) -> Floats:
        """Rows of the matrix of rates."""
        return self.matrix[states]

    def e(self, s: int) -> float:
        """A state's exit rate."""
        self._check(s)
        return float(sum(self._rates(s)))

    def l(self, s1: int, s2: int, obs: Any) -> float:  # noqa: E743
        """The rate between two states, if the first has the label."""
        self._check(s1, s2)
        return float(self._rates(s1)[s2]) if self.labelling[s1] == obs else 0.0

    def tau(self, s1: int, s2: int, obs: Any) -> float:
        """The probability of showing a label and taking a jump."""
        return self.l(s1, s2, obs) / (self.e(s1) or 1.0)

    def lkl(self, s: int, t: float) -> float:
        """The density of a dwell time."""
        return 0.0 if t < 0 else self.e(s) * math.exp(-self.e(s) * t)

    def expected_time(self, s: int) -> float:
        """The mean dwell time."""
        return 1 / self.e(s) if self.e(s) else math.inf

    def next(self, state: int) -> tuple[Any, int, float]:
        """The state's label, a random next state, and the time until then."""
        if not self.e(state):
            return self.labelling[state], state, math.inf
        return (
            self.labelling[state],
            resolveRandom(self._rates(state)),
            random.expovariate(self.e(state)),
        )

    def run(self, number_steps: int, timed: bool = False) -> list[Any]:  # type: ignore[override]
        """A random trace of so many jumps. It ends early in a state that is never left."""
        return self._draw([number_steps], None, timed)[0]

    def _step(self, action: Any = None) -> Floats:
        rates = self._rates()
        return rates / np.maximum(rates.sum(1, keepdims=True), np.finfo(float).tiny)

    def _to_native(self, traces: Set | None = None, initial: Floats | None = None) -> Ctmc:
        start = self.initial_state if initial is None else initial
        return Ctmc(
            start, self._rates(), self.labelling, labels=traces.getAlphabet() if traces else None
        )

    def _added_init(self, row_sum: float) -> int | None:
        """The state `init`, if it only stands for the initial distribution."""
        state = self.labelling.index(INIT)
        is_alone = (
            self.labelling.count(INIT) == 1
            and not self.matrix[:, state].any()
            and self.matrix[state].any()
        )
        # Learning moves the sum of its row away from 1, but it stays the last state.
        is_usual = state == self.nb_states - 1 or math.isclose(row_sum, 1)
        return state if is_alone and is_usual and not self._has_real_init else None

    def _for_checking(self) -> Ctmc:
        rates = self._rates().copy()
        state = self._added_init(self.e(self.labelling.index(INIT)))
        if state is None:
            return self._to_native()
        # A stay in `init` would delay every time bound.
        shares, others = (
            rates[state] / rates[state].sum(),
            np.delete(np.arange(self.nb_states), state),
        )
        if shares.max() > 1 - 1e-9:
            return Ctmc(
                shares[others].round(),
                rates[np.ix_(others, others)],
                [self.labelling[own] for own in others],
            )
        rates[state] = shares * hasty_rate(rates[others])
        return Ctmc(self.initial_state, rates, self.labelling)

    def _opening(self, kind: int | None) -> list[Any]:
        return [INIT, OPENING_STAY] if kind == TIMED else [INIT]

    def _encode(self, traces: Set) -> tuple[Traces, float]:
        added = sum(
            times for trace, times in traces._counted() if traces.type == TIMED and trace[0] != INIT
        )
        # The stay that was put in front says nothing about the model.
        density = self.lkl(self.labelling.index(INIT), OPENING_STAY) if added else 1.0
        return super()._encode(traces)[0], -added * math.log(density or 1.0)


class CTMC(ContinuousModel):
    """A continuous-time Markov chain, whose matrix holds rates. A state may jump to itself."""

    model_type = CTMC_ID

    def __init__(
        self,
        matrix: Any,
        labelling: Sequence[Any],
        name: str = "unknown_CTMC",
        synchronous_transitions: Sequence[Any] = (),
    ) -> None:
        super().__init__(np.array(matrix, dtype=float), labelling, name)
        self.synchronous_transitions = list(synchronous_transitions)
        if not (np.isfinite(self.matrix) & (self.matrix >= 0)).all():
            raise ModelError("rates must be finite and not negative")

    def toMC(self, name: str = "unknown_MC") -> MC:
        """The chain of its jumps."""
        return MC(self._step() + np.diag(~self.matrix.any(1)), self.labelling, name)

    def save(self, file_path: Path) -> None:
        """Writes the model in Jajapy's format, which has no synchronous transitions."""
        files.write(file_path, "CTMC", self.labelling, self.name, self.initial_state, self.matrix)

    def _describe(self, state: int) -> list[str]:
        rates = (
            f"s{state} -> s{to} : lambda = {self.matrix[state][to]}"
            for to in np.flatnonzero(self.matrix[state])
        )
        return [self._title(state), f"Expected waiting time: {self.expected_time(state)}", *rates]

    def _take_numbers(self, learned: Ctmc) -> None:
        self.matrix = learned.transitions.copy()


def renumbered(
    transitions: Sequence[Sequence[Any]], synchronous: Sequence[Sequence[Any]]
) -> tuple[dict[Any, int], list[Any]]:
    """The place of each state, and the synchronous transitions between those places."""
    places = numbered(
        [
            *(state for own in transitions for state in own[:2]),
            *(state for own in synchronous for state in (own[0], own[2])),
        ]
    )
    return places, [
        (places[source], action, places[target], rate)
        for source, action, target, rate in synchronous
    ]


def createCTMC(
    transitions: Sequence[Sequence[Any]],
    labelling: Sequence[Any],
    initial_state: Any,
    name: str = "unknown_CTMC",
    synchronous_transitions: Sequence[Any] = (),
) -> CTMC:
    """A CTMC of `(from, to, rate)` triples, with a last state `init` that leads to the initial
    ones.

    A synchronous transition, `(from, action, to, rate)`, counts only in a composition.
    """
    places, synchronous = renumbered(transitions, synchronous_transitions)
    labels = with_init(labelling, len(places))
    return CTMC(
        with_init_state(matrix_of(transitions, list(places)), initial_state),
        labels,
        name,
        synchronous,
    )


def CTMC_random(
    nb_states: int,
    labelling: Sequence[Any],
    min_exit_rate_time: float,
    max_exit_rate_time: float,
    self_loop: bool = True,
    random_initial_state: bool = True,
    sseed: int | None = None,
) -> CTMC:
    """A CTMC with so many states, and `init`. Each mean dwell time lies between the two bounds."""
    rng, bounds = generator(sseed), (min_exit_rate_time, max_exit_rate_time)
    if not 0 < bounds[0] <= bounds[1]:
        raise ModelError("the bounds on the dwell times must be positive and in order")
    jumps = random_rows(rng, nb_states, nb_states) * (
        1 if self_loop or nb_states == 1 else 1 - np.eye(nb_states)
    )
    are_whole = all(float(bound).is_integer() for bound in bounds)
    stays = (
        rng.integers(int(bounds[0]), int(bounds[1]) + 1, nb_states)
        if are_whole
        else rng.uniform(*bounds, nb_states)
    )
    matrix = with_init_state(
        jumps / (jumps.sum(1) * stays)[:, None], random_start(rng, nb_states, random_initial_state)
    )
    return CTMC(
        matrix, random_labelling(rng, nb_states, labelling), f"CTMC_random_{nb_states}_states"
    )


def loadCTMC(file_path: Path) -> CTMC:
    """Reads a CTMC that `save` has written."""
    name, (labelling, _, matrix) = files.read_model(file_path, "CTMC", 1, 2)
    return CTMC(matrix, labelling, name)
