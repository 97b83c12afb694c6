"""From PRISM files, and to and from stormpy 2."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from markovfit import _storm
from markovfit.errors import InputError, TooLargeError
from markovfit.jajapy.ctmc import CTMC, HASTE, ContinuousModel
from markovfit.jajapy.expressions import Expression
from markovfit.jajapy.labelled import INIT, LabelledModel, with_init_state
from markovfit.jajapy.mc import MC
from markovfit.jajapy.mdp import MDP
from markovfit.jajapy.pctmc import PCTMC, Rates, add_rate, assembled
from markovfit.model import load
from markovfit.options import Constants, Floats, Path

# Jajapy's matrices spell out every zero.
MOST_STATES = 1 << 14


def _check_size(states: int) -> None:
    if states > MOST_STATES:
        raise TooLargeError(
            f"Jajapy's matrices are dense, and may have {MOST_STATES} states, not "
            f"{states}; use markovfit.load"
        )


def _labelling(
    sets: Sequence[Sequence[str]], initial: Sequence[int], weights: Sequence[float] | None
) -> tuple[list[str], Floats | None]:
    """Each state's labels, joined. If the states that then say `init` are not the start, also the
    row of one more that does."""
    _check_size(len(sets))
    labelling = ["_".join(sorted(set(own) - {INIT})) or "empty" for own in sets]
    if all(set(sets[state]) <= {INIT} for state in initial) and np.ptp(weights or [1]) < 1e-12:
        for state in initial:
            labelling[state] = INIT
        return labelling, None
    row = np.zeros(len(sets))
    row[initial] = weights or 1 / len(initial)
    return [*labelling, INIT], row


def _haste(model: ContinuousModel, rates: Floats) -> float | None:
    """The exit rate of `init`, if our own export has made it so high that no time passes there."""
    state = model.labelling.index(INIT)
    rate, others = rates[state].sum(), np.nansum(np.delete(rates, state, 0), 1).max(initial=0)
    is_power = rate > 0 and math.isclose(rate, 10 ** round(math.log10(rate)))
    return (
        rate
        if is_power
        and rate >= HASTE * others * 0.999
        and np.count_nonzero(rates[state]) > 1
        and not rates[:, state].any()
        and rate > 1
        else None
    )


def _label_sets(space: _storm.Space) -> list[list[str]]:
    sets: list[list[str]] = [[] for _ in space["choice_starts"][1:]]
    for name, states in space["labels"][: space["observed_labels"] or None]:
        for state in states:
            sets[state].append(name)
    return sets


def _actions(space: _storm.Space, given: Sequence[Any]) -> list[Any]:
    """Each choice's action. One without a name, or with that of an earlier one, is told by its
    place."""
    actions, deadlocks = [], set(space["deadlocks"])
    for state, first in enumerate(space["choice_starts"][:-1]):
        seen: Counter[str] = Counter()
        for place, number in enumerate(
            space["choice_actions"][first : space["choice_starts"][state + 1]]
        ):
            name = space["actions"][number] or f"a{place}"
            name = given[place] if name == f"a{place}" and place < len(given) else name
            actions.append(
                None if state in deadlocks else f"{name}_{seen[name]}" if seen[name] else name
            )
            seen[name] += 1
    return actions


def _of_space(space: _storm.Space, actions_name: Sequence[Any] = ()) -> MC | MDP | CTMC:
    kind, states = space["model_type"], len(space["choice_starts"]) - 1
    labelling, start = _labelling(_label_sets(space), space["initial"], space["initial_weights"])
    choices = np.repeat(np.arange(len(space["branch_starts"]) - 1), np.diff(space["branch_starts"]))
    sources = np.repeat(np.arange(states), np.diff(space["choice_starts"]))[choices]
    taken = _actions(space, actions_name) if kind == "mdp" else [""] * states
    used = dict.fromkeys(action for action in taken if action is not None)
    actions = [
        action
        for action in dict.fromkeys([*actions_name, *space["actions"], *used])
        if action in used
    ] or ["a0"]
    places = np.array([0 if action is None else actions.index(action) for action in taken])
    matrix = np.zeros((states, len(actions), states))
    matrix[sources, places[choices], space["targets"]] = space["weights"]
    # At a deadlock, a CTMC has no jump, and an MDP stays whatever is done.
    for state in space["deadlocks"]:
        matrix[state, :, state] = kind != "ctmc"
    matrix = matrix if start is None else with_init_state(matrix, start)
    if kind != "ctmc":
        return MDP(matrix, labelling, actions) if kind == "mdp" else MC(matrix[:, 0], labelling)
    model = CTMC(matrix[:, 0], labelling)
    haste = _haste(model, model.matrix)
    model.matrix[labelling.index(INIT)] /= haste or 1
    model._has_real_init = start is None and haste is None
    return model


def _of_formulas(
    sets: list[list[str]], initial: list[int], transitions: Any, parameters: Sequence[str]
) -> PCTMC:
    (labelling, start), rates = _labelling(sets, initial, None), Rates()
    for origin, target, text in transitions:
        add_rate(rates, (origin, target), Expression(text))
    for target in [] if start is None else initial:
        rates[len(sets), target] = Expression(1 / len(initial))
    names = list(
        dict.fromkeys([*parameters, *(name for rate in rates.values() for name in rate.names)])
    )
    model, state = assembled(rates, labelling, names, {}), labelling.index(INIT)
    if haste := _haste(model, model._values()):
        rates.update(
            {
                pair: Expression(float(rate) / haste)
                for pair, rate in rates.items()
                if pair[0] == state
            }
        )
        model = assembled(rates, labelling, names, {})
    model._has_real_init = start is None and haste is None
    return model


def loadPrism(path: Path, constants: Constants | None = None) -> MC | MDP | CTMC | PCTMC:
    """Reads a PRISM file, without Storm. A CTMC with undefined constants gives a PCTMC.

    A state's labels are sorted and joined by `_`, and one with none is `empty`. If the initial
    state has labels, a last state `init` leads to it. Actions keep their names, and those without
    one are `a0`, `a1` and so on, by their place in the state.
    """
    model = load(path, constants)._native
    if not model.undefined_constants:
        _check_size(model.info({})["states"])
        space = model.space()
        listed = _of_space(space)
        # Storm lists the initial states first, and a random hypothesis starts in its state 0.
        order = list(
            dict.fromkeys([*(space["initial"] if model.program else ()), *range(listed.nb_states)])
        )
        listed.matrix = listed.matrix[order][..., order]
        listed.labelling = [listed.labelling[state] for state in order]
        return listed
    if model.kind != "ctmc":
        raise InputError(
            f"{path}: only a CTMC may have undefined constants here; give "
            "`constants`, or use markovfit.estimate"
        )
    return _of_formulas(*model.formulas(MOST_STATES), model.undefined_constants)


def stormpyModeltoJajapy(
    h: Any, actions_name: Sequence[Any] = (), from_prism: bool = False
) -> MC | MDP | CTMC | PCTMC:
    """A sparse DTMC, MDP, CTMC or parametric CTMC of stormpy 2. `actions_name` is for choices
    without a label. Storm's CTMCs hold rates wherever they come from, so `from_prism` changes
    nothing."""
    is_parametric = getattr(h, "supports_parameters", False)
    space = _storm.space_of(h, str if is_parametric else float)
    if space["model_type"] not in (("ctmc",) if is_parametric else ("dtmc", "ctmc", "mdp")):
        raise TypeError(f"Jajapy has no model for a {type(h).__name__}")
    if not is_parametric:
        return _of_space(space, actions_name)
    sources = np.repeat(np.arange(h.nr_states), np.diff(space["branch_starts"]))
    entries = zip(sources.tolist(), space["targets"].tolist(), space["weights"], strict=True)
    return _of_formulas(
        _label_sets(space),
        space["initial"],
        [own for own in entries if own[0] not in space["deadlocks"]],
        [],
    )


def jajapyModeltoStormpy(h: LabelledModel) -> Any:
    """An MC, MDP, CTMC or instantiated PCTMC as a sparse model of stormpy 2."""
    if not isinstance(h, LabelledModel):
        raise TypeError(f"a {type(h).__name__} cannot be made a model of stormpy")
    return h.toStormpy()
