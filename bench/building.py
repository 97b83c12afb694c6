"""Both builders of PRISM models against stormpy's."""

import json
import multiprocessing
import time
from pathlib import Path

import stormpy

from harness import Setting, Table, fastest, require_equal

EXPLICIT = [
    ("crowds.prism", "TotalRuns=5,CrowdSize=10"),
    ("majority.prism", ""),
    ("kanban.prism", "t=4"),
    ("zeroconf.prism", "N=1000,K=4,reset=false"),
    ("nand.prism", "N=40,K=1"),
    ("nand.prism", "N=40,K=2"),
]
# Storm is stopped after this many seconds.
PATIENCE = 20.0


def run(setting: Setting) -> None:
    if not (folder := setting.public("qcomp")):
        return
    large = json.loads((folder / "large.json").read_text())
    symbolic = [(entry["file"], entry["constants"]) for entry in large]
    columns = ("Builder", "Model", "Constants", "States", "markovfit", "stormpy", "Speed-up")
    table = Table("Building PRISM models, seconds on one thread", *columns)
    for engine, models in (("explicit", EXPLICIT), ("symbolic", symbolic)):
        for name, constants in models:
            call = ("info", folder / name, "--const", constants, "--engine", engine, "--threads", 1)
            ours = fastest(*call, by="wall_seconds")
            seconds, peer = ours["wall_seconds"], storm(folder / name, constants, engine)
            if peer:
                require_equal([ours["states"], ours["transitions"]], peer[1:], 0)
            cells = (peer[0], peer[0] / seconds) if peer else (f"over {PATIENCE:.0f}", "")
            table.row(engine, name, constants, f"{ours['states']:,}", seconds, *cells)


def storm(path: Path, constants: str, engine: str) -> tuple[float, int, int] | None:
    """Builds in a process of its own, which can be stopped and has its own settings."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(build, (path, constants, engine)).get(PATIENCE)
        except multiprocessing.TimeoutError:
            return None


def build(path: Path, constants: str, engine: str) -> tuple[float, int, int]:
    environment = stormpy.Environment()
    environment.dd().sylvan().number_of_threads = 1
    begun = time.perf_counter()
    program = stormpy.parse_prism_program(path, prism_compatibility=True)
    if constants:
        program, _ = stormpy.instantiate_constants(program, constants)
    if engine == "explicit":
        model = stormpy.build_model(program)
    else:
        model = stormpy.build_symbolic_model(program, environment=environment)
    return time.perf_counter() - begun, model.nr_states, model.nr_transitions
