"""The rates of a PCTMC, where Jajapy has SymPy's expressions. They are computed as PRISM's are."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from markovfit.errors import ModelError
from markovfit.model import parse

NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*\()")
OPERATORS = {
    ast.Add: "({}+{})",
    ast.Sub: "({}-{})",
    ast.Mult: "({}*{})",
    ast.Div: "({}/{})",
    ast.Pow: "pow({},{})",
}
SIGNS = {ast.USub: "(-{})", ast.UAdd: "{}"}
FUNCTIONS = {
    ("sqrt", 1): "pow({},0.5)",
    ("exp", 1): f"pow({math.e},{{}})",
    ("log", 1): f"log({{}},{math.e})",
    **{(name, 2): name + "({},{})" for name in ("log", "pow", "min", "max")},
}


class Symbol(str):
    """The name of a parameter."""

    @property
    def name(self) -> str:
        return str(self)


def _in_prism(node: ast.expr) -> str:
    match node:
        case ast.Constant(int() | float() as number):
            return repr(float(number))
        case ast.Name(name):
            return "{" + name[1:] + "}"
        case ast.UnaryOp(sign, inner) if type(sign) in SIGNS:
            return SIGNS[type(sign)].format(_in_prism(inner))
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return OPERATORS[type(operator)].format(_in_prism(left), _in_prism(right))
        case ast.Call(ast.Name(name), arguments, []) if (name.lower(), len(arguments)) in FUNCTIONS:
            return FUNCTIONS[name.lower(), len(arguments)].format(*map(_in_prism, arguments))
    raise SyntaxError


@lru_cache(maxsize=1 << 16)
def _computed(formula: str) -> float:
    try:
        return float(formula)
    except ValueError:
        pass
    try:
        return parse("dtmc module m x : bool; endmodule").check(formula)
    except ModelError:
        return math.nan


class Expression:
    """A number, or a formula in parameters. It is made from anything whose text is one."""

    def __init__(self, source: Any) -> None:
        self.text = str(source).strip().replace("^", "**")
        self.names: list[str] = list(dict.fromkeys(NAME.findall(self.text)))
        # A name such as `lambda` is a keyword to Python's parser.
        numbered = NAME.sub(lambda found: f"_{self.names.index(found[0])}", self.text)
        try:
            self._template = _in_prism(ast.parse(numbered, mode="eval").body)
        except (SyntaxError, RecursionError, ValueError, OverflowError):
            raise ModelError(f"{self.text!r} is no formula for a rate") from None

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        try:
            own = other if isinstance(other, Expression) else Expression(other)
        except ModelError:
            return False
        return (self._template, self.names) == (own._template, own.names)

    def __hash__(self) -> int:
        return hash((self._template, *self.names))

    def __float__(self) -> float:
        if self.names:
            raise TypeError(f"{self} has parameters")
        return self.value({})

    @property
    def free_symbols(self) -> set[Symbol]:
        return set(map(Symbol, self.names))

    @property
    def is_zero(self) -> bool:
        return not self.names and float(self) == 0

    def in_prism(self, spell: Callable[[str], str]) -> str:
        """The formula in PRISM's syntax, with what `spell` gives for each parameter."""
        return self._template.format(*map(spell, self.names))

    def value(self, values: Mapping[str, float]) -> float:
        """The value, or NaN if a parameter has none."""
        if not values.keys() >= set(self.names):
            return math.nan
        return _computed(self.in_prism(lambda name: f"({float(values[name])!r})"))

    def evalf(self, subs: Mapping[str, float] | None = None) -> float | Expression:
        """The value, or the expression itself if a parameter has none."""
        values = {str(name): value for name, value in (subs or {}).items()}
        return self.value(values) if values.keys() >= set(self.names) else self

    def combined(self, operator: str, other: Expression) -> Expression:
        """The sum or the product."""
        if not self.names and not other.names:
            return Expression(
                float(self) + float(other) if operator == "+" else float(self) * float(other)
            )
        parts = [
            own.text if operator == "+" or re.fullmatch(r"[\w.*]+", own.text) else f"({own})"
            for own in (self, other)
        ]
        return Expression((" + " if operator == "+" else "*").join(parts))
