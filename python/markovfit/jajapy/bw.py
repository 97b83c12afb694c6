"""Baum-Welch."""

from __future__ import annotations

import copy
import hashlib
import importlib.util
import math
import os
import time
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from markovfit._progress import reporting
from markovfit.errors import InputError
from markovfit.jajapy.base import Model
from markovfit.jajapy.conversion import stormpyModeltoJajapy
from markovfit.jajapy.ctmc import CTMC, CTMC_random
from markovfit.jajapy.hmm import GoHMM_random
from markovfit.jajapy.labelled import INIT, LabelledModel
from markovfit.jajapy.mc import MC_random
from markovfit.jajapy.mdp import MDP, MDP_random
from markovfit.jajapy.pctmc import PCTMC
from markovfit.jajapy.rates import fit_rates
from markovfit.jajapy.sets import ACTIONS, LABELS, VECTORS, Set
from markovfit.learning import learn
from markovfit.options import Floats, Path, check_outputs

# The share of the first start that is mixed into a learned one which new traces contradict.
DOUBT = 0.01


class CallError(InputError, RuntimeError):
    """Jajapy raises a `RuntimeError` for arguments that do not go together."""


def delivered(
    model: Model,
    stormpy_output: bool,
    output_file: Path | None = None,
    output_file_prism: Path | None = None,
) -> Any:
    """Writes a learned model's files, and gives it as stormpy's if that is wanted and possible."""
    own: Any = model
    if output_file:
        own.save(output_file)
    if output_file_prism and isinstance(model, LabelledModel):
        model.savePrism(output_file_prism)
    if stormpy_output and isinstance(model, LabelledModel) and _has_stormpy():
        return model.toStormpy()
    return model


def _has_stormpy() -> bool:
    try:
        return importlib.util.find_spec("stormpy") is not None
    except (ImportError, ValueError):
        return False


def as_set(traces: Any) -> Set:
    """A list of traces as a set. Jajapy means it to be an MDP's if labels and actions alternate."""
    if isinstance(traces, Set):
        return traces
    own = Set(traces)
    if own.type == LABELS and all(len(trace) % 2 for trace in own.sequences):
        actions, labels = Set(own.sequences, own.times, ACTIONS).getActionsObservations()
        if actions and set(actions).isdisjoint(labels):
            warnings.warn(
                "the traces are taken as labels with actions between them; "
                "for a chain, give Set(traces)",
                stacklevel=3,
            )
            own.type = ACTIONS
    return own


def _digest(model: Model) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(model.matrix).tobytes()).digest()


class BW:
    """Learns a model of any kind. After a fit, `h` is the learned model."""

    h: Any

    def __init__(self) -> None:
        self.processes, self.verbose = os.cpu_count() or 1, 2

    @cached_property
    def _first_starts(self) -> dict[bytes, Model]:
        """For each matrix that was learned here, the start that it goes back to."""
        return {}

    @property
    def nb_states(self) -> int:
        return self.h.nb_states

    @property
    def actions(self) -> list[Any]:
        return self.h.actions

    def fit(
        self,
        training_set: Any,
        initial_model: Any = None,
        nb_states: int | None = None,
        random_initial_state: bool = True,
        min_exit_rate_time: float | None = None,
        max_exit_rate_time: float | None = None,
        self_loop: bool | None = None,
        nb_distributions: int | None = None,
        output_file: Path | None = None,
        output_file_prism: Path | None = None,
        epsilon: float = 0.01,
        max_it: float = math.inf,
        pp: Any = "",
        verbose: int = 2,
        return_data: bool = False,
        stormpy_output: bool = True,
        fixed_parameters: Any = False,
        update_constant: bool = False,
        min_val: float | None = None,
        max_val: float | None = None,
        processes: int | None = None,
        symbolic: bool = False,
        seed: int | None = None,
    ) -> Any:
        """Fits a model to a set, or to a list of traces. No argument is changed.

        Args:
            initial_model: The start: a model of this module or of stormpy. Its zeros stay zero.
            nb_states: Without a start, the size of a random one, whose kind follows the set's type.
                The next five arguments are those of the `*_random` functions.
            epsilon: Stop once the summed log-likelihood rises by less. A PCTMC is fitted to its
                maximum.
            max_it: The most updates.
            pp: Put before the line of progress.
            verbose: 0 is silent, 1 has messages, 2 also progress and 3 also a summary.
            return_data: Give the model with a dict of `learning_rounds`, `learning_time` and
                `training_set_loglikelihood`, the sum before the last update.
            stormpy_output: Give an MC, MDP or CTMC as stormpy's, if that is installed.
            fixed_parameters: For a CTMC, a Boolean matrix of the rates to keep; for a PCTMC, names.
            update_constant: Whether a PCTMC's rates that are plain numbers are fitted too.
            min_val: With `max_val`, the range of the start for parameters without a value.
            processes: The number of threads.
            symbolic: Compute on decision diagrams.
            seed: Of the random start.
        """
        check_outputs([output_file, output_file_prism], [])
        self.processes, self.verbose = max(processes or os.cpu_count() or 1, 1), verbose
        if initial_model is not None:
            start = (
                initial_model
                if isinstance(initial_model, Model)
                else stormpyModeltoJajapy(initial_model)
            )
        elif nb_states is None:
            raise CallError("give an initial model or the number of states")
        else:
            training_set = as_set(training_set)
            stays = (min_exit_rate_time, max_exit_rate_time)
            start = _random_start(
                training_set,
                nb_states,
                random_initial_state,
                stays,
                bool(self_loop),
                nb_distributions,
                seed,
            )
        traces, begun = start._as_set(training_set), time.perf_counter()
        if verbose:
            print(f"Learning {'an' if start.model_type < 3 else 'a'} {type(start).__name__}...")
        with reporting(None if verbose >= 2 else False, str(pp)) as show:
            options: dict[str, Any] = {"progress": show or False, "threads": self.processes}
            options.update(
                iterations=None if max_it == math.inf else int(max_it),
                engine="symbolic" if symbolic else "auto",
            )
            if isinstance(start, PCTMC):
                start = _drawn(start, start.parameter_str, min_val, max_val, seed)
                fixed = (
                    ()
                    if isinstance(fixed_parameters, bool) or fixed_parameters is None
                    else fixed_parameters
                )
                free = [name for name in start.parameter_str if name not in fixed]
                self.h, result = fit_rates(start, traces, free, update_constant, **options)
                log_likelihood = result.log_likelihood
            else:
                result, log_likelihood = self._update(
                    start, traces, fixed_parameters, epsilon=epsilon, **options
                )
        return self._finish(
            result.iterations,
            begun,
            log_likelihood,
            delivered(self.h, stormpy_output, output_file, output_file_prism),
            return_data,
        )

    def _update(
        self, start: Model, traces: Set, fixed_rates: Any, **options: Any
    ) -> tuple[Any, float]:
        first = self._first_starts.get(_digest(start), start)
        if first is not start and start.logLikelihood(traces) == -math.inf:
            # These zeros were learned from fewer traces, and are not the user's.
            start = copy.deepcopy(start)
            start.matrix = (1 - DOUBT) * start.matrix + DOUBT * first.matrix
        fix = (
            ["initial"]
            if isinstance(start, LabelledModel) and start.labelling.count(INIT) > 1
            else []
        )
        if isinstance(start, CTMC) and np.ndim(fixed_rates) == 2:
            fix += [
                f"transitions:{i}:{j}"
                for i, j in np.argwhere(np.logical_and(fixed_rates, start.matrix))
            ]
        encoded, offset = start._encode(traces)
        fit = learn(encoded, start._to_native(traces), method="em", fix=fix, **options)
        self.h = start._learned(fit.model)
        if isinstance(start, MDP) and all(trace[0] != INIT for trace in traces.sequences):
            # The action that was put in front of the traces stands for all.
            for state in np.flatnonzero(start.initial_state):
                offered = start.matrix[state].any(1)
                self.h.matrix[state, offered] = self.h.matrix[state, offered.argmax()]
        self._remember(self.h, first)
        offset = self.h._encode(traces)[1] if offset else 0.0
        return fit, [fit.log_likelihood, *fit.history][-1] + offset

    def _remember(self, learned: Model, first: Model) -> None:
        self._first_starts[_digest(learned)] = (
            first if first in self._first_starts.values() else copy.deepcopy(first)
        )

    def _finish(
        self, rounds: int, begun: float, log_likelihood: float, result: Any, return_data: bool
    ) -> Any:
        seconds = time.perf_counter() - begun
        if self.verbose == 3:
            print(f"Learning finished\nIterations: {rounds}\nRunning time: {seconds:.3f}")
        data = {
            "learning_rounds": rounds,
            "learning_time": seconds,
            "training_set_loglikelihood": log_likelihood,
        }
        return (result, data) if return_data else result

    def fit_parameters(
        self,
        traces: Any,
        initial_model: PCTMC,
        to_update: Sequence[str],
        epsilon: float = 0.01,
        max_it: float = math.inf,
        pp: Any = "",
        verbose: bool = True,
        return_data: bool = False,
        min_val: float | None = None,
        max_val: float | None = None,
        symbolic: bool = False,
        seed: int | None = None,
    ) -> Any:
        """Estimates some parameters of a PCTMC, and gives a dict of their values."""
        if not isinstance(initial_model, PCTMC):
            raise CallError("the initial model must be a PCTMC")
        for unknown in set(to_update) - set(initial_model.parameter_str):
            raise CallError(
                f"the model has no parameter {unknown!r}, only "
                f"{', '.join(initial_model.parameter_str)}"
            )
        fixed = [name for name in initial_model.parameter_str if name not in to_update]
        options: dict[str, Any] = {
            "min_val": min_val,
            "max_val": max_val,
            "symbolic": symbolic,
            "seed": seed,
            "max_it": max_it,
            "pp": pp,
        }
        model, data = BW.fit(
            self,
            traces,
            initial_model,
            verbose=2 if verbose is True else int(verbose),
            return_data=True,
            stormpy_output=False,
            fixed_parameters=fixed,
            **options,
        )
        values = {name: model.parameterValue(name) for name in to_update}
        return (values, data) if return_data else values

    def fit_nonInstantiatedParameters(
        self, traces: Any, initial_model: PCTMC, *arguments: Any, **keywords: Any
    ) -> Any:
        """`fit_parameters` for the parameters that have no value."""
        if not isinstance(initial_model, PCTMC):
            raise CallError("the initial model must be a PCTMC")
        free = [
            name
            for name in initial_model.parameter_str
            if name not in initial_model.parameter_values
        ]
        return self.fit_parameters(traces, initial_model, free, *arguments, **keywords)

    # Jajapy's own examples call these two, which are states by steps and not scaled.
    def _computeAlphas(
        self, sequence: Sequence[Any], sequence_actions: Sequence[Any] | None = None
    ) -> Floats:
        if sequence_actions is None:
            return self.h._updateAlphaMatrix(sequence, 0, self.h._initAlphaMatrix(0)).T
        rows = [self.h.initial_state]
        for label, action in zip(sequence, sequence_actions, strict=False):
            rows.append((rows[-1] * self.h._weights(label)) @ self.h._step(action))
        return np.array([*rows[:-1], rows[-1] * self.h._weights(sequence[-1])]).T

    def _computeBetas(
        self, sequence: Sequence[Any], sequence_actions: Sequence[Any] | None = None
    ) -> Floats:
        actions = [None] * len(sequence) if sequence_actions is None else sequence_actions
        rows = [
            np.ones(self.nb_states) if sequence_actions is None else self.h._weights(sequence[-1])
        ]
        for label, action in reversed(list(zip(sequence, actions, strict=False))):
            rows.append(self.h._weights(label) * (self.h._step(action) @ rows[-1]))
        return np.array(rows[::-1]).T


def _drawn(
    model: PCTMC, names: Sequence[str], low: float | None, high: float | None, seed: int | None
) -> PCTMC:
    """The model with random values in a range, if one is given. Otherwise they are scaled from the
    traces."""
    if low is not None or high is not None:
        model = copy.deepcopy(model)
        model.randomInstantiation(
            [name for name in names if name not in model.parameter_values], low, high, seed
        )
    return model


def _random_start(
    traces: Set,
    states: int,
    is_random: bool,
    stays: tuple[Any, Any],
    self_loop: bool,
    dimensions: int | None,
    seed: int | None,
) -> Model:
    if len(traces.sequences) == 0:
        raise InputError("there are no traces")
    if traces.type == VECTORS:
        return GoHMM_random(
            states, dimensions or len(traces.sequences[0][0]), is_random, sseed=seed
        )
    labels = [label for label in traces.getAlphabet() if label != INIT]
    if states < len(labels):
        raise InputError(
            f"the traces have {len(labels)} labels, and each needs a state; {states} are too few"
        )
    if traces.type == LABELS:
        return MC_random(states, labels, is_random, seed)
    if traces.type == ACTIONS:
        return MDP_random(states, labels, traces.getActionsObservations()[0], is_random, sseed=seed)
    if None in stays:
        raise CallError("a random CTMC needs min_exit_rate_time and max_exit_rate_time")
    # Without loops, a label with one state could not follow itself.
    repeats = any(
        a == b for trace in traces.sequences for a, b in zip(trace[::2], trace[2::2], strict=False)
    )
    return CTMC_random(states, labels, *stays, self_loop or repeats, is_random, seed)
