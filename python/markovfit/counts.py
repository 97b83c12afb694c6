"""The two halves of an update, for traces that are kept in several places."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from markovfit import _native
from markovfit._progress import reporting
from markovfit.learning import Fit
from markovfit.model import Model, as_model
from markovfit.options import Computing, Floats, Learning, Path, Progress, checked
from markovfit.traces import TracesLike, as_native

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Counts:
    """What some traces say, in expectation, that one model did.

    Counts under the same model add up with `+` and `sum`, and they pickle.
    """

    def __init__(self, native: _native.Counts | bytes) -> None:
        self._native = _native.Counts(native) if isinstance(native, bytes) else native

    def __reduce__(self) -> tuple[Any, ...]:
        return Counts, self._native.__getnewargs__()

    def __add__(self, other: Counts) -> Counts:
        return (
            Counts(self._native.plus(other._native))
            if isinstance(other, Counts)
            else NotImplemented
        )

    def __radd__(self, other: int) -> Counts:
        return self if other == 0 else NotImplemented

    @property
    def log_likelihood(self) -> float:
        """Of the traces."""
        return self._native.log_likelihood

    @property
    def initial(self) -> Floats:
        """The traces that began in each state."""
        return self._native.initial()

    @property
    def transitions(self) -> Floats:
        """How often each transition was taken. An MDP has a row for each state and action in
        turn."""
        return self._native.transitions()

    @property
    def emissions(self) -> Floats:
        """For an HMM of labels, how often each state emitted each."""
        return self._native.emissions()


def expected_counts(
    model: Model,
    traces: TracesLike,
    *,
    resolution: float | None = None,
    **options: Unpack[Computing],
) -> Counts:
    """The E-step. For timed traces, `resolution` is the least `Traces.resolution` of all whose
    counts will be added."""
    own = {**checked(options, Computing), "resolution": resolution}
    return Counts(_native.Counts.of(model._native, as_native(traces, model, own), own))


def update(
    model: Model,
    counts: Counts,
    *,
    fix: str | Sequence[str] | None = None,
    tie: Sequence[Sequence[int]] | None = None,
    pseudocount: float = 0.0,
) -> Model:
    """The M-step: the model that the counts, taken under `model`, make likeliest."""
    own = checked({"fix": fix, "tie": tie, "pseudocount": pseudocount}, Learning)
    return Model._wrap(counts._native.update(model._native, own))


def learn_from_counts(
    gather: Callable[[Model], Counts],
    start: Model | Path,
    *,
    progress: Progress = None,
    **options: Unpack[Learning],
) -> Fit:
    """Runs the loop of `learn` on traces that only `gather` can reach.

    That is given each model in turn, and returns the sum of the `expected_counts` of all traces.
    """
    own, model = checked(options, Learning), as_model(start, time_unit=options.get("time_unit"))
    with reporting(progress) as show:
        return Fit._wrap(
            _native.learn_from_counts(
                lambda native: gather(Model._wrap(native))._native, model._native, own, show
            )
        )
