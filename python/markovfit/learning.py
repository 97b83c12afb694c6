"""Learning a model from traces."""

from __future__ import annotations

import operator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from markovfit import _native
from markovfit._progress import reporting
from markovfit.errors import InputError
from markovfit.model import Model, as_model
from markovfit.options import Constants, Learning, Path, Progress, check_outputs, checked, extra
from markovfit.report import Report
from markovfit.traces import Traces, TracesLike, as_native

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SizeTried(NamedTuple):
    """The best fit with one number of states."""

    states: int
    log_likelihood: float
    parameters: int
    bic: float
    hannan_quinn: float | None
    held_out: float | None


@dataclass(frozen=True)
class Result:
    """What learning and estimation both tell."""

    log_likelihood: float
    """Of all traces, under the model returned."""
    history: list[float] = field(repr=False)
    """The log-likelihood before each update."""
    stopped: str
    """`"converged"`, `"iterations"`, `"time"` or `"interrupted"`."""
    engine: str = field(repr=False)
    """The engine that did the work."""
    _native: _native.Fit | _native.Estimate | None = field(repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": None}

    @property
    def iterations(self) -> int:
        """The number of updates."""
        return len(self.history)

    def report(self, title: str = "A fitted model") -> Report:
        """The page that `--report` writes, with its pictures."""
        if self._native is None:
            raise InputError("a report needs the traces, which a pickle does not keep")
        return Report(*self._native.report(title))

    def plot(self, ax: Any = None) -> Any:
        """Shows the log-likelihood by update in Matplotlib's axes, and gives those."""
        ax = ax or extra("matplotlib.pyplot", "plot").gca()
        ax.plot([*self.history, self.log_likelihood])
        ax.set(xlabel="updates", ylabel="log-likelihood")
        return ax


@dataclass(frozen=True)
class Fit(Result):
    """A learned model, and how it came about."""

    model: Model
    seconds: float = field(repr=False, compare=False)
    starts: int = field(repr=False)
    """The starts that were tried."""
    sizes: list[SizeTried] = field(repr=False)
    """The sizes that were tried, if there were several."""
    held_out: float | None = field(repr=False)
    """The log-likelihood of the test traces, if there are any."""

    @staticmethod
    def _wrap(native: _native.Fit) -> Fit:
        fields = native.fields()
        fields.update(
            model=Model._wrap(fields["model"]), sizes=[SizeTried(*own) for own in fields["sizes"]]
        )
        return Fit(_native=native, **fields)

    @property
    def states(self) -> int:
        """The model's number of states."""
        return self.model.states


def _sizes(states: Any) -> tuple[int, int]:
    try:
        if isinstance(states, range) and states.step == 1:
            return states[0], states[-1]
        if isinstance(states, str):
            first, _, last = states.partition("..")
            return int(first), int(last or first)
        first, last = states if isinstance(states, tuple | list) else (states, states)
        return operator.index(first), operator.index(last)
    except (TypeError, ValueError, IndexError):
        raise InputError(
            f"states must be a number, a range or its two ends, not {states!r}"
        ) from None


def learn(
    traces: TracesLike,
    start: Model | Path | None = None,
    *,
    kind: str | None = None,
    states: int | range | tuple[int, int] | str | None = None,
    init: str | None = None,
    covariance: str | None = None,
    end_event: bool = False,
    restarts: int | None = None,
    alpha: float | None = None,
    test: TracesLike = None,
    holdout: float | None = None,
    constants: Constants | None = None,
    seed: int = 0,
    progress: Progress = None,
    checkpoint: Path | None = None,
    output: Path | None = None,
    format: str | None = None,
    results: Path | None = None,
    report: Path | None = None,
    **options: Unpack[Learning],
) -> Fit:
    """Fits a model to traces, as `markovfit learn` does. The keywords mirror its options.

    Args:
        traces: A path, a list of sequences, an array, a pandas or Polars frame, or a `Traces`.
        start: The model to start from, or its file. Its zeros stay zero.
        kind: Without a start, `"mc"`, `"hmm"`, `"gaussian"`, `"poisson"`, `"mdp"` or `"ctmc"`.
        states: A number, or sizes of which the best by BIC is kept: `range(2, 9)`, `(2, 8)` or
            `"2..8"`. By default the size is searched for.
        init: What to take from the start: `"keep"`, `"random"`, `"shuffled"` or `"structure"`.
        covariance: Of a Gaussian without a start, `"diagonal"` or `"full"`.
        end_event: Whether the model also learns when traces stop.
        restarts: The number of starts.
        alpha: The level of Alergia's tests.
        test: Traces to score the model on, which take no part in learning.
        holdout: The share of the traces to set aside as the test instead.
        constants: For a PRISM start.
        progress: Whether to show a line of progress; by default in terminals and notebooks. A
            function is called with the number and log-likelihood of each update.
        checkpoint: A file to keep the work so far in. The same call resumes from it.
        output: Where to write the model, in `format` or that of the extension.
        results: Where to write a table of the updates.
        report: Where to write a page about the fit.
        **options: `method`, `iterations`, `epsilon`, `time`, `fix`, `tie`, `pseudocount`, `engine`,
            `threads`, and those for reading tables, such as `observe` and `time_unit`.

    Raises:
        KeyboardInterrupt: On Ctrl-C. Its attribute `fit` has the fit so far, if the pass that was
            under way ended at once.
    """
    if start is not None and not (kind is None and states is None and covariance is None):
        raise InputError("a start has its own kind, states and covariance")
    if test is not None and holdout is not None:
        raise InputError("give either test or holdout")
    if (
        isinstance(traces, np.ndarray)
        and traces.dtype.kind != "f"
        and traces.shape[1:] == (1,)
        and len(traces) > 1
    ):
        raise InputError(
            "the array is traces by steps, so each has one step; for one trace, give array.T"
        )
    check_outputs([output, results, report, checkpoint], [traces, test, start])
    own = checked(options, Learning)
    own.update(kind=kind, init=init, covariance=covariance, end_event=end_event, restarts=restarts)
    own.update(
        states=None if states is None else _sizes(states),
        alpha=alpha,
        holdout=holdout,
        seed=seed,
        checkpoint=checkpoint,
    )
    model = None if start is None else as_model(start, constants, own.get("time_unit"))
    given, held = (
        as_native(traces, model, own),
        None if test is None else as_native(test, model, own),
    )
    try:
        with reporting(progress) as show:
            native = _native.learn(given, model._native if model else None, held, own, show)
    except BaseException as error:
        if isinstance(reached := getattr(error, "fit", None), _native.Fit):
            vars(error)["fit"] = Fit._wrap(reached)
        raise
    fit = Fit._wrap(native)
    if output is not None:
        fit.model.save(output, format)
    if results is not None:
        native.save_results(results)
    if report is not None:
        fit.report().save(report)
    return fit


class System(Protocol):
    """A system under learning."""

    def reset(self) -> object:
        """Begins a new run, and gives its first label."""

    def step(self, action: str) -> object:
        """Takes an action, and gives the label that follows."""


def learn_actively(
    system: System,
    traces: TracesLike,
    start: Model | Path,
    *,
    rounds: int,
    count: int,
    length: int,
    exploration: float = 0.1,
    seed: int = 0,
    progress: Progress = None,
    **options: Unpack[Learning],
) -> tuple[Fit, Traces]:
    """Learns an MDP from the traces, and then from more that it asks the system for.

    Each of the `rounds` adds `count` traces of `length` labels. They take the action that has been
    tried least, or with the probability `exploration` any. Gives the last fit and all the traces.
    """
    own, model = checked(options, Learning), as_model(start)
    own.update(rounds=rounds, count=count, length=length, exploration=exploration, seed=seed)
    with reporting(progress) as show:
        fit, all_traces = _native.learn_actively(
            system, as_native(traces, model, own), model._native, own, show
        )
    return Fit._wrap(fit), Traces._wrap(all_traces)
