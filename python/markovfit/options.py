"""The keywords that several calls share. They mirror the options of the command."""

from __future__ import annotations

import difflib
import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from markovfit import _native
from markovfit.errors import InputError

Path = str | os.PathLike[str]
Floats = NDArray[np.float64]
Constants = Mapping[str, float | int | bool | str]
Progress = bool | Callable[[int, float], object] | None


class Reading(TypedDict, total=False):
    """How to read a file or a frame. The name `"none"` says that there is no such column."""

    trace_column: str | None
    time_column: str | None
    action_column: str | None
    state_column: str | None
    end_column: str | None
    observe: str | Sequence[str] | None
    sampling: str | None
    date_order: str | None
    time_unit: str | None
    clock_unit: str | None
    class_: str | None
    skip_empty: bool


class Computing(Reading, total=False):
    """Also the engine, and the number of threads."""

    engine: str | None
    threads: int | None


class Learning(Computing, total=False):
    """Also how to update a model, and when to stop."""

    method: str | None
    iterations: int | None
    epsilon: float | None
    time: float | None
    fix: str | Sequence[str] | None
    tie: Sequence[Sequence[int]] | None
    pseudocount: float | None


def checked(options: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """The options as the native calls take them. One that `kind` lacks is an error."""
    known = kind.__annotations__
    for name in options.keys() - known.keys():
        hint = "".join(
            f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, known, 1)
        )
        raise TypeError(f"unexpected keyword argument {name!r}{hint}")
    lists = {name: names(options[name]) for name in ("observe", "fix") if name in options}
    return {**options, **lists}


def names(given: str | Sequence[str] | None) -> list[str]:
    return given.split(",") if isinstance(given, str) else [str(name) for name in given or ()]


def constant_pairs(constants: Constants | None) -> list[tuple[str, str]]:
    """Each constant with its value in PRISM's spelling."""
    return [
        (name, str(value).lower() if isinstance(value, bool | np.bool_) else str(value))
        for name, value in (constants or {}).items()
    ]


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[object]) -> None:
    """Fails now, rather than after a long run, if an output cannot be written or would lose a
    file."""
    taken = [os.path.realpath(path) for path in inputs if isinstance(path, str | os.PathLike)]
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken:
            raise InputError(f"{path} is named twice, and writing it would lose its content")
        _native.check_writable(path)
        taken.append(os.path.realpath(path))


def extra(module: str, name: str) -> ModuleType:
    """Imports a module that comes with the extra of this name."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"this needs {module}: pip install 'markovfit[{name}]'") from error
