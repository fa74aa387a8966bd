"""Whether the daemon keeps to its budget under overload, keeps its totals, and recovers.

Each load runs in a cgroup with limits. docs/budget.md has the method. Needs root.
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from figures import print_table
from measure import Account, PeakMemory, bpf_statistics

from harness.compiler import compile_workload
from harness.daemon import Daemon, stored
from harness.limits import Limits
from harness.namespace import Namespace

MAX_MEMORY = 64 << 20
# The daemon may spend what it saved up in this much quiet time: see governor.c.
CREDIT_SECONDS = 10
TOTALS_TOLERANCE = 0.05


@dataclass(frozen=True)
class Trial:
    """A rate far above the usual makes a few CPUs stand for many."""

    source: str
    mode: str
    hz: int
    max_cpu_percent: float
    quota_cpus: float = 0
    stopped_seconds: float = 0


TRIALS = {
    "forks": Trial("storm.c", "forks", 997, 1),
    "stacks": Trial("maze.c", "", 19997, 50),
    "threads": Trial("storm.c", "threads", 997, 1),
    "saturated": Trial("storm.c", "spinners", 4999, 1.5),
    "quota": Trial("storm.c", "forks", 9973, 100, quota_cpus=0.1),
    "stopped": Trial("storm.c", "spinners", 4999, 10, stopped_seconds=60),
}


def wait_for_recovery(daemon: Daemon, peak: PeakMemory) -> set[str]:
    """What it was limited by meanwhile."""
    causes: set[str] = set()
    for _ in range(120):
        peak.watch(1)
        if not (cause := daemon.status()["budget"]["limited_by"]):
            return causes
        causes.add(cause)
    raise TimeoutError("the daemon has not returned to full detail")


def run_trial(trial: Trial, options: argparse.Namespace, home: Path) -> tuple[list[str], list[str]]:
    """A row of the table, and what was missed."""
    program = compile_workload(home, trial.source, name="load")
    with contextlib.ExitStack() as stack:
        quota = stack.enter_context(Limits(trial.quota_cpus or options.cpus))
        bounds = stack.enter_context(Limits(options.cpus, pids=6000))
        ours = stack.enter_context(Account(quota.unified))
        namespace = stack.enter_context(Namespace(home))
        daemon = Daemon(
            *(namespace, home, "-F", trial.hz, "--interval", f"{options.interval}s"),
            *("--max-cpu", f"{trial.max_cpu_percent}%", "--max-memory", MAX_MEMORY),
            preexec_fn=lambda: (quota.join(), ours.join()),
        )
        time.sleep(2)

        def spent() -> float:
            return ours.cpu_seconds() + ours.bpf_seconds()

        length = trial.stopped_seconds or options.seconds
        began, spent_before, peak = time.monotonic(), spent(), PeakMemory(ours)
        loads = [
            namespace.start(
                *("timeout", length + 60 * bool(trial.mode), program),
                *(length, trial.mode),
                preexec_fn=bounds.join,
            )
            for _ in range(1 if trial.mode else os.cpu_count() or 1)
        ]
        with daemon.process.paused() if trial.stopped_seconds else contextlib.nullcontext():
            while any(load.popen.poll() is None for load in loads):
                peak.watch(0.25)
        seconds, cost = time.monotonic() - began, spent() - spent_before
        causes = wait_for_recovery(daemon, peak)
        recovery = time.monotonic() - began - seconds
        peak.watch(options.interval)
        daemon.snapshot("-d", "0.1s")
        samples = daemon.status()["samples"]
        taken = daemon.stop()
        said = re.findall(r"overloaded \((\w+)\)", daemon.process.stderr)
        kept = stored(daemon.directory)
        ticks, accounted = kept.of("load").total, kept.total == taken
        due = trial.hz * bounds.cpu_seconds()
        total, most = ticks / due, (ticks + samples["skipped"]) / due

    percent = min(trial.max_cpu_percent, 100 * (trial.quota_cpus or 1000))
    memory = peak.process_bytes + peak.map_bytes
    checks = {
        "CPU": cost <= trial.max_cpu_percent / 100 * (seconds + CREDIT_SECONDS),
        "memory": memory <= MAX_MEMORY,
        "totals": accounted and total - TOTALS_TOLERANCE <= 1 <= most + TOTALS_TOLERANCE,
        "message": bool(said) or not samples["estimated"],
    }
    row = [
        f"{trial.hz:,}",
        f"{taken:,}",
        f"{100 * cost / seconds:.1f} of {percent:g} %",
        f"{memory / (1 << 20):.0f} of {MAX_MEMORY >> 20} MiB",
        ", ".join(sorted({*causes, *said})) or "-",
        f"{100 * (1 - (samples['estimated'] + samples['lost']) / taken):.1f} %",
        f"{100 * samples['lost'] / taken:.1f} %",
        f"{100 * total:.1f} %",
        f"{recovery:.0f} s",
    ]
    return row, [name for name, held in checks.items() if not held]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=", ".join(TRIALS))
    parser.add_argument("--seconds", type=float, default=40, help="of each overload (40)")
    parser.add_argument("--interval", type=int, default=20, help="the daemon's, in seconds (20)")
    parser.add_argument("--cpus", type=float, default=os.cpu_count(), help="a load's limit (all)")
    options = parser.parse_args()
    if unknown := set(options.trials) - set(TRIALS):
        parser.error(f"no trial called {', '.join(unknown)}")

    rows, misses = [], []
    for name in options.trials or TRIALS:
        with tempfile.TemporaryDirectory(prefix="flamed-bench-") as home, bpf_statistics():
            row, missed = run_trial(TRIALS[name], options, Path(home))
        rows.append([name, *row])
        misses += [f"{what} under {name}" for what in missed]
    header = ["Load", "Hz", "Ticks", "CPU", "Memory", "Limited by", "With a stack", "Lost"]
    print_table([*header, "Total against the load's CPU time", "Recovery"], rows)
    print(f"MISSED: {', '.join(misses)}" if misses else "met: every budget and every total")
    return 0


if __name__ == "__main__":
    sys.exit(main())
