"""Properties of the Quantitative Verification Benchmark Set, against stormpy."""

import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import stormpy

from harness import Result, Setting, Table, fastest, require_equal, timed

TOLERANCE = 1e-6
# Storm cannot parse a bounded G, so it gets the complement.
BOUNDED_GLOBALLY = re.compile(r"G(<=\S+) (.*)\]")


def run(setting: Setting) -> None:
    folder = setting.public("qcomp")
    if folder is None:
        return
    table = Table(
        "Model checking on one thread, in milliseconds; stormpy runs without its sound mode, "
        "which is slower, and its misses are values off by more than a relative 1e-6",
        *("Model", "States", "markovfit", "stormpy", "Speed-up"),
        *("With building: markovfit", "stormpy", "stormpy's misses"),
    )
    rows = []
    for case in json.loads((folder / "answers.json").read_text()):
        file, constants = folder / case["file"], case["constants"]
        formulas = [entry["formula"] for entry in case["properties"]]
        expected = [float(entry["value"]) for entry in case["properties"]]
        ours = fastest("check", file, *formulas, "--const", constants, "--threads", 1)
        require_equal(map(greatest, ours["results"]), expected, TOLERANCE)
        building, checking, theirs = storm(file, constants, formulas)
        pairs = zip(theirs, expected, strict=True)
        misses = sum(not math.isclose(a, b, rel_tol=TOLERANCE) for a, b in pairs)
        rows.append((ours["seconds"], checking, ours["wall_seconds"], building + checking, misses))
        table.row(f"{file.stem} {constants}".strip(), f"{case['states']:,}", *cells(*rows[-1]))
    table.row("Sum", "", *cells(*map(sum, zip(*rows, strict=True))))


def cells(
    ours: float, theirs: float, our_whole: float, their_whole: float, misses: float
) -> tuple[float, ...]:
    return ours * 1e3, theirs * 1e3, theirs / ours, our_whole * 1e3, their_whole * 1e3, misses


def greatest(result: Result) -> float:
    """The value, or the greatest over several initial states, as the published answers have it."""
    return float(result["maximum" if "maximum" in result else "value"])


@contextmanager
def silenced() -> Iterator[None]:
    """Keeps the warnings that Storm writes to standard output out of the table."""
    saved = os.dup(1)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


@silenced()
def storm(file: Path, constants: str, formulas: list[str]) -> tuple[float, float, list[float]]:
    """The seconds to build the model and to check it, and the values."""

    text = ";".join(BOUNDED_GLOBALLY.sub(r"F\1 !(\2)]", formula) for formula in formulas)

    def build() -> tuple[Any, Any]:
        program = stormpy.parse_prism_program(file, prism_compatibility=True)
        if constants:
            program, _ = stormpy.instantiate_constants(program, constants)
        properties = stormpy.parse_properties(text, program)
        return stormpy.build_model(program, properties), properties

    building, (model, properties) = timed(build)

    # The default environment is sound, and slower.
    plain = stormpy.environments.Environment()

    def check(entry: Any, formula: str) -> float:
        result = stormpy.model_checking(model, entry, only_initial_states=True, environment=plain)
        values = [float(result.get_value(state)) for state in model.initial_states]
        return 1 - min(values) if BOUNDED_GLOBALLY.search(formula) else max(values)

    checking, values = timed(lambda: list(map(check, properties, formulas)))
    return building, checking, values
