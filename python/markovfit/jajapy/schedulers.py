"""Ways to choose the actions of an MDP."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from markovfit.jajapy.tools import resolveRandom


class Scheduler:
    """In each step, `MDP.run` asks for an action, and then tells the label of the state it left."""

    def getAction(self, *current_state: int) -> Any:
        """The next action."""
        raise NotImplementedError

    def reset(self) -> None:
        """Begins a new trace."""

    def addObservation(self, obs: Any) -> None:
        """Takes in a label."""


class UniformScheduler(Scheduler):
    """Takes each of the actions equally often."""

    def __init__(self, actions: Sequence[Any]) -> None:
        self.actions: list[list[Any]] = [[1 / len(actions)] * len(actions), list(actions)]

    def getAction(self, *current_state: int) -> Any:
        return random.choice(self.actions[1])


class MemorylessScheduler(Scheduler):
    """Takes `actions[state]` in each state."""

    def __init__(self, actions: Any) -> None:
        self.actions = actions

    def getAction(self, current_state: int) -> Any:  # type: ignore[override]
        return self.actions[current_state]


class FiniteMemoryScheduler(Scheduler):
    """Chooses by a memory state, which starts at 0.

    `action_matrix[s]` holds the probabilities and the actions in memory state `s`, and
    `transition_matrix[label][s]` is the memory state after that label.
    """

    def __init__(self, action_matrix: Any, transition_matrix: Mapping[Any, Any]) -> None:
        self.action_matrix, self.transition_matrix, self.s = action_matrix, transition_matrix, 0

    def reset(self) -> None:
        self.s = 0

    def getAction(self, *current_state: int) -> Any:
        probabilities, actions = self.getActions()
        return actions[resolveRandom(probabilities)]

    def addObservation(self, obs: Any) -> None:
        if obs in self.transition_matrix:
            self.s = self.transition_matrix[obs][self.s]

    def getActions(self, s: int | None = None) -> Any:
        """The probabilities and the actions in a memory state; by default the current one."""
        return self.action_matrix[self.s if s is None else s]

    def getSequenceStates(self, seq_obs: Sequence[Any]) -> list[int]:
        """The memory states before and after each of these labels."""
        self.reset()
        states = [self.s]
        for label in seq_obs:
            self.addObservation(label)
            states.append(self.s)
        return states

    def getProbability(self, action: Any, state: int | None = None) -> float:
        """The probability of an action in a memory state."""
        probabilities, actions = self.getActions(state)
        return probabilities[actions.index(action)] if action in actions else 0.0
