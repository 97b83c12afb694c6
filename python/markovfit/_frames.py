"""The columns of pandas and Polars frames, as whole arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from markovfit import _native

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def library_of(value: object) -> str | None:
    """`pandas` or `polars`, if the value is a frame of theirs."""
    for kind in type(value).__mro__:
        library = kind.__module__.partition(".")[0]
        if kind.__name__ in ("DataFrame", "LazyFrame") and library in ("pandas", "polars"):
            return library
    return None


def read(frame: Any, model: _native.Model | None, options: Mapping[str, Any]) -> _native.Traces:
    is_pandas = library_of(frame) == "pandas"
    if not is_pandas:
        frame = frame.lazy().collect()
    elif levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)

    def fetch(place: int) -> object:
        return _of_pandas(frame.iloc[:, place]) if is_pandas else _of_polars(frame.to_series(place))

    return _native.Traces.from_frame(
        [str(name) for name in frame.columns], len(frame), fetch, model, options
    )


def _plain(values: np.ndarray) -> object:
    """Numbers as they are, and dates or durations as ticks and their rate."""
    if values.dtype.kind not in "mM":
        return values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
    unit = np.datetime_data(values.dtype)[0]
    if unit not in TICKS_PER_SECOND:
        return _plain(values.astype(f"{values.dtype.kind}8[s]"))
    return values.view(np.int64), TICKS_PER_SECOND[unit]


def _of_pandas(column: Any) -> object:
    kind = column.dtype.kind
    if kind == "M" and column.dt.tz is not None:
        column = column.dt.tz_convert(None)
    if kind == "f":
        return column.to_numpy(np.float64, na_value=np.nan)
    if (kind in "mM" or (kind == "i" and not column.hasnans)) and column.to_numpy().dtype != object:
        return _plain(column.to_numpy())
    codes, distinct = column.factorize()
    return codes.astype(np.int64, copy=False), distinct.tolist()


def _of_polars(column: Any) -> object:
    import polars

    kind = column.dtype
    is_whole = kind.is_signed_integer() and not column.has_nulls()
    if kind.is_float() or is_whole or (kind.is_temporal() and kind != polars.Time):
        return _plain(column.to_numpy())
    texts = column.cast(polars.String)
    distinct = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(polars.Enum(distinct)).to_physical().cast(polars.Int64).fill_null(-1)
    return codes.to_numpy(), distinct.to_list()
