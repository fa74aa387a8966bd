"""Running each profiler beside a load, in a namespace of their own, and taking its costs."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from loads import Load, Script
from measure import Account, PeakMemory

from harness.namespace import Namespace
from harness.paths import FLAMED, ROOT
from harness.processes import Process, Word, wait_until
from harness.recording import STARTING_LINE
from harness.shapes import ENTRY_POINTS
from harness.stacks import Stacks

RATE = 99
PY_SPY = shutil.which("py-spy") or str(ROOT / "build/tools/venv/bin/py-spy")
COLLAPSE_PERF = Path(__file__).with_name("collapse_perf.awk")

# Named measurements of one run. Those in seconds are CPU time unless they say "wall".
Figures = dict[str, float]


@dataclass
class Bench:
    """One run of one profiler. The load's shell exists from the start, and waits for `release`."""

    namespace: Namespace
    profiler: Account
    load: Account
    script: Script
    warm_up: float
    seconds: int
    shell: Process = field(init=False)
    memory: PeakMemory = field(init=False)

    def __post_init__(self) -> None:
        self.memory = PeakMemory(self.profiler)
        self.shell = self.namespace.start(
            *("sh", "-c", f"read -r go\n{self.script.text}"),
            env={"PATH": os.defpath},
            stdin=subprocess.PIPE,
            preexec_fn=self.load.join,
        )

    def start(self, *command: Word) -> Process:
        environment = {"DEBUGINFOD_URLS": "", "HOME": self.namespace.cwd}
        return self.namespace.start(*command, env=environment, preexec_fn=self.profiler.join)

    def release(self) -> None:
        assert self.shell.popen.stdin
        self.shell.popen.stdin.close()
        self.shell.wait_for_output("ready")

    def clocks(self) -> Figures:
        return {
            "own_seconds": self.profiler.cpu_seconds(),
            "bpf_seconds": self.profiler.bpf_seconds(),
            "load_seconds": self.load.cpu_seconds(),
            "wall_seconds": time.monotonic(),
        } | ({"work": self.script.work(self.shell)} if self.script.work else {})

    def window(self) -> Figures:
        before = self.clocks()
        self.memory.watch(self.seconds)
        return {name: value - before[name] for name, value in self.clocks().items()}

    def measure(self) -> Figures:
        """For a profiler that is sampling already."""
        start_up = {"start_seconds": self.profiler.cpu_seconds()}
        self.release()
        self.memory.watch(self.warm_up)
        return start_up | self.window()

    def memory_figures(self) -> Figures:
        return {"process_bytes": self.memory.process_bytes, "map_bytes": self.memory.map_bytes}


Profiler = Callable[[Bench], Figures]


def run_under(load: Load, profiler: Profiler, files: Path, seconds: int, warm_up: float) -> Figures:
    with (
        tempfile.TemporaryDirectory(prefix="flamed-bench-") as directory,
        Account() as ours,
        Account() as theirs,
        Namespace(Path(directory)) as namespace,
    ):
        script = load.prepare(files)
        return profiler(Bench(namespace, ours, theirs, script, warm_up * (not load.cold), seconds))


def megabytes(run: Figures) -> float:
    return (run["process_bytes"] + run["map_bytes"]) / 1e6


def describe_stacks(stacks: Stacks) -> Figures:
    if not stacks.total:
        return {}
    frames = sum((len(stack) - 1) * count for stack, count in stacks.counts.items())
    whole = stacks.user().matching(*ENTRY_POINTS).total
    return {"whole": whole / stacks.total, "depth": frames / stacks.total}


def run_alone(bench: Bench) -> Figures:
    figures = bench.measure()
    return {name: figures[name] for name in ("work", "wall_seconds") if name in figures}


def run_flamed(bench: Bench, daemon: Sequence[Word] = (FLAMED, "daemon")) -> Figures:
    """The window lasts one interval, so it holds one round of exports wherever it starts."""
    options = ["--interval", bench.seconds, "--output-dir", "out", "--socket", "socket"]
    started = time.monotonic()
    process = bench.start(*daemon, "-c", os.devnull, "-F", RATE, *options)
    process.wait_for_output(STARTING_LINE)
    figures = {"start_wall_seconds": time.monotonic() - started} | bench.measure()

    # A snapshot closes the open slot, and so brings the counters up to date.
    bench.namespace.run(FLAMED, "snapshot", "--socket", "socket", "-d", "100ms", "-o", "-")
    status = bench.namespace.run(FLAMED, "status", "--socket", "socket", "--json")
    samples = json.loads(status.stdout)["samples"]
    if samples["total"]:
        figures["in_kernel"] = samples["finished_in_kernel"] / samples["total"]
        figures["bpf_ns"] = 1e9 * bench.profiler.bpf_seconds() / samples["total"]
        figures["degraded"] = (samples["lost"] + samples["estimated"]) / samples["total"]
        figures["rate"] = samples["total"] / bench.load.cpu_seconds()
    assert process.stop() == 0, process

    exports = (bench.namespace.cwd / "out").glob("[0-9]*.folded")
    stacks = Stacks.parse("".join(path.read_text() for path in exports))
    return figures | bench.memory_figures() | describe_stacks(stacks)


def run_other(command: str, bench: Bench) -> Figures:
    """For a profiler of whole systems, which has started once it holds BPF maps and is quiet."""

    def is_quiet() -> bool:
        before = bench.profiler.cpu_seconds()
        bench.memory.watch(2)
        return bench.profiler.map_bytes() > 0 and bench.profiler.cpu_seconds() - before < 0.05

    profiler = bench.start("sh", "-c", command)
    profiler.wait_for(is_quiet, "the end of its start-up")
    figures = bench.measure()
    assert profiler.popen.poll() is None, profiler
    return figures | bench.memory_figures()


def finish_recording(bench: Bench, recorder: Process) -> Figures:
    """Measures a profiler that writes its output when it is interrupted."""
    start_seconds = bench.profiler.cpu_seconds()
    figures = bench.window()
    recorder.send(signal.SIGINT)
    wait_until(lambda: recorder.popen.poll() is not None, "the recording")
    bench.shell.kill()
    return figures | {"start_seconds": start_seconds}


def conclude(bench: Bench, figures: Figures, stacks: Stacks) -> Figures:
    del figures["bpf_seconds"]
    figures["own_seconds"] = bench.profiler.cpu_seconds() - figures["start_seconds"]
    figures["rate"] = stacks.total / figures["load_seconds"]
    return figures | bench.memory_figures()


def run_perf(bench: Bench) -> Figures:
    """In perf's favour, the time that it spends copying stacks in the timer interrupt cannot be
    measured."""
    for name in ("control", "reply"):
        os.mkfifo(bench.namespace.cwd / name)
    sampling = ["-e", "cpu-clock", "-F", RATE, "--call-graph", "dwarf", "-p", bench.shell.inner_pid]
    options = ["--no-buildid", "--delay=-1", "--control=fifo:control,reply"]
    perf = bench.start("perf", "record", *options, *sampling)
    bench.namespace.run("sh", "-c", "echo ping >control; head -n 1 reply")
    bench.release()
    bench.memory.watch(bench.warm_up)
    bench.namespace.run("sh", "-c", "echo enable >control; head -n 1 reply")
    figures = finish_recording(bench, perf)

    pipeline = f"perf script --no-inline -F comm,ip,sym,dso | awk -f {COLLAPSE_PERF}"
    script = bench.start("bash", "-o", "pipefail", "-c", pipeline)
    while script.popen.poll() is None:
        bench.memory.watch(0.05)
    stacks = Stacks.parse(script.finish().stdout)
    return conclude(bench, figures, stacks) | describe_stacks(stacks)


def run_py_spy(bench: Bench) -> Figures:
    bench.release()
    time.sleep(bench.warm_up)
    options = ["--native", "--subprocesses", "-r", RATE, "-f", "raw", "-o", "out.folded"]
    spy = bench.start(PY_SPY, "record", *options, "-p", bench.shell.inner_pid)
    spy.wait_for_output("Sampling")
    figures = finish_recording(bench, spy)
    return conclude(bench, figures, Stacks.read(bench.namespace.cwd / "out.folded"))
