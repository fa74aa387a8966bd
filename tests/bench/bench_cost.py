"""What `flamed daemon` costs at 99 Hz under each load, beside other profilers. Needs root.

docs/performance.md has the method. Every profiler sees only the benchmark's own processes; a
command given with --other must keep to its PID namespace too.
"""

import argparse
import functools
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from figures import print_table, print_target, spread
from loads import LOADS, Load
from measure import bpf_statistics
from profilers import (
    PY_SPY,
    Figures,
    Profiler,
    megabytes,
    run_alone,
    run_flamed,
    run_other,
    run_perf,
    run_py_spy,
    run_under,
)

PROFILERS = {"none": run_alone, "flamed": run_flamed, "perf": run_perf, "py-spy": run_py_spy}


def cpu_percent(run: Figures, parts: tuple[str, ...] = ("own", "bpf")) -> float:
    cost = sum(run.get(f"{part}_seconds", 0) for part in parts)
    idle = "idle_cpus" in run
    return 100 * cost / (run["wall_seconds"] * run["idle_cpus"] if idle else run["load_seconds"])


# Title, unit, the figure without which it does not apply, and its value.
ROWS: list[tuple[str, str, str, Callable[[Figures], float]]] = [
    ("CPU", "%", "own_seconds", cpu_percent),
    ("  in its processes", "%", "own_seconds", lambda run: cpu_percent(run, ("own",))),
    ("  in BPF", "%", "bpf_seconds", lambda run: cpu_percent(run, ("bpf",))),
    ("Memory", "MB", "process_bytes", megabytes),
    ("  BPF maps", "MB", "map_bytes", lambda run: run["map_bytes"] / 1e6),
    ("Whole stacks", "%", "whole", lambda run: 100 * run["whole"]),
    ("Frames a stack", "", "depth", lambda run: run["depth"]),
    ("Samples a CPU second", "", "rate", lambda run: run["rate"]),
    ("Finished in the kernel", "%", "in_kernel", lambda run: 100 * run["in_kernel"]),
    ("BPF time a sample", "ns", "bpf_ns", lambda run: run["bpf_ns"]),
    ("The load's CPUs", "", "load_seconds", lambda run: run["load_seconds"] / run["wall_seconds"]),
    ("The load's work", "/s", "work", lambda run: run["work"] / run["wall_seconds"]),
    ("Start-up CPU", "ms", "start_seconds", lambda run: 1e3 * run["start_seconds"]),
    ("Start-up time", "ms", "start_wall_seconds", lambda run: 1e3 * run["start_wall_seconds"]),
]


def applies(profiler: str, load: str) -> bool:
    if profiler == "none":
        return load not in ("idle", "steady")
    if profiler == "perf":  # It follows the load's processes, so on an idle host it does nothing.
        return load != "idle"
    return profiler != "py-spy" or load == "python"


def run_once(profiler: Profiler, name: str, files: Path, options: argparse.Namespace) -> Figures:
    run = run_under(LOADS[name], profiler, files, options.seconds, options.warm_up)
    if name != "idle":
        return run
    kept = {key: value for key, value in run.items() if key.endswith(("seconds", "bytes"))}
    return kept | {"idle_cpus": os.cpu_count() or 1}


def print_targets(load: Load, runs: dict[str, list[Figures]]) -> None:
    ours = runs["flamed"]
    print_target("CPU", [cpu_percent(run) for run in ours], load.cpu, "%")
    print_target("memory", [megabytes(run) for run in ours], load.memory, "MB")
    print_target("start-up time", [run["start_wall_seconds"] for run in ours], 0.3, "s")
    if load.whole:
        cut = [100 - 100 * run["whole"] for run in ours]
        print_target("the share of stacks not whole", cut, 100 - load.whole, "%")
    for name in runs.keys() - {"none", "flamed"}:
        cpu, memory = (
            statistics.median(map(value, runs[name])) / statistics.median(map(value, ours))
            for value in (cpu_percent, megabytes)
        )
        print(f"{name} takes {cpu:.1f} times the CPU and {memory:.1f} times the memory")


def print_load(name: str, runs: dict[str, list[Figures]]) -> None:
    rows = [
        [title, *(spread([value(r) for r in each if needed in r], unit) for each in runs.values())]
        for title, unit, needed, value in ROWS
    ]
    print()
    print_table([name, *runs], [row for row in rows if set(row[1:]) != {"-"}])
    if "flamed" in runs:
        print()
        print_targets(LOADS[name], runs)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--profilers", nargs="*", choices=PROFILERS, default=list(PROFILERS))
    parser.add_argument("--other", nargs=2, action="append", metavar=("NAME", "COMMAND"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=60, help="also flamed's interval")
    parser.add_argument("--warm-up", type=float, default=10, help="seconds before a steady window")
    return parser.parse_args()


def is_installed(name: str, *commands: str) -> bool:
    missing = [command for command in commands if not shutil.which(command)]
    if missing:
        print(f"{name} is left out: there is no {missing[0]}. Run tests/setup bench.")
    return not missing


def main() -> None:
    options = parse_options()
    if os.geteuid() != 0:
        sys.exit("this benchmark needs root")
    needs = {"perf": ["perf"], "py-spy": [PY_SPY]}
    profilers: dict[str, Profiler] = {
        name: PROFILERS[name]
        for name in options.profilers
        if is_installed(name, *needs.get(name, []))
    }
    for name, command in options.other or []:
        profilers[name] = functools.partial(run_other, command)
    print(f"Medians (least-greatest) of {options.runs} runs of {options.seconds} s.")

    with bpf_statistics(), tempfile.TemporaryDirectory(prefix="flamed-bench-") as files:
        for load in (name for name in options.loads if is_installed(name, *LOADS[name].needs)):
            runs: dict[str, list[Figures]] = {name: [] for name in profilers if applies(name, load)}
            for _ in range(options.runs):
                for name, results in runs.items():
                    results.append(run_once(profilers[name], load, Path(files), options))
            print_load(load, runs)


if __name__ == "__main__":
    main()
