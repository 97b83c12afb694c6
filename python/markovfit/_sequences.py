"""Lists and arrays as the lengths of traces and the observations of all their rows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from markovfit.errors import InputError
from markovfit.options import Floats

NUMERIC_KINDS = ("gaussian", "poisson")
SEQUENCES = (list, tuple, np.ndarray)
# Traces with fewer numbers are joined first, which is faster than handing each over.
SMALLEST_PART = 256

# The lengths, and the labels or else the numbers.
Rows = tuple[Sequence[int], Iterable[object] | None, list[Floats] | None]


def rows_of(data: Any, kind: str | None, labels: Sequence[str] | None) -> Rows:
    """`labels` are those of the model, or the names of its dimensions, if there is a model."""
    if not isinstance(data, SEQUENCES):
        if isinstance(data, Mapping | set | bytes) or not isinstance(data, Iterable):
            raise TypeError(f"traces cannot be a {type(data).__name__}")
        data = np.asarray(data) if hasattr(data, "__array__") else list(data)
    if len(data) == 0:
        raise InputError("there are no traces")
    if isinstance(data, np.ndarray):
        if data.dtype.kind in "iuf" and not hasattr(data, "mask"):
            return _of_array(data, kind, labels)
        data = data.tolist()
    first = data[0]
    if not isinstance(first, SEQUENCES) and (
        isinstance(first, str) or not hasattr(first, "__len__")
    ):
        data = _of_texts(data, labels) if isinstance(first, str) else [data]
    try:
        lengths = list(map(len, data))
    except TypeError:
        raise InputError("each trace must be a sequence") from None
    if kind in NUMERIC_KINDS or (kind is None and _holds_numbers(data[0])):
        return lengths, None, numbers(data)
    if type(first) is np.ndarray and all(
        type(own) is np.ndarray and own.dtype.kind == "i" and own.ndim == 1 for own in data
    ):
        return lengths, np.concatenate(data, dtype=np.int64), None
    if len(data) > 1 and str in map(type, data) and not all(isinstance(own, str) for own in data):
        raise InputError("some traces are sequences and others are texts")
    return lengths, chain.from_iterable(data), None


def _holds_numbers(trace: Any) -> bool:
    return any(
        isinstance(step, (float, np.floating, *SEQUENCES)) and np.any(step == step)
        for step in list(trace[:2])
    )


def numbers(traces: Iterable[Any]) -> list[Floats]:
    """The rows of all traces, each of which is steps or steps by dimensions, in some parts."""
    try:
        arrays = [np.asarray(trace, dtype=np.float64) for trace in traces if len(trace)]
        parts = [array[:, None] if array.ndim == 1 else array for array in arrays]
        is_few = 0 < len(parts) * SMALLEST_PART <= sum(part.size for part in parts)
        if len(parts) != 1 and not (is_few and len({part.shape[1:] for part in parts}) == 1):
            parts = [np.concatenate(parts or [np.empty((0, 1))])]
    except (TypeError, ValueError) as error:
        raise InputError(f"each step must be equally many numbers: {error}") from None
    if parts[0].ndim != 2:
        raise InputError("a trace of numbers must be steps by dimensions")
    return parts


def _of_texts(texts: Sequence[Any], labels: Sequence[str] | None) -> Sequence[Any]:
    """Texts are the labels of one trace, or traces of characters."""
    distinct = {text for text in texts if isinstance(text, str)}
    if all(len(text) == 1 for text in distinct) or (labels and not distinct.isdisjoint(labels)):
        return [texts]
    if labels and set("".join(distinct)) <= set(labels):
        return texts
    raise InputError(
        "a list of texts could be one trace of labels or several traces of characters; "
        "give [labels] or [list(text) for text in texts]"
    )


def _of_array(array: np.ndarray, kind: str | None, labels: Sequence[str] | None) -> Rows:
    is_float = array.dtype.kind == "f"
    if array.ndim == 1:
        array = array[None, :, None] if is_float else array[None]
    if kind not in NUMERIC_KINDS and (kind or not is_float):
        if array.shape[2:] not in ((), (1,)):
            raise InputError("an array of labels must be traces by steps")
        flat = array.reshape(-1)
        return (
            [array.shape[1]] * len(array),
            flat.tolist() if is_float else flat.astype(np.int64, copy=False),
            None,
        )
    if array.ndim == 2:
        columns, size = array.shape[1], len(labels) if labels else None
        if (is_float and columns == (size or 1)) or (size and size > 1 and columns == size):
            array = array[None]
        elif is_float and size is None and len(array) > 1:
            raise InputError(
                "an array with two axes could be traces by steps or steps by dimensions; "
                "give array[:, :, None] for the first, or array[None] for the second"
            )
        else:
            array = array[:, :, None]
    if array.ndim != 3 or 0 in array.shape:
        raise InputError("an array of numbers must be traces by steps by dimensions")
    values = array.reshape(-1, array.shape[2]).astype(np.float64, copy=False)
    return [array.shape[1]] * len(array), None, [values]
