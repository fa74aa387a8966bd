"""Running each profiler beside a load, in a namespace of their own, and taking its costs."""

import json
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import Account, PeakMemory

from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import Process, Word
from harness.recording import parse_counters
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


def flamed_samples(bench: Bench) -> int:
    status = bench.namespace.run(FLAMED, "status", "--socket", "socket", "--json")
    return json.loads(status.stdout)["samples"]["total"]


def flamed_window(bench: Bench, memory: PeakMemory, seconds: float) -> Figures:
    """A whole number of intervals holds as many exports, wherever it starts."""

    def clocks() -> Figures:
        return {
            "own_seconds": bench.profiler.cpu_seconds(),
            "bpf_seconds": bench.profiler.bpf_seconds(),
            "load_seconds": bench.load.cpu_seconds(),
            "wall_seconds": time.monotonic(),
        }

    before = {"samples": flamed_samples(bench)} | clocks()
    memory.watch(seconds)
    after = clocks() | {"samples": flamed_samples(bench)}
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
    daemon = bench.namespace.start(
        FLAMED, "daemon", *options, env={"FLAMED_DEBUG": 1}, preexec_fn=bench.profiler.join
    )
    daemon.wait_for((directory / "socket").exists, "the socket")
    flamed_samples(bench)
    figures = {
        "start_wall_seconds": time.monotonic() - started,
        "start_seconds": bench.profiler.cpu_seconds(),
    }

    bench.start_load()
    memory = PeakMemory(bench.profiler)
    cold = flamed_window(bench, memory, bench.interval)
    figures |= {f"cold_{name}": value for name, value in cold.items()}
    figures |= flamed_window(bench, memory, bench.interval * bench.intervals)
    total = flamed_samples(bench)
    assert daemon.stop() == 0, daemon

    if total:
        figures["in_kernel"] = parse_counters(daemon.stderr)["finished_in_kernel"] / total
    exports = [path.read_text() for path in (directory / "out").glob("[0-9]*.folded")]
    return figures | memory_figures(memory) | describe_stacks(Stacks.parse("".join(exports)))


def start_perf(bench: Bench, *command: Word) -> Process:
    environment = {"DEBUGINFOD_URLS": "", "HOME": bench.namespace.cwd}
    return bench.namespace.start(*command, env=environment, preexec_fn=bench.profiler.join)


def collapse_perf(bench: Bench, memory: PeakMemory, options: str) -> Stacks:
    pipeline = f"perf script --no-inline -F comm,ip,sym,dso {options} | awk -f {COLLAPSE_PERF}"
    script = start_perf(bench, "bash", "-o", "pipefail", "-c", pipeline)
    while script.popen.poll() is None:
        memory.look()
        time.sleep(0.02)
    return Stacks.parse(script.finish().stdout)


def run_perf(bench: Bench) -> Figures:
    """Its time in the timer interrupt cannot be measured, and is left out in its favour."""
    load = bench.start_load()
    sampling = ["-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf", "-p", load.inner_pid]
    perf = start_perf(bench, "perf", "record", "--no-buildid", "--clockid=monotonic", *sampling)
    data = bench.namespace.cwd / "perf.data"
    perf.wait_for(lambda: data.exists() and data.stat().st_size, "perf.data")
    start_seconds, load_before = bench.profiler.cpu_seconds(), bench.load.cpu_seconds()
    started = time.monotonic()

    memory = PeakMemory(bench.profiler)
    memory.watch(bench.interval * bench.intervals)
    perf.send(signal.SIGINT)
    load_seconds = bench.load.cpu_seconds() - load_before
    perf.wait()
    load.kill()
    record_seconds = bench.profiler.cpu_seconds()

    # The first few samples show what `perf script` spends on loading symbols.
    collapse_perf(bench, memory, f"--time ,{started + 0.1:.6f}")
    loading_seconds = bench.profiler.cpu_seconds() - record_seconds
    stacks = collapse_perf(bench, memory, "")
    figures = {
        "start_seconds": start_seconds + loading_seconds,
        "own_seconds": bench.profiler.cpu_seconds() - start_seconds - 2 * loading_seconds,
        "load_seconds": load_seconds,
        "samples": stacks.total,
    }
    return figures | memory_figures(memory) | describe_stacks(stacks)
