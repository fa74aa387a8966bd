"""What profiling a Python program costs at 99 Hz: flamed, py-spy --native and cProfile.

The samplers attach to a program whose stack is 30 Python frames deep. CPU is that of all of a
profiler's processes plus its BPF time, writing the output included. Needs root.
"""

import argparse
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from figures import print_table, print_target, spread
from measure import Account, bpf_statistics
from profilers import PY_SPY

from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import Process
from harness.pythons import SCRIPTS
from harness.stacks import Stacks

HAVE_PY_SPY = shutil.which(PY_SPY)
# The command, to which the pid is added. Each says "sampling" once it is.
SAMPLERS = {
    "flamed": [FLAMED, "record", "--line-numbers", "-F", 99, "-o", "out.folded", "-p"],
    "py-spy": [PY_SPY, "record", "--native", "-r", 99, "-f", "raw", "-o", "out.folded", "-p"],
}
# Title, unit, figure.
ROWS = [
    ("CPU while sampling", "%", "steady"),
    ("CPU with start-up", "%", "total"),
    ("BPF time a sample", "ns", "bpf_ns"),
    ("Samples", "", "samples"),
    ("Stacks from <module> to the view", "%", "right"),
    ("The program's slowdown", "x", "slowdown"),
]

Figures = dict[str, float]


def serve(program: Process, seconds: float) -> float:
    """Lets the program work, and returns its requests a second."""
    os.write(program.popen.stdin.fileno(), f"{seconds}\n".encode())
    return float(program.wait_for_output(r"rate (\S+)\n")[1])


def sample(name: str, namespace: Namespace, program: Process, seconds: float) -> Figures:
    with Account() as account:
        sampler = namespace.start(*SAMPLERS[name], program.inner_pid, preexec_fn=account.join)
        sampler.wait_for_output("[Ss]ampling")
        start_up = account.cpu_seconds()
        rate = serve(program, seconds)
        bpf = account.bpf_seconds()
        assert sampler.stop(signal.SIGINT) == 0, sampler
        cost = account.cpu_seconds() + bpf

    stacks = Stacks.read(namespace.cwd / "out.folded")
    right = stacks.matching("...;<module> (*);main (*);layer_23 (*);...;view (*);...")
    return {
        "rate": rate,
        "steady": 100 * (cost - start_up) / seconds,
        "total": 100 * cost / seconds,
        "samples": stacks.total,
        "right": 100 * right.total / stacks.total,
    } | ({"bpf_ns": 1e9 * bpf / stacks.total} if bpf else {})


def run_once(name: str, options: argparse.Namespace) -> Figures:
    wrapper = ["-m", "cProfile", "-o", "out.pstats"] if name == "cProfile" else []
    with tempfile.TemporaryDirectory() as directory, Namespace(Path(directory)) as namespace:
        command = [options.python, *wrapper, SCRIPTS / "service.py"]
        program = namespace.start(*command, stdin=subprocess.PIPE)
        with program.popen.stdin:
            program.wait_for_output("ready")
            if name in SAMPLERS:
                return sample(name, namespace, program, options.seconds)
            return {"rate": serve(program, options.seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--python", default="/usr/bin/python3")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("this benchmark needs root")
    if not HAVE_PY_SPY:
        print("py-spy is not installed, so it is left out")

    names = ["alone", "flamed", *(["py-spy"] if HAVE_PY_SPY else []), "cProfile"]
    runs: dict[str, list[Figures]] = {name: [] for name in names}
    with bpf_statistics():
        for _ in range(options.runs):
            for name, results in runs.items():
                results.append(run_once(name, options))
    alone = statistics.median(run["rate"] for run in runs["alone"])
    for run in (run for results in runs.values() for run in results):
        run["slowdown"] = alone / run["rate"]

    print(
        f"{options.python}: medians (least-greatest) of {options.runs} x {options.seconds:g} s.\n"
    )
    rows = [
        [title, *(spread([run[key] for run in each if key in run], unit) for each in runs.values())]
        for title, unit, key in ROWS
    ]
    print_table(["", *runs], rows)
    if HAVE_PY_SPY:
        print()
        for title, _, key in ROWS[:2]:
            pairs = zip(runs["flamed"], runs["py-spy"], strict=True)
            print_target(f"{title}, over py-spy's,", [a[key] / b[key] for a, b in pairs], 0.25)


if __name__ == "__main__":
    main()
