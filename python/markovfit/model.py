"""What models of every kind can do."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from markovfit import _storm
from markovfit._native import Model as NativeModel
from markovfit._sequences import NUMERIC_KINDS
from markovfit.errors import Error
from markovfit.inference import Answer, Comparison, Observed, Prediction
from markovfit.options import (
    Computing,
    Constants,
    Floats,
    Path,
    Reading,
    checked,
    constant_pairs,
    extra,
    names,
)
from markovfit.report import Picture
from markovfit.traces import Traces, TracesLike, as_native

if TYPE_CHECKING:
    from typing_extensions import Unpack

Integers = NDArray[np.int64]
# A notebook draws a PRISM model only if it has at most this many states to list.
MOST_DRAWN_STATES = 100_000


class Model:
    """A Markov model. It never changes, and its arrays are read-only.

    Make one with `load`, `learn` or the class of its kind. The states of a PRISM model are listed
    only when something needs them.
    """

    kind: ClassVar[str]
    """`"mc"`, `"hmm"`, `"gaussian"`, `"poisson"`, `"mdp"` or `"ctmc"`."""
    _classes: ClassVar[dict[str, type[Model]]] = {}
    _native: NativeModel

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Model._classes.setdefault(cls.kind, cls)

    @staticmethod
    def _wrap(native: NativeModel) -> Model:
        model = object.__new__(Model._classes[native.kind])
        model._native = native
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._native.__getnewargs__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._native.equals(other._native)

    def __hash__(self) -> int:
        return hash(self.kind)

    def __repr__(self) -> str:
        program = self._native.program
        about = f"of {program}" if program else f"with {self.states} states"
        return f"<{type(self).__name__} {about}>"

    def _repr_svg_(self) -> str | None:
        try:
            is_small = not self._native.program or self.info()["states"] <= MOST_DRAWN_STATES
            return self.draw().svg if is_small else None
        except (Error, TypeError):
            return None

    @cached_property
    def _parts(self) -> dict[str, Any]:
        return {}

    def _part(self, name: str) -> Any:
        if name not in self._parts:
            self._parts[name] = part = self._native.part(name)
            if isinstance(part, np.ndarray):
                part.flags.writeable = False
        return self._parts[name]

    @cached_property
    def _known_labels(self) -> list[str] | None:
        return None if self._native.program else self.labels

    @property
    def states(self) -> int:
        """The number of states."""
        return self._part("states")

    @property
    def labels(self) -> list[str]:
        """The names of the labels or, where states show numbers, of their dimensions."""
        return list(self._part("labels"))

    @property
    def state_names(self) -> list[str] | None:
        """The names of the states, unless they are just numbered."""
        return self._native.part("state_names")

    @property
    def initial(self) -> Floats:
        """The probability of starting in each state."""
        return self._part("initial")

    @property
    def transitions(self) -> Floats:
        """States by states: the probabilities of the steps, or a CTMC's rates."""
        return self._part("transitions")

    @property
    def entries(self) -> tuple[Integers, Integers, Floats]:
        """The rows, columns and values of the transitions that are not zero, for a large model."""
        return self._native.part("entries")

    @property
    def emissions(self) -> Floats:
        """States by labels: the probability of each label, which is 0 or 1 for labelled states."""
        if self.kind in NUMERIC_KINDS:
            raise AttributeError("its states show numbers; see `means`")
        return self._part("emissions")

    @property
    def stops(self) -> Floats | None:
        """Each state's probability of ending the trace, if the end is an event."""
        return self._part("stops")

    @property
    def time_unit(self) -> str | None:
        """The unit of a CTMC's rates, and of the bounds in its properties, if it is known."""
        return self._native.time_unit

    def in_time_unit(self, unit: str | None) -> Model:
        """A CTMC with its rates converted to this unit. One that knows no unit is taken to be in
        it."""
        return self if unit is None else Model._wrap(self._native.in_time_unit(unit))

    def info(self, *, engine: str | None = None) -> dict[str, Any]:
        """The kind and size, with the keys of `markovfit info`. It need not list a PRISM model."""
        return self._native.info({"engine": engine})

    def _infer(self, task: str, traces: TracesLike, options: Computing) -> Any:
        own, model = checked(options, Computing), self.in_time_unit(options.get("time_unit"))
        return model._native.infer(task, as_native(traces, model, own), own)

    def score(self, traces: TracesLike, **options: Unpack[Computing]) -> Floats:
        """Each trace's log-likelihood: minus infinity for one that the model cannot produce."""
        if not options:
            return self._native.score(as_native(traces, self, options), None)
        own, model = checked(options, Computing), self.in_time_unit(options.get("time_unit"))
        return model._native.score(as_native(traces, model, own), own)

    def decode(self, traces: TracesLike, **options: Unpack[Computing]) -> list[Integers]:
        """Each trace's likeliest states; none for one that the model cannot produce."""
        return self.viterbi(traces, **options)[0]

    def viterbi(
        self, traces: TracesLike, **options: Unpack[Computing]
    ) -> tuple[list[Integers], Floats]:
        """The paths that `decode` gives, and the log-probability of each together with its
        trace."""
        states, lengths, logs = self._infer("decode", traces, options)
        if lengths.count(lengths[0]) == len(lengths):
            return list(states.reshape(len(lengths), lengths[0])), logs
        return [states[a:b] for a, b in pairwise(accumulate(lengths, initial=0))], logs

    def smooth(self, traces: TracesLike, **options: Unpack[Computing]) -> list[Floats]:
        """For each trace, steps by states: the probability of the state, given the whole trace."""
        return self._infer("smooth", traces, options)

    def filter(self, traces: TracesLike, **options: Unpack[Computing]) -> list[Floats]:
        """For each trace, steps by states: the probability of the state, given the steps so far."""
        return self._infer("filter", traces, options)

    def predict(self, traces: TracesLike, **options: Unpack[Computing]) -> list[Any]:
        """A `Prediction` for each trace; for an MDP, a dict with one for each action."""
        found = self._infer("predict", traces, options)
        is_numeric, labels = self.kind in NUMERIC_KINDS, found[1]

        def prediction(states: Floats, shown: Floats, end: float, time: float | None) -> Prediction:
            by_label = None if is_numeric else dict(zip(labels, shown.tolist(), strict=True))
            return Prediction(states, by_label, shown if is_numeric else None, end, time)

        by_action = [{own[0]: prediction(*own[1:]) for own in trace} for trace in found[0]]
        return by_action if self.kind == "mdp" else [own[None] for own in by_action]

    def simulate(
        self,
        count: int = 1,
        length: int | None = None,
        *,
        until: float | None = None,
        every: float | None = None,
        sampling: str | None = None,
        exact_entry: str | None = None,
        observe: str | Sequence[str] | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Traces:
        """Draws `count` traces of `length` observations or, for a CTMC, up to the time `until`.

        `every` takes snapshots, and `observe` records a PRISM model's variables, formulas or
        labels.
        """
        options = {"count": count, "length": length, "until": until, "every": every, "seed": seed}
        more = {"sampling": sampling, "exact_entry": exact_entry, "observe": names(observe)}
        return Traces._wrap(self._native.simulate({**options, **more, "threads": threads}))

    def check(
        self, properties: Path | Sequence[Path], *, constants: Constants | None = None
    ) -> Answer:
        """The value of a PRISM property, or a list of values for a list or a file of several."""
        values = [
            own[1]
            for own in self._native.check(_texts(properties), constant_pairs(constants), None)
        ]
        return (
            values[0] if isinstance(properties, str | os.PathLike) and len(values) == 1 else values
        )

    def compare(
        self,
        properties: Path | Sequence[Path],
        traces: TracesLike,
        *,
        constants: Constants | None = None,
        **options: Unpack[Reading],
    ) -> list[Comparison]:
        """Each property's value, beside the share of the traces that bear it out."""
        model = self.in_time_unit(options.get("time_unit"))
        given = as_native(traces, model, checked(options, Reading))
        found = model._native.check(_texts(properties), constant_pairs(constants), given)
        return [Comparison(text, value, seen and Observed(*seen)) for text, value, seen in found]

    def save(self, path: Path, format: str | None = None) -> None:
        """Writes the model in a format of `markovfit convert`; by default that of the extension."""
        for remark in self._native.save(path, {"format": format}):
            warnings.warn(remark, stacklevel=2)

    def to_stormpy(self) -> Any:
        """The model as a sparse one of stormpy 2. An HMM becomes the chain of its states and
        labels."""
        return _storm.to_stormpy(self._native.space())

    def draw(self) -> Picture:
        """The model as a graph, reduced if it is large. A notebook shows this for the model
        itself."""
        return Picture(self._native.svg())

    def plot(self, ax: Any = None) -> Any:
        """Shows the transitions as an image in Matplotlib's axes, and gives those."""
        ax = ax or extra("matplotlib.pyplot", "plot").gca()
        ax.figure.colorbar(ax.imshow(self._part("transitions"), cmap="Blues", aspect="auto"), ax=ax)
        ax.set(
            xlabel="to state",
            ylabel="from state and action" if self.kind == "mdp" else "from state",
        )
        return ax


def _restore(pickled: bytes) -> Model:
    return Model._wrap(NativeModel(pickled))


def _texts(properties: Path | Sequence[Path]) -> list[str]:
    return [
        os.fspath(own)
        for own in ([properties] if isinstance(properties, str | os.PathLike) else properties)
    ]


def load(path: Path, constants: Constants | None = None) -> Model:
    """Reads a model in any format that the command reads. `constants` are those of a PRISM
    model."""
    return Model._wrap(NativeModel.load(path, constant_pairs(constants)))


def parse(text: str, constants: Constants | None = None) -> Model:
    """Reads a model from its text, such as PRISM source."""
    return Model._wrap(NativeModel.parse("the model", text, constant_pairs(constants)))


def from_stormpy(model: Any) -> Model:
    """A sparse DTMC, CTMC or MDP of stormpy 2. Choices without a label are `a0`, `a1` and so on."""
    return Model._wrap(NativeModel.from_space(_storm.space_of(model)))


def as_model(
    source: Model | Path, constants: Constants | None = None, time_unit: str | None = None
) -> Model:
    """A model, the one in a file, or one of stormpy."""
    if isinstance(source, str | os.PathLike):
        return load(source, constants).in_time_unit(time_unit)
    if not isinstance(source, Model):
        source = from_stormpy(source)
    if constants:
        source = Model._wrap(source._native.with_constants(constant_pairs(constants)))
    return source.in_time_unit(time_unit)
