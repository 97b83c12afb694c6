"""A line of progress, in a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from markovfit.options import Progress

# Seconds before the line first shows, and between its changes.
DELAY, INTERVAL = 0.5, 0.1


@contextmanager
def reporting(
    progress: Progress, title: str = ""
) -> Iterator[Callable[[int, float], object] | None]:
    """The function that takes each update's number and log-likelihood, if one is wanted."""
    if callable(progress):
        yield progress
        return
    in_notebook = "ipykernel" in sys.modules
    # A notebook shows standard error as a warning.
    stream = sys.stdout if in_notebook else sys.stderr
    if not (in_notebook or (stream and stream.isatty()) if progress is None else progress):
        yield None
        return
    begun, width = time.monotonic(), 0
    due = begun if progress else begun + DELAY

    def show(updates: int, log_likelihood: float) -> None:
        nonlocal due, width
        if (now := time.monotonic()) >= due:
            line = (
                f"{title} {now - begun:.0f}s update {updates}, log-likelihood {log_likelihood:.4f}"
            )
            print("\r" + line.lstrip().ljust(width), end="", file=stream, flush=True)
            due, width = now + INTERVAL, max(width, len(line))

    try:
        yield show
    finally:
        if width:
            print("\r" + " " * width + "\r", end="", file=stream, flush=True)
