"""What all of Jajapy's models share. Each call that computes makes a native model of its
numbers."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from markovfit import model as native
from markovfit.errors import InputError, ModelError
from markovfit.jajapy.sets import LABELS, Set
from markovfit.jajapy.tools import fresh_seed, generator
from markovfit.options import Floats
from markovfit.traces import Traces

if TYPE_CHECKING:
    from typing_extensions import Self

MC_ID, MDP_ID, HMM_ID, GOHMM_ID, CTMC_ID, PCTMC_ID = range(6)
# Smaller entries are left out of a model's text.
LEAST_SHOWN = 1e-4


def check_rows(rows: Floats, what: str) -> None:
    """Fails unless each row sums to 1 or 0, to three digits."""
    sums = rows.sum(-1)
    for place in np.argwhere(~np.isin(sums.round(3), (0, 1)) | (rows < 0).any(-1))[:1]:
        raise ModelError(
            f"the {what} of state {place[0]} must be probabilities that sum to 1, "
            f"but sum to {sums[tuple(place)]}"
        )


def rescaled(rows: Floats) -> Floats:
    """Rows that sum to 1 roughly made to do so exactly."""
    sums = rows.sum(-1, keepdims=True)
    return rows / np.where((sums.round(3) == 1) & (abs(sums - 1) > 1e-10), sums, 1)


def distribution(initial_state: Any, size: int) -> Floats:
    """The initial distribution, given as such or as a state."""
    if isinstance(initial_state, int | np.integer) and 0 <= initial_state < size:
        return (np.arange(size) == initial_state).astype(float)
    shares = np.array(initial_state, dtype=float)
    if shares.shape != (size,) or round(shares.sum(), 3) != 1:
        raise ModelError(
            f"the initial state must be one of the {size} states, or a distribution over them"
        )
    return shares


def numbered(states: Sequence[Any]) -> dict[Any, int]:
    """The place of each state that transitions name, in ascending order."""
    return {state: place for place, state in enumerate(sorted(set(states)))}


def shown(row: Floats) -> Iterator[tuple[int, float]]:
    return ((int(to), float(row[to])) for to in np.flatnonzero(row > LEAST_SHOWN))


class Model:
    """A model with its `matrix`, `initial_state` and `name`."""

    model_type: ClassVar[int]
    # The types of set that it takes.
    _set_types: ClassVar[tuple[int, ...]] = (LABELS,)
    matrix: Any
    name: str
    initial_state: Any

    @property
    def nb_states(self) -> int:
        return len(self.matrix)

    def rename(self, name: str) -> None:
        self.name = name

    def pi(self, s: int) -> float:
        """The probability of starting in a state."""
        return float(self.initial_state[s])

    def _check(self, *states: int) -> None:
        for state in states:
            if not isinstance(state, int | np.integer):
                raise TypeError(f"a state must be a whole number, not {state!r}")
            if not 0 <= state < self.nb_states:
                raise IndexError(f"there is no state {state}; the model has {self.nb_states}")

    def _describe(self, state: int) -> list[str]:
        raise NotImplementedError

    def _heading(self) -> list[str]:
        return [f"Name: {self.name}"]

    def __str__(self) -> str:
        starts = list(shown(self.initial_state))
        initial = (
            f"s{starts[0][0]}"
            if len(starts) == 1
            else ", ".join(f"s{state}: {round(p, 3)}" for state, p in starts)
        )
        states = ("\n".join(self._describe(state)) + "\n" for state in range(self.nb_states))
        return "\n".join([*self._heading(), f"Initial state: {initial}", *states, "\n"])

    def _to_native(self, traces: Set | None = None, initial: Floats | None = None) -> native.Model:
        """The native model. It also knows the labels and actions that only the traces have."""
        raise NotImplementedError

    def _take_numbers(self, learned: Any) -> None:
        raise NotImplementedError

    def _learned(self, learned: native.Model) -> Self:
        """A copy with the numbers of a native model that was learned from this one."""
        model = copy.deepcopy(self)
        model._take_numbers(learned)
        return model

    def _encode(self, traces: Set) -> tuple[Traces, float]:
        """The native traces, and what to add to their log-likelihood."""
        return Traces(
            traces.sequences,
            counts=traces.times,
            kind="hmm" if traces.type == LABELS else "gaussian",
        ), 0.0

    def _decode(self, traces: Traces, lengths: list[int], timed: bool) -> list[list[Any]]:
        raise NotImplementedError

    def _as_set(self, traces: Any) -> Set:
        """A set, or a list of traces, checked to be of a type that this model takes."""
        if not isinstance(traces, Set):
            traces = Set(
                traces,
                t=self._set_types[0]
                if len(self._set_types) == 1 and self._set_types != (LABELS,)
                else None,
            )
        if len(traces.sequences) == 0:
            raise InputError("there are no traces")
        if traces.type not in self._set_types:
            raise InputError(
                f"a {type(self).__name__} takes sets of type "
                f"{' or '.join(map(str, self._set_types))}, not {traces.type}"
            )
        return traces

    def logLikelihood(self, sequences: Set | Sequence[Any]) -> float:
        """The mean log-likelihood of a trace: minus infinity if the model cannot produce one."""
        traces = self._as_set(sequences)
        encoded, offset = self._encode(traces)
        logs = self._to_native(traces).score(encoded)
        return float((logs.sum() + offset) / len(logs))

    def _draw(
        self, lengths: list[int], seed: int | None, timed: bool = False, current: int = -1
    ) -> list[list[Any]]:
        model = self._to_native(
            initial=None if current == -1 else distribution(current, self.nb_states)
        )
        return self._decode(
            model.simulate(len(lengths), max(lengths) + 1, seed=fresh_seed(seed)), lengths, timed
        )

    def run(self, number_steps: int, current: int = -1) -> list[Any]:
        """A random trace of so many steps, from the start or from the state `current`."""
        return self._draw([number_steps], None, current=current)[0]

    def generateSet(
        self,
        set_size: int,
        param: Any,
        distribution: str | None = None,
        min_size: int | None = None,
        timed: bool = False,
        *,
        seed: int | None = None,
    ) -> Set:
        """Random traces of `param` steps, which may be a list with a length for each.

        With `distribution="geo"`, a length is `min_size` plus a geometric draw with that `param`.
        """
        if timed and len(self._set_types) == 1:
            raise InputError(f"a {type(self).__name__} has no times")
        lengths = drawn_lengths(set_size, param, distribution, min_size, seed)
        return Set(self._draw(lengths, seed, timed) if lengths else [], t=self._set_types[timed])

    def b(self, s: int, l: Any) -> float:  # noqa: E741
        raise NotImplementedError

    def _step(self, action: Any = None) -> Floats:
        """The probabilities of the next state."""
        return self.matrix

    def _weights(self, observation: Any) -> Floats:
        return np.array([self.b(state, observation) for state in range(self.nb_states)])

    # Jajapy's own examples call these two, which are not scaled.
    def _initAlphaMatrix(self, len_seq: int) -> Floats:
        return np.vstack([self.initial_state, np.zeros((len_seq, self.nb_states))])

    def _updateAlphaMatrix(
        self, sequence: Sequence[Any], common: int, alpha_matrix: Floats
    ) -> Floats:
        rows = list(alpha_matrix[: common + 1])
        for observation in sequence[common:]:
            rows.append((rows[-1] * self._weights(observation)) @ self._step())
        return np.array(rows)


def drawn_lengths(
    count: int, param: Any, law: str | None, least: int | None, seed: int | None
) -> list[int]:
    if law == "geo":
        return ((least or 0) + generator(seed).geometric(param, count)).tolist()
    lengths = list(param[:count]) if np.ndim(param) else [param] * count
    if (
        law is not None
        or len(lengths) < count
        or not all(isinstance(own, int | np.integer) and own >= 0 for own in lengths)
    ):
        raise InputError('each trace needs a whole number of steps, or the distribution "geo"')
    return lengths
