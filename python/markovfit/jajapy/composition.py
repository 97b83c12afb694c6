"""Several CTMCs that run side by side, and take transitions with the same action together."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from markovfit.errors import InputError
from markovfit.jajapy.ctmc import CTMC
from markovfit.jajapy.expressions import Expression
from markovfit.jajapy.labelled import INIT
from markovfit.jajapy.pctmc import PCTMC, Rates, add_rate, assembled

State = tuple[int, ...]


@dataclass
class Part:
    """A model without its `init` states. A move has the action `None` unless it is synchronous."""

    labels: dict[State, str]
    initial: dict[State, Expression]
    moves: list[tuple[State, Any, State, Expression]]

    @staticmethod
    def of(model: CTMC | PCTMC, rates: Rates) -> Part:
        labels: dict[State, str] = {
            (state,): str(label) for state, label in enumerate(model.labelling) if label != INIT
        }
        if any(model.labelling[to] == INIT for _, to in rates) or model.labelling.count(INIT) > 1:
            raise InputError("a model to compose needs one state `init`, to which nothing leads")
        moves: list[Any] = [
            ((i,), None, (j,), rate) for (i, j), rate in rates.items() if (i,) in labels
        ]
        moves += [
            ((i,), action, (j,), Expression(rate))
            for i, action, j, rate in model.synchronous_transitions
        ]
        return Part(
            labels, {(j,): rate for (i, j), rate in rates.items() if (i,) not in labels}, moves
        )

    def beside(self, other: Part) -> Part:
        # As in PRISM, an action that only one side has is taken by that side alone.
        shared = ({move[1] for move in self.moves} & {move[1] for move in other.moves}) - {None}
        moves = [
            (i + own, action, j + own, rate)
            for i, action, j, rate in self.moves
            if action not in shared
            for own in other.labels
        ]
        moves += [
            (own + i, action, own + j, rate)
            for i, action, j, rate in other.moves
            if action not in shared
            for own in self.labels
        ]
        moves += [
            (a[0] + b[0], a[1], a[2] + b[2], a[3].combined("*", b[3]))
            for a, b in product([move for move in self.moves if move[1] in shared], other.moves)
            if a[1] == b[1]
        ]
        labels = {
            a + b: f"{self.labels[a]},{other.labels[b]}"
            for a, b in product(self.labels, other.labels)
        }
        initial = {
            a + b: self.initial[a].combined("*", other.initial[b])
            for a, b in product(self.initial, other.initial)
        }
        return Part(labels, initial, moves)

    def finish(self, parameters: list[str], values: dict[str, float], name: str) -> PCTMC:
        """The PCTMC of the states that can be reached."""
        successors: dict[State, list[State]] = {}
        for origin, _, target, _ in self.moves:
            successors.setdefault(origin, []).append(target)
        reached, front = set(), set(self.initial)
        while front:
            reached |= front
            front = {target for state in front for target in successors.get(state, ())} - reached
        places, rates = {state: place for place, state in enumerate(sorted(reached))}, Rates()
        for origin, _, target, rate in self.moves:
            if origin in places:
                add_rate(rates, (places[origin], places[target]), rate)
        rates.update({(len(places), places[state]): share for state, share in self.initial.items()})
        return assembled(
            rates, [*(self.labels[state] for state in places), INIT], parameters, values, name
        )


def synchronousCompositionPCTMCs(ms: Sequence[PCTMC], name: str = "unknown_composition") -> PCTMC:
    """The composition. Labels are joined by commas, and synchronous rates are multiplied."""
    if len(ms) == 0:
        raise InputError("there are no models to compose")
    if len(ms) == 1:
        return copy.deepcopy(ms[0])
    values: dict[str, float] = {}
    for key, value in (own for model in ms for own in model.parameter_values.items()):
        if values.setdefault(key, value) != value:
            raise InputError(f"the models give the parameter {key} different values")
    whole = reduce(Part.beside, (Part.of(model, model._formulas()) for model in ms))
    return whole.finish([own for model in ms for own in model.parameter_str], values, name)


def synchronousCompositionCTMCs(m1: CTMC, m2: CTMC, name: str = "unknown_composition") -> PCTMC:
    """The composition, in which each rate of the two is a parameter: `p_0_1` or `q_0_1` for one
    from state 0 to state 1, and `initp_0` or `initq_0` for an initial probability."""
    parts, values = [], {}
    for model, letter in ((m1, "p"), (m2, "q")):
        rates = Rates()
        for i, j in np.argwhere(model.matrix).tolist():
            key = f"init{letter}_{j}" if model.labelling[i] == INIT else f"{letter}_{i}_{j}"
            rates[i, j], values[key] = Expression(key), float(model.matrix[i, j])
        parts.append(Part.of(model, rates))
    ordered = dict(sorted(values.items(), key=lambda own: own[0].startswith("init")))
    return parts[0].beside(parts[1]).finish(list(ordered), ordered, name)
