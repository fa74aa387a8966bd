"""Running each profiler beside a load, in a namespace of their own, and taking its costs."""

import json
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import Account, PeakMemory

from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import Process, Word
from harness.recording import STARTING_LINE
from harness.shapes import ENTRY_POINTS
from harness.stacks import Stacks

RATE = 99
COLLAPSE_PERF = Path(__file__).with_name("collapse_perf.awk")

# Named measurements of one run. Those in seconds are CPU time unless they say "wall".
Figures = dict[str, float]


@dataclass(frozen=True)
class Bench:
    """One run of one profiler."""

    namespace: Namespace
    profiler: Account
    load: Account
    start_load: Callable[[], Process]
    interval: int
    intervals: int


def describe_stacks(stacks: Stacks) -> Figures:
    if not stacks.total:
        return {}
    frames = sum((len(stack) - 1) * count for stack, count in stacks.counts.items())
    whole = stacks.user().matching(*ENTRY_POINTS).total
    return {"whole": whole / stacks.total, "depth": frames / stacks.total}


def memory_figures(memory: PeakMemory) -> Figures:
    return {"process_bytes": memory.process_bytes, "map_bytes": memory.map_bytes}


def flamed_samples(bench: Bench) -> Figures:
    status = bench.namespace.run(FLAMED, "status", "--socket", "socket", "--json")
    return json.loads(status.stdout)["samples"]


def flamed_window(bench: Bench, memory: PeakMemory, seconds: float) -> Figures:
    """A whole number of intervals holds as many exports, wherever it starts."""

    def clocks() -> Figures:
        return {
            "own_seconds": bench.profiler.cpu_seconds(),
            "bpf_seconds": bench.profiler.bpf_seconds(),
            "load_seconds": bench.load.cpu_seconds(),
            "wall_seconds": time.monotonic(),
        }

    before = {"samples": flamed_samples(bench)["total"]} | clocks()
    memory.watch(seconds)
    after = clocks() | {"samples": flamed_samples(bench)["total"]}
    return {name: after[name] - before[name] for name in after}


def run_flamed(bench: Bench) -> Figures:
    directory = bench.namespace.cwd
    options = [
        "-F",
        RATE,
        "--interval",
        bench.interval,
        "--output-dir",
        "out",
        "--socket",
        "socket",
    ]
    started = time.monotonic()
    daemon = bench.namespace.start(FLAMED, "daemon", *options, preexec_fn=bench.profiler.join)
    daemon.wait_for_output(STARTING_LINE)
    figures = {
        "start_wall_seconds": time.monotonic() - started,
        "start_seconds": bench.profiler.cpu_seconds(),
    }

    bench.start_load()
    memory = PeakMemory(bench.profiler)
    cold = flamed_window(bench, memory, bench.interval)
    figures |= {f"cold_{name}": value for name, value in cold.items()}
    figures |= flamed_window(bench, memory, bench.interval * bench.intervals)
    # A snapshot closes the open slot, and so brings the counters up to date.
    bench.namespace.run(FLAMED, "snapshot", "--socket", "socket", "-d", "100ms", "-o", "-")
    samples = flamed_samples(bench)
    assert daemon.stop() == 0, daemon

    if samples["total"]:
        figures["in_kernel"] = samples["finished_in_kernel"] / samples["total"]
    exports = [path.read_text() for path in (directory / "out").glob("[0-9]*.folded")]
    return figures | memory_figures(memory) | describe_stacks(Stacks.parse("".join(exports)))


def start_perf(bench: Bench, *command: Word) -> Process:
    environment = {"DEBUGINFOD_URLS": "", "HOME": bench.namespace.cwd}
    return bench.namespace.start(*command, env=environment, preexec_fn=bench.profiler.join)


def collapse_perf(bench: Bench, memory: PeakMemory) -> Stacks:
    pipeline = f"perf script --no-inline -F comm,ip,sym,dso | awk -f {COLLAPSE_PERF}"
    script = start_perf(bench, "bash", "-o", "pipefail", "-c", pipeline)
    while script.popen.poll() is None:
        memory.look()
        time.sleep(0.02)
    return Stacks.parse(script.finish().stdout)


def run_perf(bench: Bench) -> Figures:
    """In perf's favour, it exports once rather than each interval, and the time that it spends
    copying stacks in the timer interrupt cannot be measured."""
    load = bench.start_load()
    sampling = ["-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf", "-p", load.inner_pid]
    for name in ("control", "reply"):
        os.mkfifo(bench.namespace.cwd / name)
    options = ["--no-buildid", "--delay=-1", "--control=fifo:control,reply"]
    perf = start_perf(bench, "perf", "record", *options, *sampling)
    bench.namespace.run("sh", "-c", "echo enable >control; head -n 1 reply")
    start_seconds, load_before = bench.profiler.cpu_seconds(), bench.load.cpu_seconds()

    memory = PeakMemory(bench.profiler)
    memory.watch(bench.interval * bench.intervals)
    perf.send(signal.SIGINT)
    load_seconds = bench.load.cpu_seconds() - load_before
    perf.wait()
    load.kill()

    stacks = collapse_perf(bench, memory)
    figures = {
        "start_seconds": start_seconds,
        "own_seconds": bench.profiler.cpu_seconds() - start_seconds,
        "load_seconds": load_seconds,
        "samples": stacks.total,
    }
    return figures | memory_figures(memory) | describe_stacks(stacks)
