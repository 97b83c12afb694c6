"""What the models with a label on each state share: above all, the state labelled `init`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from markovfit import model as native
from markovfit.errors import InputError, ModelError
from markovfit.jajapy.base import Model, distribution
from markovfit.jajapy.sets import ACTIONS, LABELS, TIMED, Set
from markovfit.jajapy.tools import random_rows
from markovfit.options import Floats, Path
from markovfit.traces import Traces

INIT = "init"


class ReservedLabelError(SyntaxError, InputError):
    """Jajapy raises a `SyntaxError` for this."""


class LabelledModel(Model):
    """It starts evenly in the states labelled `init`. Its `labelling` may be assigned to."""

    def __init__(self, matrix: Any, labelling: Sequence[Any], name: str, axes: int = 2) -> None:
        self.matrix, self.labelling, self.name = matrix, list(labelling), name
        if (
            matrix.ndim != axes
            or matrix.shape[0] != matrix.shape[-1]
            or len(matrix) != len(labelling)
        ):
            raise ModelError(
                f"there are {len(labelling)} labels, but the matrix has the shape {matrix.shape}"
            )
        if INIT not in self.labelling:
            raise ModelError("at least one state must be labelled 'init'")

    @property
    def initial_state(self) -> Floats:
        is_initial = np.array([label == INIT for label in self.labelling])
        return is_initial / max(is_initial.sum(), 1)

    @property
    def alphabet(self) -> list[Any]:
        return list(dict.fromkeys(self.labelling))

    def getAlphabet(self) -> list[Any]:
        """The distinct labels."""
        return self.alphabet

    def getLabel(self, state: int) -> Any:
        self._check(state)
        return self.labelling[state]

    def b(self, state: int, label: Any) -> float:
        """1 if the state has the label, and otherwise 0."""
        return float(self.getLabel(state) == label)

    def updateLabelling(self, new_labels: Sequence[Any]) -> None:
        """Replaces the labels. A last one, `init`, may be left out."""
        labels = [*new_labels, INIT][: self.nb_states]
        if INIT not in labels or len(new_labels) not in (self.nb_states - 1, self.nb_states):
            raise ModelError(
                f"the {self.nb_states} states each need a label, and one of them 'init'"
            )
        self.labelling = labels

    def _title(self, state: int) -> str:
        return f"----STATE {state}--{self.labelling[state]}----"

    def _for_checking(self) -> native.Model:
        """The native model that Storm and PRISM get."""
        return self._to_native()

    def toStormpy(self) -> Any:
        """The model as a sparse one of stormpy 2."""
        with warnings.catch_warnings():
            # Storm takes all of Jajapy's `init` states for initial ones, as Jajapy does.
            warnings.simplefilter("ignore")
            return self._for_checking().to_stormpy()

    def savePrism(self, file_path: Path) -> None:
        """Writes the model as PRISM source. Labels that PRISM forbids get other names there."""
        self._for_checking()._native.save(file_path, {"format": "prism"})

    def _encode(self, traces: Set) -> tuple[Traces, float]:
        return encoded(traces, self._opening(traces.type)), 0.0

    def _opening(self, kind: int | None) -> list[Any]:
        """What is put in front of a trace that does not begin with `init`."""
        return [INIT]

    def _decode(self, traces: Traces, lengths: list[int], timed: bool) -> list[list[Any]]:
        own, drawn = {str(label): label for label in self.labelling}, []
        between = (
            [np.diff(times).tolist() for times in traces.times or ()]
            if timed
            else self._actions_in(traces)
        )
        for number, (labels, length) in enumerate(zip(traces._texts(), lengths, strict=True)):
            # A label that is not the model's marks that the trace could not go on.
            steps = [own[label] for label in labels[: length + 1] if label in own]
            if between:
                steps, only_labels = [None] * (2 * len(steps) - 1), steps
                steps[::2], steps[1::2] = only_labels, between[number][: len(only_labels) - 1]
            drawn.append(steps)
        return drawn

    def _actions_in(self, traces: Traces) -> list[list[Any]]:
        return []


def encoded(traces: Set, opening: list[Any]) -> Traces:
    """The native traces, each beginning with `init`."""
    whole = [
        trace if len(trace) and trace[0] == INIT else [*opening, *trace]
        for trace in traces.sequences
    ]
    if traces.type == LABELS:
        return Traces(whole, counts=traces.times, kind="mc")
    labels, between = [trace[::2] for trace in whole], [trace[1::2] for trace in whole]
    if traces.type == ACTIONS:
        return Traces(labels, actions=between, counts=traces.times, kind="mdp")
    assert traces.type == TIMED
    try:
        times = [np.cumsum([0, *stays], dtype=float) for stays in between]
    except (TypeError, ValueError):
        raise InputError("a timed trace needs a number between each two labels") from None
    return Traces(labels, times=times, counts=traces.times, kind="ctmc", sampling="jumps")


def with_init(labelling: Sequence[Any], states: int) -> list[Any]:
    """The user's labels for so many states, and then `init`."""
    if INIT in labelling:
        raise ReservedLabelError("the label 'init' is reserved for the initial states")
    if len(labelling) != states:
        raise ModelError(
            f"the transitions name {states} states, but there are {len(labelling)} labels"
        )
    return [*labelling, INIT]


def with_init_state(matrix: Floats, initial_state: Any) -> Floats:
    """The matrix with a last state, whose rows are the initial distribution."""
    larger = np.pad(matrix, [(0, 1), *[(0, 0)] * (matrix.ndim - 2), (0, 1)])
    larger[-1, ..., :-1] = distribution(initial_state, len(matrix))
    return larger


def random_labelling(rng: np.random.Generator, states: int, labels: Sequence[Any]) -> list[Any]:
    """Each label for one state in turn, and random ones for the states that are left."""
    drawn = [
        labels[place] for place in rng.integers(len(labels), size=max(states - len(labels), 0))
    ]
    return with_init([*labels, *drawn][:states], states)


def random_start(rng: np.random.Generator, states: int, is_random: bool) -> Any:
    return random_rows(rng, states) if is_random else 0
