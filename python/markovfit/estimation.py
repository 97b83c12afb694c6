"""Estimating the undefined constants of a PRISM model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from markovfit import _native
from markovfit._progress import reporting
from markovfit.learning import Result
from markovfit.model import Model, as_model, parse
from markovfit.options import Computing, Constants, Path, Progress, check_outputs, checked
from markovfit.traces import TracesLike, as_native

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Parameter(NamedTuple):
    """An estimate. Where the traces do not determine it, the last two are `None`."""

    value: float
    standard_error: float | None
    interval: tuple[float, float] | None
    """With a confidence of 95%."""


@dataclass(frozen=True)
class Estimate(Result):
    """The maximum of the likelihood, and how well the traces pin it down."""

    parameters: dict[str, Parameter]
    unidentifiable: list[list[str]]
    """Groups of constants that the traces cannot tell apart."""
    combinations: dict[str, Parameter] = field(repr=False)
    """What the traces do determine of those groups."""
    on_boundary: list[str] = field(repr=False)
    """The constants whose best value lies at the edge of their range."""
    cut_off: float = field(repr=False)
    """The log-likelihood that cutting off improbable states may have lost."""
    source: str = field(repr=False)
    """The template with the constants filled in."""

    @property
    def model(self) -> Model:
        """The fitted model."""
        return parse(self.source)

    def save(self, path: Path) -> None:
        """Writes the template with the constants filled in."""
        _native.write_text(path, self.source)


def estimate(
    template: Model | Path,
    traces: TracesLike,
    *,
    constants: Constants | None = None,
    start: Mapping[str, float] | None = None,
    exact_entry: str | None = None,
    iterations: int | None = None,
    time: float | None = None,
    seed: int = 0,
    progress: Progress = None,
    output: Path | None = None,
    report: Path | None = None,
    **options: Unpack[Computing],
) -> Estimate:
    """Fits the undefined real constants of a PRISM model, as `markovfit estimate` does.

    Args:
        template: The PRISM model, or its file.
        traces: Whatever `learn` takes. Timed rows need `sampling`.
        constants: Values for those that are not to be estimated.
        start: Values to start from; by default they are scaled from the traces.
        exact_entry: With snapshots, a label whose entry is timed exactly.
        iterations: The most steps.
        time: Begin no step after this many seconds.
        output: Where to write the model with the constants filled in.
        report: Where to write a page about the fit.
        **options: `engine`, `threads`, and those for reading tables, such as `sampling`.
    """
    check_outputs([output, report], [template, traces])
    own, model = checked(options, Computing), as_model(template, constants)
    own.update(
        start=list((start or {}).items()),
        exact_entry=exact_entry,
        iterations=iterations,
        time=time,
        seed=seed,
    )
    with reporting(progress) as show:
        native = _native.estimate(model._native, as_native(traces, model, own), own, show)
    fields = native.fields()
    for key in ("parameters", "combinations"):
        fields[key] = {name: Parameter(*rest) for name, *rest in fields[key]}
    result = Estimate(_native=native, **fields)
    if output is not None:
        result.save(output)
    if report is not None:
        result.report().save(report)
    return result
