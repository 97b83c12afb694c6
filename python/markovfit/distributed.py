"""Learning on a Dask cluster, for traces that outgrow one machine."""

from __future__ import annotations

import os
import pickle
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from markovfit.counts import Counts, expected_counts, learn_from_counts
from markovfit.errors import FitError, InputError
from markovfit.learning import Fit
from markovfit.model import Model, as_model
from markovfit.options import Constants, Learning, Path, Progress, Reading, checked, extra
from markovfit.traces import Traces, read_traces

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The counts that one task adds up, so that no machine has to receive those of all partitions.
FAN_IN = 8


def _read(partition: Any, model: Model, reading: Reading, number: int) -> Traces:
    try:
        return read_traces(partition, model, **reading)
    except InputError as error:
        raise InputError(f"partition {number}: {error}") from None


def _survey(traces: Traces, model: Model) -> tuple[float | None, list[str]]:
    return traces.resolution, model._native.observed_in(traces._native)


def _count(model: bytes, traces: Traces, options: dict[str, Any], number: int) -> Counts:
    try:
        return expected_counts(pickle.loads(model), traces, **options)
    except InputError as error:
        raise InputError(f"partition {number}: {error}") from None


def _add(*parts: Counts) -> Counts:
    return sum(parts[1:], parts[0])


def learn(
    client: Any,
    partitions: Sequence[Any],
    start: Model | Path,
    *,
    constants: Constants | None = None,
    progress: Progress = None,
    **options: Unpack[Learning],
) -> Fit:
    """Fits a model to the traces of all partitions, as `markovfit.learn` would to them together.

    Each partition is read once and stays on its worker. An iteration sends the model out and adds
    the expected counts in a fixed order. If a worker dies, Dask reads its partitions again on
    another; it cannot do so for futures from `client.scatter`.

    Args:
        client: A `distributed.Client`.
        partitions: Each whatever `markovfit.learn` takes as traces, or a future of that, and each
            with whole traces. A path is read by its worker.
        start: The model to start from, or its file.
        **options: Those of `markovfit.learn` for a start. `threads` is for each task, and 1 by
            default, since Dask runs one on each core.
    """
    dask, own = extra("distributed", "distributed"), checked(options, Learning)
    model = as_model(start, constants, own.get("time_unit"))
    reading: Any = {name: value for name, value in own.items() if name in Reading.__annotations__}
    if isinstance(partitions, str | os.PathLike) or len(partitions) == 0:
        raise InputError("partitions must be a list with at least one")

    def submit(function: Any, *arguments: Any) -> Any:
        return client.submit(function, *arguments, pure=False)

    def result(futures: Any) -> Any:
        try:
            return client.gather(futures)
        except dask.CancelledError as error:
            raise FitError(
                "a partition was lost with its worker; give values, paths or "
                "futures that Dask can compute again"
            ) from error

    # Values are made compact here, which also keeps Dask from searching them for futures.
    is_remote = (dask.Future, str, os.PathLike)
    given = [
        part if isinstance(part, is_remote) else _read(part, model, reading, k)
        for k, part in enumerate(partitions)
    ]
    held = [submit(_read, part, model, reading, k) for k, part in enumerate(given)]
    surveys = result([submit(_survey, traces, model) for traces in held])
    resolution = min((found for found, _ in surveys if found), default=None)
    counting = {
        "resolution": resolution,
        "engine": own.get("engine"),
        "threads": own.get("threads") or 1,
    }

    def gather(current: Model) -> Counts:
        sent = pickle.dumps(current)
        parts = [submit(_count, sent, traces, counting, k) for k, traces in enumerate(held)]
        while len(parts) > FAN_IN:
            parts = [submit(_add, *parts[k : k + FAN_IN]) for k in range(0, len(parts), FAN_IN)]
        return _add(*result(parts))

    listed = Model._wrap(model._native.showing(surveys[0][1]))
    return learn_from_counts(gather, listed, progress=progress, **options)
