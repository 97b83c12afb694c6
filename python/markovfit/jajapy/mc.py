"""Markov chains."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from markovfit.jajapy import files
from markovfit.jajapy.base import MC_ID, check_rows, numbered, rescaled, shown
from markovfit.jajapy.labelled import (
    LabelledModel,
    random_labelling,
    random_start,
    with_init,
    with_init_state,
)
from markovfit.jajapy.sets import Set
from markovfit.jajapy.tools import generator, random_rows, resolveRandom
from markovfit.kinds import MarkovChain
from markovfit.options import Floats, Path

# The label of the state that a row of zeros leads to, which no trace can have.
NOWHERE = "\0nowhere"


class MC(LabelledModel):
    """A Markov chain. A state whose row is all zero is never left, and ends its trace."""

    model_type = MC_ID

    def __init__(self, matrix: Any, labelling: Sequence[Any], name: str = "unknown_MC") -> None:
        super().__init__(np.array(matrix, dtype=float), labelling, name)
        check_rows(self.matrix, "transitions")

    def a(self, s1: int, s2: int) -> float:
        """The probability of a step."""
        self._check(s1, s2)
        return float(self.matrix[s1][s2])

    def tau(self, s1: int, s2: int, obs: Any) -> float:
        """The probability of showing a label and taking a step."""
        return self.a(s1, s2) * self.b(s1, obs)

    def next(self, state: int) -> tuple[int, Any]:
        """A random next state, and the label of the one that is left."""
        return resolveRandom(self.matrix[state]), self.labelling[state]

    def save(self, file_path: Path) -> None:
        """Writes the model in Jajapy's format."""
        files.write(file_path, "MC", self.labelling, self.name, self.initial_state, self.matrix)

    def _describe(self, state: int) -> list[str]:
        return [
            self._title(state),
            *(f"s{state} -> s{to} : {round(p, 5)}" for to, p in shown(self.matrix[state])),
        ]

    def _to_native(self, traces: Set | None = None, initial: Floats | None = None) -> MarkovChain:
        start, matrix, labelling = (
            self.initial_state if initial is None else initial,
            rescaled(self.matrix),
            self.labelling,
        )
        if not matrix.any(1).all():
            start, matrix, labelling = (
                np.append(start, 0),
                np.pad(matrix, (0, 1)),
                [*labelling, NOWHERE],
            )
            matrix[:, -1] = ~matrix.any(1)
        return MarkovChain(
            start, matrix, labelling, labels=traces.getAlphabet() if traces else None
        )

    def _for_checking(self) -> MarkovChain:
        return MarkovChain(
            self.initial_state, rescaled(self.matrix) + np.diag(~self.matrix.any(1)), self.labelling
        )

    def _take_numbers(self, learned: MarkovChain) -> None:
        self.matrix = learned.transitions[: self.nb_states, : self.nb_states].copy()


def matrix_of(transitions: Sequence[Sequence[Any]], more_states: Sequence[Any] = ()) -> Floats:
    """The matrix of `(from, to, value)` triples."""
    places = numbered([*(state for own in transitions for state in own[:2]), *more_states])
    matrix = np.zeros((len(places), len(places)))
    for source, target, value in transitions:
        matrix[places[source], places[target]] = value
    return matrix


def createMC(
    transitions: Sequence[Sequence[Any]],
    labelling: Sequence[Any],
    initial_state: Any,
    name: str = "unknown_MC",
) -> MC:
    """A chain of `(from, to, p)` triples, with a last state `init` that leads to the initial
    ones."""
    matrix = matrix_of(transitions)
    labels = with_init(labelling, len(matrix))
    return MC(with_init_state(matrix, initial_state), labels, name)


def MC_random(
    nb_states: int,
    labelling: Sequence[Any],
    random_initial_state: bool = True,
    sseed: int | None = None,
) -> MC:
    """A chain with so many states, and `init`."""
    rng = generator(sseed)
    matrix = with_init_state(
        random_rows(rng, nb_states, nb_states), random_start(rng, nb_states, random_initial_state)
    )
    return MC(matrix, random_labelling(rng, nb_states, labelling), f"MC_random_{nb_states}_states")


def loadMC(file_path: Path) -> MC:
    """Reads a chain that `save` has written."""
    name, (labelling, _, matrix) = files.read_model(file_path, "MC", 1, 2)
    return MC(matrix, labelling, name)
