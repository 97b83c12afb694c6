"""Traces, and the ways to give them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from markovfit import _frames, _sequences
from markovfit._native import Traces as NativeTraces
from markovfit.errors import InputError
from markovfit.options import Floats, Path, Reading, checked

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from markovfit.model import Model

TracesLike = Any
"""A `Traces`, a path, a list of sequences, an integer array (traces by steps), a float array
(traces by steps by dimensions), or a pandas or Polars frame. A flat list or array is one trace."""


class Traces:
    """Traces that have been read, to use many times. Indexing gives a trace's observations.

    Args:
        sequences: The observations of each trace: labels, with `None` for a missing one, or numbers
            or vectors of them, with NaN.
        lengths: If given, `sequences` and the other columns hold the rows of all traces in turn, as
            in hmmlearn, and these are the traces' lengths.
        times: For each trace, the moment of each row.
        actions: For each trace, the action taken after each row. The last may be left out.
        states: For each trace, the hidden state of each row, or `None` where it is not known.
        counts: How often each trace occurs.
        kind: The kind of model that they are for, which tells counts from labels.
        sampling: What timed rows are: `"jumps"`, `"changes"` or `"snapshots"`.
        time_unit: The unit of the times.
    """

    _native: NativeTraces

    def __init__(
        self,
        sequences: Any,
        *,
        lengths: Sequence[int] | None = None,
        times: Any = None,
        actions: Any = None,
        states: Any = None,
        counts: ArrayLike | None = None,
        kind: str | None = None,
        sampling: str | None = None,
        time_unit: str | None = None,
    ) -> None:
        more: dict[str, Any] = {"sampling": sampling, "time_unit": time_unit}
        if lengths is not None:
            sequences = (
                np.asarray(sequences)[None] if hasattr(sequences, "__array__") else [sequences]
            )
            times, actions, states = (
                None if own is None else [own] for own in (times, actions, states)
            )
        own_lengths, labels, values = _sequences.rows_of(sequences, kind, None)
        if times is not None:
            parts = _sequences.numbers(_alongside(times, own_lengths, "times"))
            more["times"] = np.concatenate(parts).reshape(-1)
        if actions is not None:
            whole = [
                [*own, None] if len(own) + 1 == size else own
                for own, size in zip(actions, own_lengths, strict=False)
            ]
            more["actions"] = chain.from_iterable(_alongside(whole, own_lengths, "actions"))
        if states is not None:
            more["states"] = chain.from_iterable(_alongside(states, own_lengths, "states"))
        if counts is not None:
            more["counts"] = [
                int(own) if own == int(own) else own for own in np.asarray(counts).tolist()
            ]
        if lengths is not None and (sum(lengths) != own_lengths[0] or min(lengths) < 0):
            raise InputError(f"the lengths must add up to the {own_lengths[0]} rows")
        self._native = NativeTraces.from_rows(
            own_lengths if lengths is None else list(lengths), labels, values, more
        )

    @classmethod
    def _wrap(cls, native: NativeTraces) -> Traces:
        traces = cls.__new__(cls)
        traces._native = native
        return traces

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, self._native.__getnewargs__()

    @cached_property
    def _columns(self) -> dict[str, Any]:
        columns, repeats = self._native.columns(), self._native.repeats()
        entries = np.arange(len(self._native)) if repeats is None else repeats
        for name in ("labels", "actions", "states"):
            if columns[name] is not None:
                columns[name] = _decoded(*columns[name])
        observed = columns["values"] if columns["labels"] is None else columns["labels"]
        for column in (observed, columns["times"]):
            if column is not None:
                column.flags.writeable = False
        firsts, ends = columns["bounds"][entries], columns["bounds"][entries + 1]
        return {**columns, "observed": observed, "entries": entries, "firsts": firsts, "ends": ends}

    def _split(self, name: str) -> list[Any] | None:
        column, firsts, ends = (self._columns[key] for key in (name, "firsts", "ends"))
        if column is None:
            return None
        rows = column.tolist() if column.dtype == object else column
        return [rows[first:end] for first, end in zip(firsts.tolist(), ends.tolist(), strict=True)]

    def _texts(self, name: str = "labels") -> list[list[str]]:
        """The labels or actions of each trace, as text even where they are whole numbers."""
        columns = self._native.columns()
        codes, names = columns[name]
        rows, bounds = (
            np.array([*names, None], dtype=object)[codes].tolist(),
            columns["bounds"].tolist(),
        )
        return [rows[first:end] for first, end in pairwise(bounds)]

    def __len__(self) -> int:
        return len(self._columns["entries"])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._split("observed") or ())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[own] for own in range(len(self))[index]]
        rows = self._columns["observed"][
            self._columns["firsts"][index] : self._columns["ends"][index]
        ]
        return rows.tolist() if rows.dtype == object else rows

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self), dtype=dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Traces) and self.__reduce__() == other.__reduce__()

    def __repr__(self) -> str:
        return f"<Traces: {len(self)} with {self.observations} observations>"

    @property
    def observations(self) -> int:
        """The number of rows in all traces."""
        return int(self._native.observations)

    @property
    def times(self) -> list[Floats] | None:
        """For each trace, the moment of each row. Dates count from the trace's first."""
        return self._split("times")

    @property
    def actions(self) -> list[Any] | None:
        """For each trace, the action taken after each row."""
        return self._split("actions")

    @property
    def resolution(self) -> float | None:
        """The shortest time between two rows that is not zero."""
        return self._native.resolution

    @property
    def columns(self) -> list[tuple[str, str]]:
        """For traces from a table, each role with the column that was taken for it."""
        return self._native.columns_taken

    def to_dict(self) -> dict[str, np.ndarray]:
        """The columns of a table with a row for each observation, as pandas and Polars take
        them."""
        own = self._columns
        lengths = own["ends"] - own["firsts"]
        rows = np.arange(lengths.sum()) + np.repeat(own["ends"] - lengths.cumsum(), lengths)
        is_named = len(set(own["names"])) == len(self)
        table = {"trace": np.repeat(own["names"] if is_named else np.arange(len(self)), lengths)}
        for name in ("time", "action", "label", "state"):
            if own[name + "s"] is not None:
                table[name] = own[name + "s"][rows]
        if own["values"] is not None:
            table.update(zip(own["dimensions"], own["values"][rows].T, strict=True))
        if own["censored"].any():
            table["end"] = np.isin(rows, own["bounds"][1:][own["censored"]] - 1)
        return table

    def save(self, path: Path, format: str | None = None) -> None:
        """Writes the traces as `"plain"`, `"csv"` or `"jajapy"`; by default a table if they need
        one."""
        self._native.save(path, {"format": format})


def _restore(pickled: bytes) -> Traces:
    return Traces._wrap(NativeTraces(pickled))


def _alongside(column: Any, lengths: Sequence[int], name: str) -> Iterable[Any]:
    if list(map(len, column)) != list(lengths):
        raise InputError(f"each trace needs as many {name} as it has observations")
    return column


def _decoded(codes: np.ndarray, names: list[str]) -> np.ndarray:
    """Each row's name: whole numbers if all names are such, and `None` where one is missing."""
    is_whole = all(
        len(name) < 19 and name.isascii() and name.isdigit() and str(int(name)) == name
        for name in names
    )
    if is_whole and codes.min() >= 0:
        return np.array(names, dtype=np.int64)[codes]
    return np.array([*map(int if is_whole else str, names), None], dtype=object)[codes]


def as_native(source: TracesLike, model: Model | None, options: Mapping[str, Any]) -> NativeTraces:
    """The traces for this model or, without one, for the kind in the options."""
    kind = options.get("kind") if model is None else model.kind
    if not isinstance(source, _sequences.SEQUENCES):
        own = None if model is None else model._native
        if isinstance(source, Traces):
            return (
                source._native
                if kind is None or kind in _sequences.NUMERIC_KINDS
                else source._native.labelled()
            )
        if isinstance(source, str | os.PathLike):
            return NativeTraces.read(source, own, options)
        if _frames.library_of(source):
            return _frames.read(source, own, options)
    labels = None if model is None else model._known_labels
    return NativeTraces.from_rows(*_sequences.rows_of(source, kind, labels), None)


def read_traces(
    source: TracesLike,
    model: Model | None = None,
    *,
    kind: str | None = None,
    **options: Unpack[Reading],
) -> Traces:
    """Reads traces from a file, a frame or whatever else `learn` takes.

    The `model` that they are for, or else the `kind`, says whether numbers are labels, and which
    columns are observed.
    """
    return Traces._wrap(as_native(source, model, {**checked(options, Reading), "kind": kind}))
