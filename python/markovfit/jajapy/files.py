"""Jajapy's files as Python's own values, with the names and labels that the native reader drops."""

import ast
import re
from typing import Any

import numpy as np

from markovfit import _native
from markovfit.errors import InputError
from markovfit.options import Path

# NumPy 2 prints its scalars as calls, and Jajapy saves what is printed.
QUOTED_OR_SCALAR = re.compile(
    r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|np\.\w+\(([^()]*)\)|(\bnan\b)"""
)


def plain(value: Any) -> Any:
    """The value with lists and Python's scalars in place of NumPy's."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: plain(own) for key, own in value.items()}
    return [plain(own) for own in value] if isinstance(value, list | tuple) else value


def write(path: Path, *items: Any) -> None:
    """Writes a line for each item: text as it is, and anything else as a literal."""
    lines = (
        " ".join(item.splitlines()) if isinstance(item, str) else repr(plain(item))
        for item in items
    )
    _native.write_text(path, "".join(line + "\n" for line in lines))


def lines_of(path: Path) -> list[tuple[int, str]]:
    numbered = enumerate(re.split(r"\r\n?|\n", _native.read_text(path)), 1)
    return [(number, line.strip()) for number, line in numbered if line.strip()]


def literal(path: Path, number: int, line: str) -> Any:
    if "np." in line or "nan" in line:
        line = QUOTED_OR_SCALAR.sub(lambda found: found[1] or found[2] or "None", line)
    try:
        return ast.literal_eval(line)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        raise InputError(f"{path}, line {number}: this is no Python list or number") from None


def read_model(path: Path, kind: str, before: int, after: int) -> tuple[str, list[Any]]:
    """A model's name, and the literals of which so many stand before and after it."""
    lines = lines_of(path)
    if not lines or lines[0][1] != kind:
        raise InputError(f"{path}, line 1: this file does not hold Jajapy's {kind}")
    name = lines.pop(1 + before)[1] if len(lines) == before + after + 2 else ""
    if len(lines) != before + after + 1:
        raise InputError(f"{path}, line {lines[-1][0]}: a {kind} has {before + after + 2} lines")
    return name, [literal(path, *line) for line in lines[1:]]
