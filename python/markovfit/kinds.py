"""A class for each kind of model.

Matrices may be anything that NumPy takes, or SciPy's sparse ones. Distributions that sum to within
1e-4 of 1 are rescaled. Labels are kept as text, so that the label `3` is `"3"`. Each class also
takes `stops`, each state's probability of ending the trace, and `state_names`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovfit import _native
from markovfit.errors import ModelError
from markovfit.model import Model
from markovfit.options import Floats

Names = Sequence[Any] | None


def _array(given: Any, name: str, *axes: int) -> Floats:
    try:
        array = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"the {name} are no array of numbers: {error}") from None
    if array.ndim not in axes or array.size == 0:
        raise ModelError(
            f"the {name} must have {axes[-1]} axes and not be empty, but "
            f"have the shape {array.shape}"
        )
    return array


def _matrix(given: Any, name: str) -> Any:
    if not hasattr(given, "tocsr"):
        return _array(given, name, 2)
    rows = given.tocsr()
    return (
        rows.shape[1],
        rows.indptr.tolist(),
        rows.indices.astype(np.uint32),
        rows.data.astype(np.float64),
    )


def _by_state(given: Any, name: str) -> Floats:
    array = _array(given, name, 1, 2)
    return array.reshape(len(array), -1)


def _names(given: Names, count: int = 0, prefix: str = "", first: int = 0) -> list[str]:
    return (
        [f"{prefix}{first + k}" for k in range(count)]
        if given is None
        else [str(name) for name in given]
    )


def _build(
    kind: str,
    initial: ArrayLike,
    transitions: Any,
    labels: list[str],
    stops: ArrayLike | None,
    state_names: Names,
    **parts: Any,
) -> _native.Model:
    parts["stops"] = None if stops is None else _array(stops, "stops", 1).tolist()
    parts["state_names"] = None if state_names is None else _names(state_names)
    start = _array(initial, "initial probabilities", 1).tolist()
    return _native.Model.build(kind, start, _matrix(transitions, "transitions"), labels, parts)


class LabelledModel(Model):
    """A model whose states each show one label."""

    def _set(
        self,
        initial: ArrayLike,
        transitions: Any,
        labelling: Names,
        labels: Names,
        *common: Any,
        **parts: Any,
    ) -> None:
        own = _names(labelling, np.size(initial))
        numbers = {
            name: number for number, name in enumerate(dict.fromkeys([*_names(labels), *own]))
        }
        self._native = _build(
            self.kind,
            initial,
            transitions,
            list(numbers),
            *common,
            labelling=[numbers[name] for name in own],
            **parts,
        )

    @property
    def labelling(self) -> list[str]:
        """Each state's label."""
        labels = self.labels
        return [labels[number] for number in self._part("labelling")]


class MarkovChain(LabelledModel):
    """A Markov chain. `labelling` has each state's label, by default its number; states may share
    one. `labels` may list further ones, which no state has."""

    kind = "mc"

    def __init__(
        self,
        initial: ArrayLike,
        transitions: Any,
        labelling: Names = None,
        *,
        labels: Names = None,
        stops: ArrayLike | None = None,
        state_names: Names = None,
    ) -> None:
        self._set(initial, transitions, labelling, labels, stops, state_names)


class Mdp(LabelledModel):
    """A Markov decision process. `transitions` is states by actions by states, all zero where a
    state does not offer an action. `actions` are their names, by default their numbers."""

    kind = "mdp"

    def __init__(
        self,
        initial: ArrayLike,
        transitions: ArrayLike,
        labelling: Names = None,
        actions: Names = None,
        *,
        labels: Names = None,
        stops: ArrayLike | None = None,
        state_names: Names = None,
    ) -> None:
        array = _array(transitions, "transitions", 3)
        rows = array.reshape(-1, array.shape[2])
        self._set(
            initial,
            rows,
            labelling,
            labels,
            stops,
            state_names,
            actions=_names(actions, array.shape[1]),
        )

    @property
    def actions(self) -> list[str]:
        """The names of the actions."""
        return list(self._part("actions"))

    @property
    def transitions(self) -> Floats:
        """States by actions by states."""
        return self._part("transitions").reshape(self.states, -1, self.states)


class Ctmc(LabelledModel):
    """A continuous-time Markov chain. `rates` is states by states. Its diagonal holds the rates of
    jumps that keep the state or, as in a generator, minus the sums of the other rates."""

    kind = "ctmc"

    def __init__(
        self,
        initial: ArrayLike,
        rates: Any,
        labelling: Names = None,
        *,
        labels: Names = None,
        time_unit: str | None = None,
        stops: ArrayLike | None = None,
        state_names: Names = None,
    ) -> None:
        if not hasattr(rates, "tocsr"):
            rates = _array(rates, "rates", 2)
            if (
                rates.shape[0] == rates.shape[1]
                and (abs(rates.sum(1)) <= -1e-4 * rates.diagonal()).all()
            ):
                rates = rates - np.diag(rates.diagonal())
        self._set(initial, rates, labelling, labels, stops, state_names, time_unit=time_unit)

    @property
    def rates(self) -> Floats:
        """The same as `transitions`."""
        return self.transitions


class Hmm(Model):
    """A hidden Markov model of labels. `emissions` is states by labels, and `labels` are their
    names, by default their numbers."""

    kind = "hmm"

    def __init__(
        self,
        initial: ArrayLike,
        transitions: Any,
        emissions: Any,
        labels: Names = None,
        *,
        stops: ArrayLike | None = None,
        state_names: Names = None,
    ) -> None:
        matrix = _matrix(emissions, "emissions")
        count = matrix[0] if isinstance(matrix, tuple) else matrix.shape[1]
        self._native = _build(
            self.kind,
            initial,
            transitions,
            _names(labels, count),
            stops,
            state_names,
            emissions=matrix,
        )


class NumericModel(Model):
    """A hidden Markov model whose states show vectors of numbers."""

    def _set(
        self,
        initial: ArrayLike,
        transitions: Any,
        means: Floats,
        dimensions: Names,
        *common: Any,
        **parts: Any,
    ) -> None:
        labels = _names(dimensions, means.shape[1], "x", 1)
        self._native = _build(
            self.kind, initial, transitions, labels, *common, means=means, **parts
        )

    @property
    def means(self) -> Floats:
        """States by dimensions."""
        return self._part("means")


class GaussianHmm(NumericModel):
    """A hidden Markov model of measurements. `means` and `variances` are states by dimensions. For
    correlated ones, give `covariances`, states by dimensions by dimensions. `dimensions` are the
    names of the columns that a table has them in."""

    kind = "gaussian"

    def __init__(
        self,
        initial: ArrayLike,
        transitions: Any,
        means: ArrayLike,
        variances: ArrayLike | None = None,
        *,
        covariances: ArrayLike | None = None,
        dimensions: Names = None,
        stops: ArrayLike | None = None,
        state_names: Names = None,
    ) -> None:
        if (
            covariances is None
            and variances is not None
            and _array(variances, "variances", 3, 1, 2).ndim == 3
        ):
            variances, covariances = None, variances
        parts = {}
        if variances is not None:
            parts["variances"] = _by_state(variances, "variances")
        if covariances is not None:
            full = _array(covariances, "covariances", 3)
            parts["covariances"] = full.reshape(len(full), -1)
        self._set(
            initial, transitions, _by_state(means, "means"), dimensions, stops, state_names, **parts
        )

    @property
    def variances(self) -> Floats:
        """States by dimensions."""
        own = self._part("variances")
        return self.covariances.diagonal(0, 1, 2) if own is None else own

    @property
    def covariances(self) -> Floats:
        """States by dimensions by dimensions."""
        own, size = self._part("covariances"), self.means.shape[1]
        return (
            self.variances[:, :, None] * np.eye(size)
            if own is None
            else own.reshape(-1, size, size)
        )


class PoissonHmm(NumericModel):
    """A hidden Markov model of counts. `means` is states by dimensions."""

    kind = "poisson"

    def __init__(
        self,
        initial: ArrayLike,
        transitions: Any,
        means: ArrayLike,
        *,
        dimensions: Names = None,
        stops: ArrayLike | None = None,
        state_names: Names = None,
    ) -> None:
        self._set(initial, transitions, _by_state(means, "means"), dimensions, stops, state_names)
