"""What a sample costs the daemon, and its memory, as the number of busy CPUs grows. Needs root.

The real CPUs tick faster, and their samples reach the daemon as if from that many at 99 Hz.
"""

import argparse
import functools
import os
import sys
import tempfile
from pathlib import Path

from figures import print_table, print_target, spread
from loads import LOADS
from measure import bpf_statistics
from profilers import RATE, Figures, megabytes, run_flamed, run_under

from harness.paths import FLAMED

# Title, unit, value.
ROWS = [
    ("Samples a second", "", lambda run: samples(run) / run["wall_seconds"]),
    ("Its processes, a sample", "us", lambda run: microseconds(run)),
    ("BPF time a sample", "us", lambda run: run["bpf_ns"] / 1e3),
    ("Memory", "MB", megabytes),
    ("Whole stacks", "%", lambda run: 100 * run["whole"]),
    ("Lost or estimated", "%", lambda run: 100 * run["degraded"]),
]


def samples(run: Figures) -> float:
    return run["rate"] * run["load_seconds"]


def microseconds(run: Figures) -> float:
    return 1e6 * run["own_seconds"] / samples(run)


def run_once(cpus: int, files: Path, options: argparse.Namespace) -> Figures:
    program = ["env", f"FLAMED_BENCH_CPUS={cpus}", FLAMED.with_name("flamed-many-cpus")]
    # The default budget of a host that size.
    daemon = [*program, "daemon", "--max-cpu", f"{max(10, 5 * cpus * RATE / 100):.0f}%"]
    profiler = functools.partial(run_flamed, daemon=daemon)
    return run_under(LOADS[options.load], profiler, files, options.seconds, warm_up=5)


def main() -> None:
    real = os.cpu_count() or 1
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--cpus", nargs="+", type=int, default=sorted({real, 16, 128}))
    parser.add_argument("--load", choices=LOADS, default="build")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("this benchmark needs root")

    with bpf_statistics(), tempfile.TemporaryDirectory(prefix="flamed-bench-") as files:
        runs = {
            cpus: [run_once(cpus, Path(files), options) for _ in range(options.runs)]
            for cpus in options.cpus
        }
    print(f"Medians (least-greatest) of {options.runs} runs of {options.seconds} s.\n")
    rows = [
        [title, *(spread([value(run) for run in each], unit) for each in runs.values())]
        for title, unit, value in ROWS
    ]
    print_table([options.load, *(f"{cpus} CPUs" for cpus in runs)], rows)

    fewest, most = runs[min(runs)], runs[max(runs)]
    growth = [microseconds(b) / microseconds(a) for a, b in zip(fewest, most, strict=True)]
    print()
    print_target("a sample's cost, over that with the fewest CPUs,", growth, 1)
    print_target("memory", [megabytes(run) for run in most], 512 * 2**20 / 1e6, "MB")


if __name__ == "__main__":
    main()
