"""The three experiments of the CuPAAL thesis, and the two models that it wished to try."""

import json
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from harness import TARGET, Result, Setting, Table, fastest, markovfit, megabytes

ENGINES = ["explicit", "hybrid", "symbolic"]
ROUNDS = 'R{"init"}=? [F "elected"]'
# File, constants, what is observed, and the length of the traces.
OTHERS = [
    ("brp.prism", "N=16,MAX=2", "s", 100),
    ("brp.prism", "N=64,MAX=5", "s", 100),
    ("nand.prism", "N=5,K=1", "s,x", 60),
    ("nand.prism", "N=10,K=1", "s,x", 120),
]
PLOT = TARGET / "scaling.svg"


def run(setting: Setting) -> None:
    if not (folder := setting.public("leader_sync")):
        return
    subprocess.check_call([sys.executable, folder / "hypotheses.py", setting.scratch])
    reference = json.loads((folder / "reference.json").read_text())
    workloads = dict(sorted(reference.items(), key=lambda workload: workload[1]["states"]))
    accuracy(setting, folder, workloads)
    scaling(setting, folder, workloads)
    starts(setting, folder, workloads)
    others(setting, folder.parent / "qcomp")


def learn(traces: Path, start: Path, *more: object) -> Result:
    return fastest("learn", traces, "-m", start, "--method", "em", "--threads", 1, *more)


def accuracy(setting: Setting, folder: Path, workloads: Result) -> None:
    columns = [f"{side} at {length}" for length in (25, 50, 100) for side in ("Traces", "Learned")]
    table = Table("Expected rounds; * where a trace ends unelected", "Model", "True", *columns)
    learned = setting.scratch / "learned.json"
    for name, workload in workloads.items():
        cells = []
        for length in workload["runs"]:
            file = folder / f"{name}.{length}.txt"
            markovfit("learn", file, "-m", setting.scratch / f"{name}.random.txt", "-o", learned)
            value = float(markovfit("check", learned, ROUNDS)["results"][0]["value"])
            traces = [line.split() for line in file.read_text().splitlines()]
            mean = sum(trace.count("init") for trace in traces) / len(traces)
            complete = all("elected" in trace for trace in traces)
            if complete and abs(value / mean - 1) > 0.01:
                raise SystemExit(f"{file.name}: the model has {value} rounds, the traces {mean}")
            cells += [f"{mean:.2f}{'' if complete else '*'}", f"{value:.4f}"]
        table.row(name, f"{workload['expected_rounds']:.4f}", *cells)


def engine_cells(fits: list[Result]) -> list[object]:
    return [
        *(1e3 * fit["seconds"] for fit in fits),
        *map(megabytes, fits),
        f"{fits[-1]['nodes']:,}",
    ]


ENGINE_COLUMNS = [f"{engine} {unit}" for unit in ("ms", "MB") for engine in ENGINES] + ["Nodes"]


def scaling(setting: Setting, folder: Path, workloads: Result) -> None:
    table = Table("Whole fits at length 100, on one thread", "Model", "States", *ENGINE_COLUMNS)
    rows = []
    for name, workload in workloads.items():
        files = folder / f"{name}.T100.txt", setting.scratch / f"{name}.random.txt"
        rows.append([learn(*files, "--engine", engine) for engine in ENGINES])
        table.row(name, workload["states"], *engine_cells(rows[-1]))

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
    quantities = [("seconds", 1.0, "Seconds"), ("peak_memory_bytes", 1e6, "Peak memory, MB")]
    for axis, (key, unit, title) in zip(axes, quantities, strict=True):
        for engine, fits in zip(ENGINES, zip(*rows, strict=True), strict=True):
            states = [fit["states"] for fit in fits]
            axis.loglog(states, [fit[key] / unit for fit in fits], "o-", label=engine)
        axis.set(xlabel="States", ylabel=title)
    axes[0].legend()
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})
    print(f"\nThe plot is in target/{PLOT.name}.")


def starts(setting: Setting, folder: Path, workloads: Result) -> None:
    columns = [
        f"{what}, {start}" for what in ("Updates", "ms each") for start in ("random", "shuffled")
    ]
    table = Table("The symbolic engine from both starts, at length 100", "Model", *columns)
    for name in workloads:
        files = [setting.scratch / f"{name}.{start}.txt" for start in ("random", "shuffled")]
        fits = [learn(folder / f"{name}.T100.txt", file, "--engine", "symbolic") for file in files]
        each = [1e3 * fit["seconds"] / fit["iterations"] for fit in fits]
        table.row(name, *(fit["iterations"] for fit in fits), *each)


def others(setting: Setting, folder: Path) -> None:
    title = "Five updates on 100 traces, from the program's own transitions, on one thread"
    table = Table(title, "Model", "States", *ENGINE_COLUMNS)
    traces = setting.scratch / "traces.csv"
    for name, constants, observed, length in OTHERS:
        given = ("--const", constants, "--observe", observed)
        markovfit(
            "simulate", folder / name, *given, "--count", 100, "--length", length, "-o", traces
        )
        limits = (*given, "-e", 0, "-i", 5)
        fits = [learn(traces, folder / name, *limits, "--engine", engine) for engine in ENGINES]
        table.row(f"{Path(name).stem} {constants}", fits[0]["states"], *engine_cells(fits))
