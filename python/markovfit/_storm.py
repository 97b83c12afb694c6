"""Between state spaces, as the native module gives them, and stormpy's sparse models."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from markovfit.options import extra

Space = dict[str, Any]
# Each label is also a reward structure, unless those would have more numbers than this.
MOST_LABEL_REWARDS = 10**7


def to_stormpy(space: Space) -> Any:
    storm = extra("stormpy", "storm")
    models, structures, kind = storm.models, storm.datastructures, space["model_type"]
    states, choices = len(space["choice_starts"]) - 1, len(space["branch_starts"]) - 1
    groups = space["choice_starts"][:-1] if kind == "mdp" else []
    builder = structures.SparseMatrixBuilder(
        choices, states, len(space["targets"]), True, bool(groups), len(groups)
    )
    rows = np.repeat(np.arange(choices), np.diff(space["branch_starts"]))
    builder.add_next_values(
        rows.tolist(), space["targets"].tolist(), space["weights"].tolist(), groups
    )

    labels = dict(space["labels"])
    if labels.get("init", space["initial"]) != space["initial"]:
        warnings.warn(
            'Storm takes "init" for the initial states, so that label is "init_"', stacklevel=3
        )
        labels["init_"] = labels["init"]
    if max(space["initial_weights"] or [1]) < 1 - 1e-9:
        warnings.warn(
            "Storm has no initial distribution: weigh its results by the model's `initial`",
            stacklevel=3,
        )
    labelling = models.StateLabeling(states)
    for name, own in {"deadlock": space["deadlocks"], **labels, "init": space["initial"]}.items():
        labelling.add_label(name)
        labelling.set_states(name, structures.BitVector(states, own))

    observed = space["labels"][: space["observed_labels"]]
    fits = len(observed) * states <= MOST_LABEL_REWARDS
    rewards: list[Any] = [
        (name, np.bincount(own, minlength=states).tolist(), [])
        for name, own in observed
        if fits and own
    ]
    reward_models = {
        name: models.SparseRewardModel[float](by_state or [0.0] * states, by_choice or None)
        for name, by_state, by_choice in rewards + space["rewards"]
    }
    parts = models.SparseModelComponents[float](
        builder.build(), labelling, reward_models, kind == "ctmc"
    )
    if kind == "mdp":
        actions, taken = models.ChoiceLabeling(choices), np.array(space["choice_actions"])
        for number, name in enumerate(space["actions"]):
            if name:
                actions.add_label(name)
                actions.set_choices(
                    name, structures.BitVector(choices, np.flatnonzero(taken == number).tolist())
                )
        parts.choice_labeling = actions
    return {"dtmc": models.SparseDtmc, "ctmc": models.SparseCtmc, "mdp": models.SparseMdp}[kind][
        float
    ](parts)


def space_of(model: Any, weight: Callable[[Any], Any] = float) -> Space:
    """The state space of a sparse model. Each of its numbers goes through `weight`."""
    if not getattr(model, "is_sparse_model", False):
        raise TypeError(
            f"a {type(model).__name__} is no model of markovfit, nor a sparse one of stormpy"
        )
    kind, matrix = model.model_type.name.lower(), model.transition_matrix
    if model.supports_parameters and weight is float:
        raise TypeError(
            "a parametric model has no numbers; load its PRISM file as a template instead"
        )
    named = model.choice_labeling if model.has_choice_labeling() else None
    deadlocks = (
        set(model.labeling.get_states("deadlock"))
        if model.labeling.contains_label("deadlock")
        else set()
    )
    choice_starts, branch_starts, rows, taken = [0], [0], list[int](), []
    branches: list[tuple[int, Any]] = []
    for state in range(model.nr_states):
        group = range(matrix.get_row_group_start(state), matrix.get_row_group_end(state))
        for place, row in enumerate(group):
            own = [
                (entry.column, value)
                for entry in matrix.get_row(row)
                if (value := weight(entry.value))
            ]
            if not own and (row != group[-1] or len(rows) > choice_starts[-1]):
                continue
            if not own:
                deadlocks.add(state)
            labels = "_".join(sorted(named.get_labels_of_choice(row))) if named else ""
            taken.append("" if state in deadlocks else labels or f"a{place}")
            branches += own or [(state, weight(1))]
            branch_starts.append(len(branches))
            rows.append(row)
        choice_starts.append(len(rows))
    actions = {name: number for number, name in enumerate(dict.fromkeys(["", *taken]))}
    rewards = [
        (
            name,
            [float(value) for value in own.state_rewards] if own.has_state_rewards else [],
            np.array(own.state_action_rewards, dtype=float)[rows].tolist()
            if own.has_state_action_rewards
            else [],
        )
        for name, own in (model.reward_models.items() if weight is float else ())
    ]
    initial = sorted(model.initial_states)
    return {
        "model_type": kind,
        "choice_starts": choice_starts,
        "branch_starts": branch_starts,
        "targets": np.array([branch[0] for branch in branches], dtype=np.uint32),
        "weights": np.array([branch[1] for branch in branches]),
        "actions": list(actions) if kind == "mdp" else [],
        "choice_actions": [actions[name] for name in taken] if kind == "mdp" else [],
        "initial": initial,
        "initial_weights": [1.0] if len(initial) == 1 else None,
        "deadlocks": sorted(deadlocks),
        "labels": [
            (name, list(model.labeling.get_states(name)))
            for name in sorted(model.labeling.get_labels() - {"init", "deadlock"})
        ],
        "observed_labels": 0,
        "rewards": rewards,
    }
