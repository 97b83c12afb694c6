"""Learning by merging the states of the prefix tree."""

from __future__ import annotations

from typing import Any

import numpy as np

from markovfit.errors import InputError, TooLargeError
from markovfit.jajapy.bw import delivered
from markovfit.jajapy.conversion import MOST_STATES
from markovfit.jajapy.labelled import INIT, encoded
from markovfit.jajapy.mc import MC
from markovfit.jajapy.mdp import MDP
from markovfit.jajapy.sets import ACTIONS, LABELS, Set
from markovfit.learning import learn
from markovfit.options import Path, check_outputs


def _set_of(traces: Any, kind: int) -> Set:
    own = traces if isinstance(traces, Set) else Set(traces, t=kind)
    if own.type != kind or len(own.sequences) == 0:
        raise InputError(f"this needs a set of type {kind} with at least one trace")
    return own


def _merged(traces: Set, opening: list[Any], level: float) -> tuple[Any, list[Any]]:
    """The native model, and its states' labels as the traces have them."""
    model: Any = learn(
        encoded(traces, opening), method="alergia", alpha=level, progress=False
    ).model
    if model.labelling.count(INIT) > 1:
        raise InputError(
            "'init' recurs in the traces, and Jajapy would start in each of "
            "its states; use markovfit.learn"
        )
    own = {str(label): label for label in [INIT, *traces.getAlphabet()]}
    return model, [own[label] for label in model.labelling]


class Alergia:
    """Learns a chain in which a label and the state before it tell the state."""

    def fit(
        self,
        traces: Any,
        alpha: float = 0.1,
        stormpy_output: bool = True,
        output_file_prism: Path | None = None,
    ) -> Any:
        """`alpha` is the level of the tests; a smaller one merges more."""
        check_outputs([output_file_prism], [])
        model, labelling = _merged(_set_of(traces, LABELS), [INIT], alpha)
        return delivered(MC(model.transitions, labelling), stormpy_output, None, output_file_prism)

    def createPTA(self, traces: Any) -> MC:
        """The prefix tree, as a chain."""
        labelling, children, steps = [INIT], dict[tuple[int, Any], int](), []
        for trace, times in _set_of(traces, LABELS)._counted():
            state = 0
            for label in trace[1:] if trace[0] == INIT else trace:
                child = children.setdefault((state, label), len(labelling))
                labelling += [label] * (child == len(labelling))
                steps.append((state, child, times))
                state = child
        if len(labelling) > MOST_STATES:
            raise TooLargeError(
                f"the prefix tree has {len(labelling)} states, more than the limit of {MOST_STATES}"
            )
        counts = np.zeros((len(labelling),) * 2)
        for state, child, times in steps:
            counts[state, child] += times
        return MC(counts / np.maximum(counts.sum(1, keepdims=True), 1), labelling)


class IOAlergia:
    """Learns an MDP in which a label, and the state and action before it, tell the state."""

    def fit(
        self,
        sample: Any,
        epsilon: float,
        stormpy_output: bool = True,
        output_file_prism: Path | None = None,
    ) -> Any:
        """`epsilon` is the level of the tests; a smaller one merges more."""
        check_outputs([output_file_prism], [])
        traces = _set_of(sample, ACTIONS)
        actions = {str(action): action for action in traces.getActionsObservations()[0]}
        model, labelling = _merged(traces, [INIT, *list(actions.values())[:1]], epsilon)
        matrix = model.transitions.copy()
        if all(trace[0] != INIT for trace in traces.sequences):
            # The action that was put in front of the traces stands for all.
            matrix[labelling.index(INIT)] = matrix[labelling.index(INIT)].sum(0)
        return delivered(
            MDP(matrix, labelling, [actions[name] for name in model.actions]),
            stormpy_output,
            None,
            output_file_prism,
        )
