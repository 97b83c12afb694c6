"""Markov decision processes."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from markovfit.errors import InputError
from markovfit.jajapy import files
from markovfit.jajapy.base import MDP_ID, check_rows, drawn_lengths, numbered, rescaled, shown
from markovfit.jajapy.labelled import (
    INIT,
    LabelledModel,
    random_labelling,
    random_start,
    with_init,
    with_init_state,
)
from markovfit.jajapy.schedulers import MemorylessScheduler, UniformScheduler
from markovfit.jajapy.sets import ACTIONS, Set
from markovfit.jajapy.tools import generator, random_rows, resolveRandom
from markovfit.kinds import Mdp
from markovfit.options import Floats, Path
from markovfit.traces import Traces

# How often a scheduler is asked for an action that the state offers.
MOST_TRIES = 10_000


@contextmanager
def seeded(seed: int | None) -> Iterator[None]:
    """Seeds Python's generator, which schedulers draw from, and then puts it back as it was."""
    state = random.getstate()
    if seed is not None:
        random.seed(seed)
    try:
        yield
    finally:
        if seed is not None:
            random.setstate(state)


class MDP(LabelledModel):
    """A Markov decision process, whose matrix is states by actions by states. Its `actions` may be
    assigned to."""

    model_type = MDP_ID
    _set_types = (ACTIONS,)

    def __init__(
        self,
        matrix: Any,
        labelling: Sequence[Any],
        actions: Sequence[Any],
        name: str = "unknown_MDP",
    ) -> None:
        super().__init__(np.array(matrix, dtype=float), labelling, name, axes=3)
        self.actions = list(actions)
        check_rows(self.matrix, "transitions")

    @property
    def nb_actions(self) -> int:
        return len(self.actions)

    def getActions(self, state: int = -1) -> list[Any]:
        """The actions that a state offers; by default all."""
        if state == -1:
            return list(self.actions)
        return [self.actions[place] for place in np.flatnonzero(self.matrix[state].any(1))]

    def _step(self, action: Any = None) -> Floats:
        return self.matrix[:, self.actions.index(action)]

    def a(self, s1: int, s2: int, action: Any) -> float:
        """The probability of a step by an action."""
        self._check(s1, s2)
        return float(self._step(action)[s1, s2]) if action in self.actions else 0.0

    def tau(self, s1: int, action: Any, s2: int, obs: Any) -> float:
        """The probability of showing a label and taking a step by an action."""
        return self.a(s1, s2, action) * self.b(s1, obs)

    def next(self, state: int, action: Any) -> tuple[int, Any]:
        """A random next state, and the label of the one that is left."""
        return resolveRandom(self._step(action)[state]), self.labelling[state]

    def run(self, number_steps: int, scheduler: Any, current: int = -1) -> list[Any]:  # type: ignore[override]
        """A random trace of so many actions. It ends early in a state that offers none."""
        state, trace = resolveRandom(self.initial_state) if current == -1 else current, list[Any]()
        scheduler.reset()
        while len(trace) < 2 * number_steps and (offered := self.getActions(state)):
            known = [state] if isinstance(scheduler, MemorylessScheduler) else []
            if known and self.labelling[state] == INIT and state == len(scheduler.actions):
                # The user has numbered only their own states.
                action = offered[0]
            else:
                tries = (scheduler.getAction(*known) for _ in range(MOST_TRIES))
                action = next((own for own in tries if own in offered), None)
            if action is None:
                raise InputError(
                    f"the scheduler takes none of the actions of state {state}, {offered}"
                )
            state, label = self.next(state, action)
            scheduler.addObservation(label)
            trace += [label, action]
        return [*trace, self.labelling[state]]

    def generateSet(  # type: ignore[override]
        self,
        set_size: int,
        param: Any,
        scheduler: Any,
        distribution: str | None = None,
        min_size: int | None = None,
        *,
        seed: int | None = None,
    ) -> Set:
        """Random traces of `param` actions, which the scheduler chooses."""
        lengths = drawn_lengths(set_size, param, distribution, min_size, seed)
        if (
            lengths
            and type(scheduler) is UniformScheduler
            and sorted(map(str, scheduler.actions[1])) == sorted(map(str, self.actions))
        ):
            return Set(self._draw(lengths, seed), t=ACTIONS)
        with seeded(seed):
            return Set([self.run(length, scheduler) for length in lengths], t=ACTIONS)

    def save(self, file_path: Path) -> None:
        """Writes the model in Jajapy's format."""
        files.write(
            file_path,
            "MDP",
            self.actions,
            self.labelling,
            self.name,
            self.initial_state,
            self.matrix,
        )

    def _describe(self, state: int) -> list[str]:
        rows = zip(self.actions, self.matrix[state], strict=True)
        return [
            self._title(state),
            *(
                f"s{state} - ({action}) -> s{to} : {p}"
                for action, row in rows
                for to, p in shown(row)
            ),
        ]

    def _to_native(self, traces: Set | None = None, initial: Floats | None = None) -> Mdp:
        seen, labels = traces.getActionsObservations() if traces else ([], None)
        actions = list(dict.fromkeys([*self.actions, *seen]))
        matrix = np.pad(
            rescaled(self.matrix), [(0, 0), (0, len(actions) - self.nb_actions), (0, 0)]
        )
        return Mdp(
            self.initial_state if initial is None else initial,
            matrix,
            self.labelling,
            actions,
            labels=labels,
        )

    def _take_numbers(self, learned: Mdp) -> None:
        self.matrix = learned.transitions[:, : self.nb_actions].copy()

    def _opening(self, kind: int | None) -> list[Any]:
        return [INIT, *self.getActions(self.labelling.index(INIT))[:1]]

    def _actions_in(self, traces: Traces) -> list[list[Any]]:
        own = {str(action): action for action in self.actions}
        return [[own[name] for name in names[:-1]] for names in traces._texts("actions")]


def createMDP(
    transitions: Sequence[Sequence[Any]],
    labelling: Sequence[Any],
    initial_state: Any,
    name: str = "unknown_MDP",
) -> MDP:
    """An MDP of `(from, action, to, p)` entries, with a last state `init` that leads to the initial
    ones."""
    states = numbered([state for own in transitions for state in (own[0], own[2])])
    actions = numbered([own[1] for own in transitions])
    matrix = np.zeros((len(states), len(actions), len(states)))
    for source, action, target, p in transitions:
        matrix[states[source], actions[action], states[target]] = p
    labels = with_init(labelling, len(matrix))
    return MDP(with_init_state(matrix, initial_state), labels, list(actions), name)


def MDP_random(
    nb_states: int,
    labelling: Sequence[Any],
    actions: Sequence[Any],
    random_initial_state: bool = True,
    deterministic: bool = False,
    sseed: int | None = None,
) -> MDP:
    """An MDP with so many states, and `init`. If it is `deterministic`, each action leads to one
    state of each label."""
    rng = generator(sseed)
    labels, matrix = (
        random_labelling(rng, nb_states, labelling),
        random_rows(rng, nb_states, len(actions), nb_states),
    )
    if deterministic:
        for label in dict.fromkeys(labels[:-1]):
            members = np.flatnonzero([own == label for own in labels])
            matrix[..., members] *= members == rng.choice(members, (nb_states, len(actions), 1))
        matrix /= matrix.sum(-1, keepdims=True)
    matrix = with_init_state(matrix, random_start(rng, nb_states, random_initial_state))
    return MDP(matrix, labels, actions, f"MDP_random_{nb_states}_states")


def loadMDP(file_path: Path) -> MDP:
    """Reads an MDP that `save` has written."""
    name, (actions, labelling, _, matrix) = files.read_model(file_path, "MDP", 2, 2)
    return MDP(matrix, labelling, actions, name)
