"""What `flamed daemon` costs at 99 Hz, beside perf: `record --call-graph dwarf`, script, collapse.

CPU is that of all of a profiler's processes plus its BPF time, as a share of the load's; on the
idle host, of all CPUs. Memory is the peak of their PSS plus BPF maps and perf rings. Both see only
the benchmark's own processes. Needs root.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from figures import print_table, print_target, spread
from measure import Account, bpf_statistics
from profilers import Bench, Figures, run_flamed, run_perf

from harness.compiler import compile_workload
from harness.namespace import Namespace
from harness.paths import ROOT
from harness.processes import Word

PROFILERS = {"flamed": run_flamed, "perf": run_perf}
COMPILE = f"gcc -O2 -c -D_GNU_SOURCE -I{ROOT}/daemon {ROOT}/daemon/cli/options.c"
# Each takes a directory to build in, and gives a command that runs until it is killed.
LOADS: dict[str, Callable[[Path], list[Word]]] = {
    "steady": lambda directory: [compile_workload(directory, "steady.c"), 1e9],
    "gcc": lambda _: ["env", f"PATH={os.defpath}", "sh", "-c", f"while {COMPILE}; do :; done"],
    "idle": lambda _: ["sleep", "infinity"],
}


def cpu_percent(run: Figures, phase: str = "", parts: tuple[str, ...] = ("own", "bpf")) -> float:
    cost = sum(run.get(f"{phase}{part}_seconds", 0) for part in parts)
    idle = "idle_cpus" in run
    whole = run[f"{phase}wall_seconds"] * run["idle_cpus"] if idle else run[f"{phase}load_seconds"]
    return 100 * cost / whole


def megabytes(run: Figures) -> float:
    return (run["process_bytes"] + run["map_bytes"]) / 1e6


# Title, unit, the figure without which it does not apply, and its value.
ROWS: list[tuple[str, str, str, Callable[[Figures], float]]] = [
    ("CPU", "%", "own_seconds", cpu_percent),
    ("  in its processes", "%", "own_seconds", lambda run: cpu_percent(run, parts=("own",))),
    ("  in BPF", "%", "bpf_seconds", lambda run: cpu_percent(run, parts=("bpf",))),
    ("CPU, first interval", "%", "cold_own_seconds", lambda run: cpu_percent(run, "cold_")),
    ("BPF time a sample", "ns", "bpf_ns", lambda run: run["bpf_ns"]),
    ("Finished in the kernel", "%", "in_kernel", lambda run: 100 * run["in_kernel"]),
    ("Whole stacks", "%", "whole", lambda run: 100 * run["whole"]),
    ("Frames a stack", "", "depth", lambda run: run["depth"]),
    ("Samples", "", "samples", lambda run: run["samples"]),
    ("Memory", "MB", "process_bytes", megabytes),
    ("  BPF maps", "MB", "map_bytes", lambda run: run["map_bytes"] / 1e6),
    ("Start-up CPU", "ms", "start_seconds", lambda run: 1e3 * run["start_seconds"]),
    ("Start-up time", "ms", "start_wall_seconds", lambda run: 1e3 * run["start_wall_seconds"]),
]


def run_once(profiler: str, load: str, options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory(prefix="flamed-bench-") as name:
        command = LOADS[load](Path(name))
        with Account() as ours, Account() as theirs, Namespace(Path(name)) as namespace:
            bench = Bench(
                namespace,
                profiler=ours,
                load=theirs,
                start_load=lambda: namespace.start(*command, preexec_fn=theirs.join),
                interval=options.interval,
                intervals=options.intervals,
            )
            run = PROFILERS[profiler](bench)
    if load == "idle":
        kept = {name: value for name, value in run.items() if name.endswith(("seconds", "bytes"))}
        return kept | {"idle_cpus": os.cpu_count() or 1}
    if "bpf_seconds" in run:
        run["bpf_ns"] = 1e9 * run["bpf_seconds"] / run["samples"]
    return run


def print_load(load: str, runs: dict[str, list[Figures]]) -> None:
    rows = [
        [title, *(spread([value(r) for r in each if needed in r], unit) for each in runs.values())]
        for title, unit, needed, value in ROWS
    ]
    print()
    print_table([load, *runs], [row for row in rows if set(row[1:]) != {"-"}])
    if load != "steady" or "flamed" not in runs:
        return
    print()
    print_target("CPU", [cpu_percent(run) for run in runs["flamed"]], 0.3, "%")
    print_target("memory", [megabytes(run) for run in runs["flamed"]], 50, "MB")
    if "perf" in runs:
        pairs = zip(runs["flamed"], runs["perf"], strict=True)
        print_target("CPU over perf's", [cpu_percent(a) / cpu_percent(b) for a, b in pairs], 0.2)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--profilers", nargs="+", choices=PROFILERS, default=list(PROFILERS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--interval", type=int, default=10, help="seconds between exports")
    parser.add_argument("--intervals", type=int, default=2, help="how many, after the first")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if os.geteuid() != 0:
        sys.exit("this benchmark needs root")
    if "perf" in options.profilers and not shutil.which("perf"):
        print("perf is not installed, so it is left out")
        options.profilers.remove("perf")
    print(f"Medians (least-greatest) of {options.runs} runs; exports every {options.interval} s.")

    with bpf_statistics():
        for load in options.loads:
            # perf follows the load's processes alone, so on an idle host it does nothing.
            runs: dict[str, list[Figures]] = {
                name: [] for name in options.profilers if (name, load) != ("perf", "idle")
            }
            for _ in range(options.runs):
                for profiler, results in runs.items():
                    results.append(run_once(profiler, load, options))
            print_load(load, runs)


if __name__ == "__main__":
    main()
