"""Learning an MDP from a system that can be asked for more traces."""

from __future__ import annotations

import copy
import math
import random
import time
from typing import Any

import numpy as np

from markovfit.counts import expected_counts
from markovfit.errors import InputError
from markovfit.jajapy.bw import BW, delivered
from markovfit.jajapy.mdp import MDP, seeded
from markovfit.jajapy.schedulers import Scheduler, UniformScheduler
from markovfit.jajapy.sets import ACTIONS, Set
from markovfit.jajapy.tools import resolveRandom
from markovfit.options import Floats, Path, check_outputs


class ActiveLearningScheduler(Scheduler):
    """Prefers the actions that have been tried least in the state that the system seems to be in.

    A system that only has `run` tells a label after the action is chosen, which the native
    `learn_actively` does not allow for.
    """

    def __init__(self, tried: Floats, model: MDP) -> None:
        self.tried, self.model = tried, model
        self.reset()

    def reset(self) -> None:
        self.belief, self.latest = self.model.initial_state, 0

    def getAction(self, *current_state: int) -> Any:
        tried = self.tried[resolveRandom(self.belief)]
        self.latest = resolveRandom(tried.sum() - tried + 1e-3 * (1 + tried.sum()))
        return self.model.actions[self.latest]

    def addObservation(self, obs: Any) -> None:
        # After what the model cannot explain, the system may be anywhere.
        here = next(
            own
            for own in (self.belief * self.model._weights(obs), self.model._weights(obs) + 1e-9)
            if own.any()
        )
        self.tried[:, self.latest] += here / here.sum()
        after = here @ self.model.matrix[:, self.latest]
        self.belief = after / after.sum() if after.any() else np.ones_like(after)


class Active_BW_MDP(BW):
    """Baum-Welch on an MDP, with new traces in each round."""

    def fit(  # type: ignore[override]
        self,
        traces: Any,
        sul: Any,
        lr: float | str,
        nb_iterations: int,
        nb_sequences: int,
        sequence_length: int | None = None,
        epsilon_greedy: float = 0.9,
        initial_model: Any = None,
        nb_states: int | None = None,
        random_initial_state: bool = True,
        output_file: Path | None = None,
        output_file_prism: Path | None = None,
        epsilon: float = 0.01,
        max_it: float = math.inf,
        pp: Any = "",
        verbose: int = 2,
        return_data: bool = False,
        stormpy_output: bool = True,
        processes: int | None = None,
        symbolic: bool = False,
        seed: int | None = None,
    ) -> Any:
        """Learns from the traces, and then `nb_iterations` times asks for `nb_sequences` more.

        Args:
            sul: The system. It needs only `run(length, scheduler)`.
            lr: 0 to learn from all traces in each round. Otherwise the weight of the model learned
                from the new traces alone, or `"dynamic"` for their share.
            epsilon_greedy: The share of new traces whose actions are not chosen evenly.

        The other arguments are those of `BW.fit`, but the log-likelihood in the data is the mean.
        """
        if lr != "dynamic" and (isinstance(lr, str) or not 0 <= lr <= 1):
            raise InputError('lr must be from 0 to 1, or "dynamic"')
        check_outputs([output_file, output_file_prism], [])
        known, begun = (
            copy.deepcopy(traces) if isinstance(traces, Set) else Set(traces, t=ACTIONS),
            time.perf_counter(),
        )
        length = len(known.sequences[0]) // 2 if sequence_length is None else sequence_length
        options: dict[str, Any] = {
            "epsilon": epsilon,
            "max_it": max_it,
            "pp": pp,
            "verbose": min(verbose, 2),
            "processes": processes,
        }
        options.update(symbolic=symbolic, stormpy_output=False, return_data=True)
        with seeded(seed):
            rounds = super().fit(known, initial_model, nb_states, random_initial_state, **options)[
                1
            ]["learning_rounds"]
            first = next(reversed(self._first_starts.values()))
            for _ in range(nb_iterations):
                new, before = self._sample(sul, known, nb_sequences, length, epsilon_greedy), self.h
                known.addSet(new)
                rounds += super().fit(new if lr else known, before, **options)[1]["learning_rounds"]
                if lr:
                    weight = sum(new.times) / sum(known.times) if isinstance(lr, str) else lr
                    self.h.matrix = weight * self.h.matrix + (1 - weight) * before.matrix
                    self._remember(self.h, first)
        self.verbose, result = (
            verbose,
            delivered(self.h, stormpy_output, output_file, output_file_prism),
        )
        return self._finish(rounds, begun, self.h.logLikelihood(known), result, return_data)

    def _sample(self, system: Any, known: Set, count: int, length: int, greed: float) -> Set:
        model = copy.deepcopy(self.h)
        # A weight of 1 forgets the earlier traces, which must still be possible to be counted.
        model.matrix = (1 - 1e-9) * model.matrix + 1e-9 * next(
            reversed(self._first_starts.values())
        ).matrix
        counts = expected_counts(model._to_native(), model._encode(known)[0])
        active = ActiveLearningScheduler(
            counts.transitions.sum(1).reshape(model.nb_states, -1), model
        )
        even = UniformScheduler(model.actions)
        return Set(
            [system.run(length, active if random.random() < greed else even) for _ in range(count)],
            t=ACTIONS,
        )
