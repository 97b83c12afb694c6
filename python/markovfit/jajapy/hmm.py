"""Hidden Markov models of labels and of measurements."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from markovfit.errors import ModelError
from markovfit.jajapy import files
from markovfit.jajapy.base import (
    GOHMM_ID,
    HMM_ID,
    Model,
    check_rows,
    distribution,
    numbered,
    rescaled,
    shown,
)
from markovfit.jajapy.labelled import random_start
from markovfit.jajapy.mc import matrix_of
from markovfit.jajapy.sets import VECTORS, Set
from markovfit.jajapy.tools import generator, random_rows, resolveRandom
from markovfit.kinds import GaussianHmm, Hmm
from markovfit.options import Floats, Path
from markovfit.traces import Traces


class HiddenModel(Model):
    """A model whose states draw what they show, as its `output` says."""

    def __init__(self, matrix: Any, output: Any, initial_state: Any, name: str) -> None:
        self.matrix, self.output, self.name = (
            np.array(matrix, dtype=float),
            np.array(output, dtype=float),
            name,
        )
        if self.matrix.shape != (len(self.output),) * 2:
            raise ModelError(
                f"the output is for {len(self.output)} states, but the matrix has "
                f"the shape {self.matrix.shape}"
            )
        self.initial_state = distribution(initial_state, self.nb_states)
        check_rows(self.matrix, "transitions")

    def a(self, s1: int, s2: int) -> float:
        """The probability of a step."""
        self._check(s1, s2)
        return float(self.matrix[s1][s2])

    def tau(self, s1: int, s2: int, obs: Any) -> float:
        """The probability or density of showing an observation and taking a step."""
        return self.a(s1, s2) * self.b(s1, obs)

    def next_state(self, state: int) -> int:
        """A random next state."""
        return resolveRandom(self.matrix[state])

    def next_obs(self, state: int) -> Any:
        raise NotImplementedError

    def next(self, state: int) -> list[Any]:
        """A random next state, and an observation of the one that is left."""
        return [self.next_state(state), self.next_obs(state)]

    def _describe(self, state: int) -> list[str]:
        return [
            f"----STATE s{state}----",
            *(f"s{state} -> s{to} : {p}" for to, p in shown(self.matrix[state])),
            "*" * 12,
        ]

    def _chain(self, initial: Floats | None) -> tuple[Floats, Floats]:
        return rescaled(np.asarray(self.initial_state if initial is None else initial)), rescaled(
            self.matrix
        )

    def _take_numbers(self, learned: Any) -> None:
        self.initial_state, self.matrix = learned.initial.copy(), learned.transitions.copy()


class HMM(HiddenModel):
    """An HMM of labels, whose `output` is states by the labels of the `alphabet`."""

    model_type = HMM_ID

    def __init__(
        self,
        matrix: Any,
        output: Any,
        alphabet: Sequence[Any],
        initial_state: Any,
        name: str = "unknown_HMM",
    ) -> None:
        super().__init__(matrix, output, initial_state, name)
        self.alphabet = list(alphabet)
        check_rows(self.output, "emissions")

    def b(self, s: int, l: Any) -> float:  # noqa: E741
        """The probability that a state emits a label."""
        return (
            float(self.output[s][self.alphabet.index(l)])
            if l in self.alphabet and 0 <= s < self.nb_states
            else 0.0
        )

    def getAlphabet(self, state: int = -1) -> list[Any]:
        """The labels that a state can emit; by default all."""
        if state != -1:
            self._check(state)
        return [label for label in self.alphabet if state == -1 or self.b(state, label)]

    def next_obs(self, state: int) -> Any:
        """A random label of a state."""
        return self.alphabet[resolveRandom(self.output[state])]

    def save(self, file_path: Path) -> None:
        """Writes the model in Jajapy's format."""
        files.write(
            file_path, "HMM", self.alphabet, self.output, self.name, self.initial_state, self.matrix
        )

    def _describe(self, state: int) -> list[str]:
        return super()._describe(state) + [
            f"s{state} => {self.alphabet[label]} : {p}" for label, p in shown(self.output[state])
        ]

    def _to_native(self, traces: Set | None = None, initial: Floats | None = None) -> Hmm:
        labels = list(dict.fromkeys([*self.alphabet, *(traces.getAlphabet() if traces else ())]))
        emissions = np.pad(rescaled(self.output), [(0, 0), (0, len(labels) - len(self.alphabet))])
        return Hmm(*self._chain(initial), emissions, labels)

    def _take_numbers(self, learned: Hmm) -> None:
        super()._take_numbers(learned)
        self.output = learned.emissions[:, : len(self.alphabet)].copy()

    def _decode(self, traces: Traces, lengths: list[int], timed: bool) -> list[list[Any]]:
        own = {str(label): label for label in self.alphabet}
        return [
            list(map(own.get, labels[:length]))
            for labels, length in zip(traces._texts(), lengths, strict=True)
        ]


class GoHMM(HiddenModel):
    """An HMM of normal vectors, whose `output` is states by dimensions by mean and standard
    deviation."""

    model_type = GOHMM_ID
    _set_types = (VECTORS,)

    def __init__(
        self, matrix: Any, output: Any, initial_state: Any, name: str = "unknown_GoHMM"
    ) -> None:
        super().__init__(matrix, output, initial_state, name)
        if self.output.shape[2:] != (2,) or (self.output[..., 1] <= 0).any():
            raise ModelError(
                "each state and dimension needs a mean and a positive standard deviation"
            )

    @property
    def nb_distributions(self) -> int:
        return self.output.shape[1]

    def mu(self, s: int) -> Floats:
        """A state's means."""
        return self.output[s, :, 0]

    def mu_n(self, s: int, n: int) -> float:
        return float(self.output[s, n, 0])

    def b_n(self, s: int, n: int, l: float) -> float:  # noqa: E741
        """The density of a value in one dimension."""
        mean, deviation = self.output[s, n].tolist()
        return math.exp(-0.5 * ((mean - l) / deviation) ** 2) / (deviation * math.sqrt(math.tau))

    def b(self, s: int, l: Any) -> float:  # noqa: E741
        """The density of a vector."""
        return math.prod(self.b_n(s, n, value) for n, value in enumerate(l))

    def next_obs(self, s: int) -> list[float]:
        """A random vector of a state."""
        return [random.gauss(mean, deviation) for mean, deviation in self.output[s].tolist()]

    def save(self, file_path: Path) -> None:
        """Writes the model in Jajapy's format."""
        files.write(file_path, "GoHMM", self.output, self.name, self.initial_state, self.matrix)

    def _describe(self, state: int) -> list[str]:
        pairs = enumerate(self.output[state].round(4).tolist(), 1)
        return super()._describe(state) + [
            f"mean {n}: {mean}\nstd {n}: {deviation}" for n, (mean, deviation) in pairs
        ]

    def _to_native(self, traces: Set | None = None, initial: Floats | None = None) -> GaussianHmm:
        return GaussianHmm(*self._chain(initial), self.output[..., 0], self.output[..., 1] ** 2)

    def _take_numbers(self, learned: GaussianHmm) -> None:
        super()._take_numbers(learned)
        self.output = np.stack([learned.means, np.sqrt(learned.variances)], -1)

    def _decode(self, traces: Traces, lengths: list[int], timed: bool) -> list[list[Any]]:
        return [rows[:length].tolist() for rows, length in zip(traces, lengths, strict=True)]


def _places(transitions: Sequence[Sequence[Any]]) -> dict[Any, int]:
    return numbered([state for own in transitions for state in own[:2]])


def createHMM(
    transitions: Sequence[Sequence[Any]],
    emission: Sequence[Sequence[Any]],
    initial_state: Any,
    name: str = "unknown_HMM",
) -> HMM:
    """An HMM of `(from, to, p)` transitions and `(state, label, p)` emissions."""
    places, alphabet = _places(transitions), list(dict.fromkeys(own[1] for own in emission))
    output = np.zeros((len(places), len(alphabet)))
    for state, label, p in emission:
        output[places[state], alphabet.index(label)] = p
    return HMM(matrix_of(transitions), output, alphabet, initial_state, name)


def createGoHMM(
    transitions: Sequence[Sequence[Any]],
    output: Any,
    initial_state: Any,
    name: str = "unknown_GoHMM",
) -> GoHMM:
    """A GoHMM of `(from, to, p)` transitions. `output` has for each state a `(mean, deviation)` for
    each dimension, or is a list of `(state, mean, deviation)` in the order of the dimensions."""
    if np.ndim(output[0]) == 1 and len(output[0]) == 3:
        output = [[own[1:] for own in output if own[0] == state] for state in _places(transitions)]
    return GoHMM(matrix_of(transitions), output, initial_state, name)


def HMM_random(
    nb_states: int,
    alphabet: Sequence[Any],
    random_initial_state: bool = False,
    sseed: int | None = None,
) -> HMM:
    """An HMM with so many states."""
    rng = generator(sseed)
    matrix, output = (
        random_rows(rng, nb_states, nb_states),
        random_rows(rng, nb_states, len(alphabet)),
    )
    return HMM(
        matrix,
        output,
        alphabet,
        random_start(rng, nb_states, random_initial_state),
        f"HMM_random_{nb_states}_states",
    )


def GoHMM_random(
    nb_states: int,
    nb_distributions: int,
    random_initial_state: bool = False,
    min_mu: float = 0.0,
    max_mu: float = 2.0,
    min_sigma: float = 0.5,
    max_sigma: float = 2.0,
    sseed: int | None = None,
) -> GoHMM:
    """A GoHMM with so many states and dimensions, and means and deviations between the bounds."""
    rng = generator(sseed)
    output = rng.uniform((min_mu, min_sigma), (max_mu, max_sigma), (nb_states, nb_distributions, 2))
    initial = random_start(rng, nb_states, random_initial_state)
    return GoHMM(
        random_rows(rng, nb_states, nb_states), output, initial, f"GoHMM_random_{nb_states}_states"
    )


def loadHMM(file_path: Path) -> HMM:
    """Reads an HMM that `save` has written."""
    name, (alphabet, output, initial, matrix) = files.read_model(file_path, "HMM", 2, 2)
    return HMM(matrix, output, alphabet, initial, name)


def loadGoHMM(file_path: Path) -> GoHMM:
    """Reads a GoHMM that `save` has written."""
    name, (output, initial, matrix) = files.read_model(file_path, "GoHMM", 1, 2)
    return GoHMM(matrix, output, initial, name)
