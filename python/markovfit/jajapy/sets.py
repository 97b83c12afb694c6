"""Sets of traces."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from markovfit.errors import InputError
from markovfit.jajapy import files
from markovfit.options import Path

# The types of set. Actions and dwell times stand between the labels.
LABELS, ACTIONS, VECTORS, TIMED = 0, 1, 3, 4


def _key(trace: Any) -> tuple[Any, ...]:
    is_nested = len(trace) > 0 and isinstance(trace[0], list | np.ndarray)
    return tuple(map(tuple, trace)) if is_nested else tuple(trace)


def _guessed_type(sequences: Any) -> int:
    first = next((trace for trace in sequences if len(trace) > 1), sequences[0])
    if len(first) and isinstance(first[0], list | tuple | np.ndarray):
        return VECTORS
    return (
        TIMED
        if len(first) > 1 and isinstance(first[0], str) and isinstance(first[1], Real)
        else LABELS
    )


class Set:
    """Distinct traces, `sequences`, with how many `times` each occurs.

    The `type` is 0 for labels, 1 for labels with actions between them, 3 for vectors of numbers and
    4 for labels with dwell times between them. All but 1 are recognised. Without `times`, equal
    traces are merged.
    """

    def __init__(self, sequences: Any, times: Any = None, t: int | None = None) -> None:
        self.sequences: Any = []
        self.times: Any = []
        self.type = t
        if len(sequences) == 0:
            return
        self.type = _guessed_type(sequences) if t is None else t
        if times is None:
            self.setFromList(sequences)
        else:
            self.sequences = (
                sequences.copy()
                if isinstance(sequences, np.ndarray)
                else [list(trace) for trace in sequences]
            )
            self.times = np.array(times)

    def _counted(self) -> Iterable[tuple[Any, Any]]:
        return zip(self.sequences, self.times, strict=True)

    def _merge(self, counted: Iterable[tuple[Any, Any]]) -> None:
        merged: dict[tuple[Any, ...], list[Any]] = {}
        for trace, times in counted:
            merged.setdefault(_key(trace), [trace, 0])[1] += times
        self.sequences = [
            trace.tolist() if isinstance(trace, np.ndarray) else list(trace)
            for trace, _ in merged.values()
        ]
        self.times = np.array([times for _, times in merged.values()])

    def setFromList(self, l: Any) -> None:  # noqa: E741
        """Makes the set that of these traces."""
        self._merge((trace, 1) for trace in l)

    def addSet(self, s2: Set) -> None:
        """Adds the traces of a set of the same type."""
        if self.type != s2.type:
            raise TypeError(f"a set of type {s2.type} cannot be added to one of type {self.type}")
        self._merge(chain(self._counted(), s2._counted()))

    def isEqual(self, set2: Set) -> bool:
        """Whether the sets have the same traces equally often."""
        own, other = (
            {_key(trace): times for trace, times in both._counted()} for both in (self, set2)
        )
        return self.type == set2.type and own == other

    def to_list(self) -> list[Any]:
        """Each trace as often as it occurs."""
        return [list(trace) for trace, times in self._counted() for _ in range(int(times))]

    def sort(self) -> None:
        """Orders the traces."""
        self._merge(sorted(self._counted(), key=lambda own: _key(own[0])))

    def _distinct(self, places: slice) -> list[Any]:
        return list(dict.fromkeys(chain.from_iterable(trace[places] for trace in self.sequences)))

    def getAlphabet(self) -> list[Any]:
        """The labels, in the order of their appearance."""
        return (
            []
            if self.type == VECTORS
            else self._distinct(slice(None, None, 1 if self.type == LABELS else 2))
        )

    def getActionsObservations(self) -> list[Any]:
        """The actions and the labels or, for another type than 1, just the labels."""
        return (
            [self._distinct(slice(1, None, 2)), self.getAlphabet()]
            if self.type == ACTIONS
            else self.getAlphabet()
        )

    def save(self, file_path: Path) -> None:
        """Writes the set in Jajapy's format."""
        files.write(
            file_path,
            self.type,
            *chain.from_iterable((trace, int(times)) for trace, times in self._counted()),
        )


def loadSet(file_path: Path) -> Set:
    """Reads a set that `Set.save` has written."""
    lines = files.lines_of(file_path)
    items = [files.literal(file_path, *line) for line in lines]
    for place, item in enumerate(items):
        if not isinstance(item, list if place % 2 else int):
            raise InputError(
                f"{file_path}, line {lines[place][0]}: a "
                f"{'trace' if place % 2 else 'whole number'} was expected"
            )
    if len(items) % 2 == 0:
        raise InputError(f"{file_path}: the file ends before a trace's count")
    # Older sets only say whether they have actions.
    kind = None if items[0] is False else VECTORS if items[0] == 2 else int(items[0])
    return Set(items[1::2], items[2::2], kind)
