"""CTMCs whose rates are formulas in parameters."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from markovfit import _native
from markovfit.errors import InputError, ModelError
from markovfit.jajapy import files
from markovfit.jajapy.base import PCTMC_ID, distribution
from markovfit.jajapy.ctmc import ContinuousModel, hasty_rate, renumbered
from markovfit.jajapy.expressions import Expression
from markovfit.jajapy.labelled import INIT, with_init
from markovfit.jajapy.tools import generator
from markovfit.model import parse
from markovfit.options import Floats, Path

# How often random values are drawn before no valid ones are taken to exist.
MOST_DRAWS = 10_000

Rates = dict[tuple[int, int], Expression]


class PCTMC(ContinuousModel):
    """A CTMC whose `matrix` holds places in `transition_expr`, a list of formulas that begins with
    0.

    `parameter_str` has the names of the parameters, `parameter_values` the values of those that
    have one, and `parameter_indexes` the `[from, to]` pairs that each is in.
    """

    model_type = PCTMC_ID

    def __init__(
        self,
        matrix: Any,
        labelling: Sequence[Any],
        transition_expr: Sequence[Any],
        parameter_values: Mapping[str, float],
        parameter_indexes: Sequence[Any],
        parameter_str: Sequence[str],
        name: str = "unknow_PCTMC",
        synchronous_transitions: Sequence[Any] = (),
    ) -> None:
        super().__init__(np.array(matrix, dtype=np.int64), labelling, name)
        self.transition_expr = [
            own if isinstance(own, Expression) else Expression(own) for own in transition_expr
        ]
        self.parameter_str, self.parameter_indexes = (
            list(map(str, parameter_str)),
            files.plain(parameter_indexes),
        )
        self.parameter_values = {
            str(key): float(own)
            for key, own in parameter_values.items()
            if own is not None and not math.isnan(own)
        }
        self.synchronous_transitions = list(synchronous_transitions)
        if self.matrix.min() < 0 or self.matrix.max() >= len(self.transition_expr):
            raise ModelError(
                f"the matrix must hold places among the {len(self.transition_expr)} expressions"
            )
        for unknown in {name for own in self.transition_expr for name in own.names} - set(
            self.parameter_str
        ):
            raise ModelError(f"a rate has {unknown!r}, which is not among the parameters")

    @property
    def nb_parameters(self) -> int:
        return len(self.parameter_str)

    def _formulas(self) -> Rates:
        return {
            (int(i), int(j)): self.transitionExpression(i, j) for i, j in np.argwhere(self.matrix)
        }

    def _values(
        self, states: Any = slice(None), values: Mapping[str, float] | None = None
    ) -> Floats:
        """Rows of the matrix of rates, with NaN for those that lack a value."""
        places, inverse = np.unique(self.matrix[states], return_inverse=True)
        rates = [
            self.transition_expr[place].value(self.parameter_values if values is None else values)
            for place in places
        ]
        return np.array(rates)[inverse].reshape(self.matrix[states].shape)

    def _rates(self, states: Any = slice(None)) -> Floats:
        rates = self._values(states)
        if np.isnan(rates).any():
            missing = [name for name in self.parameter_str if name not in self.parameter_values]
            raise ModelError(
                f"the parameters {', '.join(missing)} have no value; see `instantiate`"
            )
        return rates

    def transitionExpression(self, i: int, j: int) -> Expression:
        """The formula for a rate."""
        return self.transition_expr[self.matrix[i, j]]

    def evaluateTransition(
        self, i: int, j: int, parameter_values: Mapping[str, float] | None = None
    ) -> Any:
        """A rate at these values, by default the model's, or its formula if they do not suffice."""
        return self.transitionExpression(i, j).evalf(
            self.parameter_values if parameter_values is None else parameter_values
        )

    def transitionValue(self, i: int, j: int) -> Any:
        """A rate, or its formula if a parameter has no value."""
        return self.evaluateTransition(i, j)

    def parameterValue(self, p: str) -> float:
        """A parameter's value, or NaN."""
        return self.parameter_values.get(p, math.nan)

    def parameterIndexes(self, p: str) -> list[list[int]]:
        """The `[from, to]` pairs whose rates have a parameter."""
        return (
            self.parameter_indexes[self.parameter_str.index(p)] if p in self.parameter_str else []
        )

    def involvedParameters(self, i: int, j: int = -1) -> list[str]:
        """The parameters in a rate or, by default, in all those from a state."""
        places = np.unique(self.matrix[i] if j == -1 else self.matrix[i, j])
        return list(
            dict.fromkeys(name for place in places for name in self.transition_expr[place].names)
        )

    def isInstantiated(
        self, state1: int | None = None, state2: int | None = None, param: str | None = None
    ) -> bool:
        """Whether all parameters have values: those of the model, a state or a rate, or just
        one."""
        if param is None and state1 is not None:
            self._check(state1)
            return self.parameter_values.keys() >= set(
                self.involvedParameters(state1, -1 if state2 is None else state2)
            )
        return self.parameter_values.keys() >= set(self.parameter_str if param is None else [param])

    def instantiate(self, parameters: Sequence[str], values: Sequence[float]) -> bool:
        """Gives parameters values, unless a rate would then be negative or no number. Tells whether
        it did."""
        for unknown in set(parameters) - set(self.parameter_str):
            raise InputError(
                f"the model has no parameter {unknown!r}, only {', '.join(self.parameter_str)}"
            )
        new = {**self.parameter_values, **dict(zip(parameters, map(float, values), strict=True))}
        known = (own.value(new) for own in self.transition_expr if new.keys() >= set(own.names))
        if not all(map(math.isfinite, new.values())) or not all(
            0 <= rate < math.inf for rate in known
        ):
            return False
        self.parameter_values = new
        return True

    def randomInstantiation(
        self,
        parameters: Sequence[str] | None = None,
        min_val: float | None = None,
        max_val: float | None = None,
        sseed: int | None = None,
    ) -> None:
        """Draws values, by default for the parameters without one and in the range of the
        others."""
        names = (
            [name for name in self.parameter_str if name not in self.parameter_values]
            if parameters is None
            else parameters
        )
        known, rng = list(self.parameter_values.values()), generator(sseed)
        low, high = (min(known), max(known)) if len(known) > 1 else (0.01, 0.3)
        low, high = sorted(
            (low if min_val is None else min_val, high if max_val is None else max_val)
        )
        if not any(
            self.instantiate(names, rng.uniform(low, high, len(names)).tolist())
            for _ in range(MOST_DRAWS)
        ):
            raise InputError(
                f"no values from {low} to {high} were found that keep all rates from being negative"
            )

    def save(self, file_path: Path) -> None:
        """Writes the model in Jajapy's format, which has no synchronous transitions."""
        parts = (
            self.matrix,
            self.labelling,
            self.parameter_values,
            self.parameter_indexes,
            self.parameter_str,
        )
        files.write(
            file_path, "PCTMC", self.name, *parts, [str(own) for own in self.transition_expr]
        )

    def savePrism(self, file_path: Path) -> None:
        """Writes the model as PRISM source, with a constant for each parameter."""
        rates, labelling = self._formulas(), dict(enumerate(self.labelling))
        initial = [state for state, label in labelling.items() if label == INIT]
        state = self._added_init(self._values(initial[0]).sum())
        targets = [] if state is None else np.flatnonzero(self.matrix[state]).tolist()
        # A stay in `init` would delay every time bound.
        if len(targets) == 1:
            initial = targets
            del rates[state, targets[0]]  # type: ignore[arg-type]
        elif state is not None:
            haste = Expression(hasty_rate(np.delete(self._values(), state, 0)))
            rates.update({(state, to): haste.combined("*", rates[state, to]) for to in targets})
        labels, constants = identifiers(map(str, self.alphabet)), identifiers(self.parameter_str)
        text = source(
            rates, self.labelling, initial, self.parameter_values, constants, labels.__getitem__
        )
        _native.write_text(file_path, text)

    def _heading(self) -> list[str]:
        return [
            *super()._heading(),
            *(f"{name} = {round(value, 5)}" for name, value in self.parameter_values.items()),
            "",
        ]

    def _describe(self, state: int) -> list[str]:
        lines = [self._title(state)]
        if self.isInstantiated(state):
            lines.append(f"Expected waiting time: {round(self.expected_time(state), 5)}")
        for to in np.flatnonzero(self.matrix[state]).tolist():
            formula = self.transitionExpression(state, to)
            value = (
                f" (={round(self.transitionValue(state, to), 5)})"
                if formula.names and self.isInstantiated(state, to)
                else ""
            )
            lines.append(f"s{state} -> s{to} : lambda = {formula}{value}")
        return lines


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """For each name, a distinct one that PRISM allows beside the variable `s`."""
    taken: dict[str, str] = {}
    for name in names:
        own = re.sub(r"\W|^(?=\d)|^$", "_", name, flags=re.ASCII)
        while own in taken.values() or not _is_free(own):
            own += "_"
        taken[name] = own
    return taken


def _is_free(name: str) -> bool:
    try:
        return (
            bool(parse(f"ctmc const double {name}; module chain s : bool; endmodule"))
            and name != "deadlock"
        )
    except ModelError:
        return False


def source(
    rates: Rates,
    labelling: Sequence[Any],
    initial: list[int],
    values: Mapping[str, float],
    constants: Mapping[str, str],
    spell_label: Callable[[str], str],
) -> str:
    """PRISM source with one variable. `constants` has the name there of each parameter."""

    def any_of(states: Iterable[int]) -> str:
        return " | ".join(f"s={state}" for state in states)

    lines = ["ctmc", ""]
    lines += [
        f"const double {own}{f' = {values[name]!r}' if name in values else ''};"
        for name, own in constants.items()
    ]
    start = f" init {initial[0]}" if len(initial) == 1 else ""
    lines += ["", "module chain", f"  s : [0..{len(labelling) - 1}]{start};"]
    lines += [
        f"  [] s={i} -> {rate.in_prism(constants.__getitem__)} : (s'={j});"
        for (i, j), rate in rates.items()
    ]
    lines += ["endmodule", "" if start else f"init {any_of(initial)} endinit"]
    members: dict[str, list[int]] = {}
    for state, label in enumerate(labelling):
        members.setdefault(str(label), []).append(state)
    lines += [
        f'label "{spell_label(label)}" = {any_of(own)};'
        for label, own in members.items()
        if label != INIT
    ]
    return "\n".join(lines) + "\n"


def add_rate(rates: Rates, pair: tuple[int, int], rate: Expression) -> None:
    if not rate.is_zero:
        rates[pair] = rates[pair].combined("+", rate) if pair in rates else rate


def assembled(
    rates: Rates,
    labelling: Sequence[Any],
    parameters: Iterable[str],
    values: Mapping[str, float],
    name: str = "unknow_PCTMC",
    synchronous: Sequence[Any] = (),
) -> PCTMC:
    """The PCTMC with a formula for each pair of states that has a rate."""
    places = {
        own: place for place, own in enumerate(dict.fromkeys([Expression("0.0"), *rates.values()]))
    }
    matrix, names = np.zeros((len(labelling),) * 2, dtype=np.int64), list(dict.fromkeys(parameters))
    indexes: dict[str, list[list[int]]] = {}
    for pair, rate in rates.items():
        matrix[pair] = places[rate]
        for own in rate.names:
            indexes.setdefault(own, []).append(list(pair))
    return PCTMC(
        matrix,
        labelling,
        list(places),
        values,
        [indexes.get(own, []) for own in names],
        names,
        name,
        synchronous,
    )


def createPCTMC(
    transitions: Sequence[Sequence[Any]],
    labelling: Sequence[Any],
    parameters: Sequence[str],
    initial_state: Any,
    parameter_instantiation: Mapping[str, float] | None = None,
    synchronous_transitions: Sequence[Any] = (),
    name: str = "unknown_PCTMC",
) -> PCTMC:
    """A PCTMC of `(from, to, rate)` triples, where a rate is a number or the text of a formula."""
    places, synchronous = renumbered(transitions, synchronous_transitions)
    labels, rates = with_init(labelling, len(places)), Rates()
    for origin, target, rate in transitions:
        add_rate(rates, (places[origin], places[target]), Expression(rate))
    for target, share in enumerate(distribution(initial_state, len(places))):
        add_rate(rates, (len(places), target), Expression(share))
    model, values = (
        assembled(rates, labels, parameters, {}, name, synchronous),
        parameter_instantiation or {},
    )
    if not model.instantiate(list(values), list(values.values())):
        raise ModelError("rates must be finite and not negative")
    return model


def loadPCTMC(file_path: Path) -> PCTMC:
    """Reads a PCTMC that `save` has written."""
    name, (matrix, labelling, values, indexes, parameters, expressions) = files.read_model(
        file_path, "PCTMC", 0, 6
    )
    return PCTMC(matrix, labelling, expressions, values, indexes, parameters, name)
