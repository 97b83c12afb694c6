"""Fits the parameters of a PCTMC, as those of a PRISM template."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Sequence
from typing import Any

from markovfit.errors import InputError
from markovfit.estimation import Estimate, estimate
from markovfit.jajapy.expressions import Expression
from markovfit.jajapy.labelled import INIT, encoded
from markovfit.jajapy.pctmc import PCTMC, assembled, identifiers, source
from markovfit.jajapy.sets import Set
from markovfit.model import parse


def fit_rates(
    start: PCTMC, traces: Set, free: Sequence[str], frees_numbers: bool, **options: Any
) -> tuple[PCTMC, Estimate]:
    """A copy of `start` with the `free` parameters estimated and, if asked, its plain rates too."""
    for unknown in set(free) - set(start.parameter_str):
        raise InputError(
            f"the model has no parameter {unknown!r}, only {', '.join(start.parameter_str)}"
        )
    for lacking in set(start.parameter_str) - set(free) - start.parameter_values.keys():
        raise InputError(f"the parameter {lacking!r} is not to be fitted, and has no value")
    for odd in (label for label in map(str, start.alphabet) if set(label) & set('"\r\n')):
        raise InputError(f"the label {odd!r} cannot be part of a parametric model")
    rates, values = start._formulas(), dict(start.parameter_values)
    numbers = {
        pair: f"_rate_{pair[0]}_{pair[1]}"
        for pair, rate in rates.items()
        if frees_numbers and not rate.names
    }
    values.update({name: float(rates[pair]) for pair, name in numbers.items()})
    rates.update({pair: Expression(name) for pair, name in numbers.items()})
    names = identifiers(dict.fromkeys(name for rate in rates.values() for name in rate.names))
    wanted = {own: name for name, own in names.items() if name in free or name in numbers.values()}
    fixed = {name: value for name, value in values.items() if name not in wanted.values()}
    initial = [state for state, label in enumerate(start.labelling) if label == INIT]
    template = parse(source(rates, start.labelling, initial, fixed, names, str))
    starts = {own: values[name] for own, name in wanted.items() if values.get(name)}
    result = estimate(
        template, encoded(traces, start._opening(traces.type)), start=starts, **options
    )

    unused = [name for name in free if name not in names]
    for group in [[wanted[own] for own in group] for group in result.unidentifiable] + (
        [unused] if unused else []
    ):
        warnings.warn(
            f"the traces do not determine {', '.join(group)}: other values fit as well",
            stacklevel=4,
        )
    values.update({wanted[own]: found.value for own, found in result.parameters.items()})
    model = copy.deepcopy(start)
    if numbers:
        rates.update({pair: Expression(values.pop(name)) for pair, name in numbers.items()})
        rebuilt = assembled(rates, start.labelling, start.parameter_str, values)
        model.matrix, model.transition_expr = rebuilt.matrix, rebuilt.transition_expr
    model.parameter_values = values
    return model, result
