"""Estimating the constants of PRISM templates, against closed forms and published figures."""

import csv
import re
import subprocess
from functools import partial
from itertools import pairwise
from pathlib import Path

from harness import (
    COMMAND,
    Result,
    Setting,
    Table,
    fastest,
    markovfit,
    megabytes,
    require_equal,
    timed,
)

EPIDEMIC = "beta=0.122128,gamma=0.127283"
LOCKDOWN = 0.472081
JUMPS = ("--sampling", "jumps")


def run(setting: Setting) -> None:
    if not (templates := setting.public("templates")):
        return
    columns = ("Job", "Engine", "Steps", "Seconds", "MB", "Two threads", "auto / best")
    table = Table("Whole estimations, files included", *columns)
    epidemic(setting, templates / "sir.prism", table)
    school(setting, table)
    panel(templates, table)
    queues(setting, templates.parent / "qcomp", table)
    machines(setting, table)


def estimate(table: Table, job: str, *arguments: object) -> Result:
    result, serial = (
        fastest("estimate", *arguments, "--threads", threads, by="wall_seconds")
        for threads in (2, 1)
    )
    seconds = best = result["wall_seconds"]
    for engine in ("explicit", "hybrid", "symbolic"):
        best = min(best, seconds_within(seconds, *arguments, "--engine", engine))
    cells = (seconds, megabytes(result), serial["wall_seconds"] / seconds, seconds / best)
    table.row(job, result["engine"], result["iterations"], *cells)
    return result


def seconds_within(limit: float, *arguments: object) -> float:
    """The time of an estimation, or the limit if it fails or takes longer."""
    call = [str(own) for own in (COMMAND, "estimate", *arguments, "--threads", 2)]
    try:
        return timed(
            partial(subprocess.run, call, timeout=limit, check=True, capture_output=True), 1
        )[0]
    except subprocess.SubprocessError:
        return limit


def values(result: Result) -> list[float]:
    return [own["value"] for _, own in sorted(result["parameters"].items())]


def simulate(setting: Setting, model: Path, observed: str, *arguments: object) -> Path:
    traces = setting.scratch / "traces.csv"
    seen = ("--observe", observed, "--seed", setting.seed)
    markovfit("simulate", model, *arguments, *seen, "-o", traces)
    return traces


def epidemic_closed_form(traces: Path) -> list[float]:
    """Each rate is its jumps over its exposure, since the path of `i` gives that of `s`."""
    jumps, exposures, susceptible = [0, 0], [0.0, 0.0], 99_936
    for before, after in pairwise(csv.DictReader(traces.read_text().splitlines())):
        if before["trace"] != after["trace"]:
            susceptible = 99_936
            continue
        infected, stay = int(before["i"]), float(after["time"]) - float(before["time"])
        exposures[0] += LOCKDOWN * susceptible * infected / 100_000 * stay
        exposures[1] += LOCKDOWN * infected * stay
        is_recovery = int(after["i"]) < infected
        jumps[is_recovery] += 1
        susceptible -= not is_recovery
    return [count / exposure for count, exposure in zip(jumps, exposures, strict=True)]


def epidemic(setting: Setting, model: Path, table: Table) -> None:
    known, truth = ("--const", f"plock={LOCKDOWN}"), ("--const", EPIDEMIC)
    for count in (100, 1000):
        traces = simulate(setting, model, "i", *known, *truth, "--count", count, "--length", 1001)
        job = f"Epidemic, {count:,} traces of up to 1,000 jumps"
        result = estimate(table, job, model, traces, *known, *JUMPS)
        require_equal(values(result), epidemic_closed_form(traces), 1e-5)
    traces = simulate(
        setting, model, "i", *known, *truth, "--count", 1, "--until", 60, "--every", 1
    )
    snapshots = (model, traces, *known, "--sampling", "snapshots")
    best = estimate(table, "Epidemic, 60 daily snapshots", *snapshots)
    for name, factor in (("high", 10), ("low", 0.1)):
        start = ("--start", f"beta={0.122128 * factor},gamma={0.127283 * factor}")
        result = estimate(table, f"The same, from ten times too {name}", *snapshots, *start)
        require_equal(values(result), values(best), 1e-3)


def school(setting: Setting, table: Table) -> None:
    model = Path(__file__).parent.parent / "examples" / "epidemic.prism"
    days = ("--count", 20, "--until", 40, "--every", 1)
    traces = simulate(setting, model, "ill", "--const", "contact=0.5,illness=4", *days)
    estimate(table, "School, 20 traces of 40 snapshots", model, traces, "--sampling", "snapshots")


def panel(templates: Path, table: Table) -> None:
    files = (templates / "cav.prism", templates.parent / "real" / "cav.csv")
    columns = ("--trace-column", "case", "--time-column", "years")
    sampling = ("--sampling", "snapshots", "--exact-entry", "dead")
    result = estimate(table, "Grades of disease, 622 cases", *files, *columns, *sampling)
    require_equal([-2 * result["log_likelihood"]], [3968.7979], 1e-7)


def queues(setting: Setting, folder: Path, table: Table) -> None:
    template = setting.scratch / "template.prism"
    for name, given, observed in (("tandem", "c=22", "sc,ph"), ("polling.5", "", "s,a")):
        model, known = folder / f"{name}.prism", ("--const", given)
        template.write_text(re.sub(r"(const double \w+)\s*=[^;]*", r"\1", model.read_text()))
        traces = simulate(setting, model, observed, *known, "--count", 100, "--length", 31)
        estimate(table, f"{name}, 100 traces of 30 jumps", template, traces, *known, *JUMPS)


def write_machines(path: Path, classes: list[int], counted: bool) -> Path:
    """Machines in classes with their own rates: a module each, or one counter for each class."""
    lines, parts = ["ctmc"], []
    for group, size in enumerate(classes):
        lines.append(f"const double failure{group}; const double repair{group};")
        for machine, most in enumerate([size] if counted else [1] * size):
            down = f"d{group}_{machine}"
            parts.append(down)
            lines += [
                f"module m{down} {down} : [0..{most}];",
                f"[] {down} < {most} -> ({most}-{down}) * failure{group} : ({down}' = {down} + 1);",
                f"[] {down} > 0 -> {down} * repair{group} : ({down}' = {down} - 1); endmodule",
            ]
    path.write_text("\n".join([*lines, f"formula load = floor(({' + '.join(parts)}) / 4);"]))
    return path


def machines(setting: Setting, table: Table) -> None:
    for classes, count, jumps in (
        ([40], 20, 50),
        ([15] * 2, 5, 30),
        ([10] * 3, 5, 30),
        ([6] * 5, 5, 30),
    ):
        model = write_machines(setting.scratch / "each.prism", classes, counted=False)
        rates = (f"failure{k}={0.8 / (k + 1)},repair{k}={0.5 + k}" for k in range(len(classes)))
        size = ("--count", count, "--length", jumps + 1)
        traces = simulate(setting, model, "load", "--const", ",".join(rates), *size)
        job = f"{len(classes)} x {classes[0]} machines, {count} traces of {jumps} jumps"
        result = estimate(table, job, model, traces, *JUMPS)
        counters = write_machines(setting.scratch / "counted.prism", classes, counted=True)
        counted = markovfit("estimate", counters, traces, *JUMPS, "--engine", "explicit")
        require_equal([result["log_likelihood"]], [counted["log_likelihood"]], 1e-6)
