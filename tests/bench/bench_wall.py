"""What `record --event wall` costs a program that switches context 100,000 times a second.

Two threads on one CPU pass a byte back and forth, with as much work between passes as gives that
rate unobserved. A second load has no work at all, and so floods. Runs with and without flamed
alternate. A slowdown is in passes a second, so it includes the tracepoint and whatever flamed
takes of that CPU. Needs root.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from figures import print_table, spread
from measure import Account, bpf_statistics

from harness.compiler import compile_workload
from harness.namespace import Namespace
from harness.processes import Word
from harness.recording import Recorder

RATE = 100_000
# In which flamed loads the unwind rules and names.
WARM_UP_SECONDS = 0.5

Figures = dict[str, float]


def run_load(namespace: Namespace, *command: Word) -> Figures:
    lines = namespace.run(*command).stdout.splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def run_observed(namespace: Namespace, event: str, seconds: float, *command: Word) -> Figures:
    with Account() as account:
        options = ["--event", event, "--no-inline", "--comm", "switches"]
        recorder = Recorder(namespace, *options, preexec_fn=account.join).wait_until_sampling()
        run_load(namespace, command[0], WARM_UP_SECONDS, *command[2:])
        own, bpf = account.cpu_seconds(), account.bpf_seconds()
        figures = run_load(namespace, *command)
        figures["own"] = 100 * (account.cpu_seconds() - own) / seconds
        figures["bpf"] = 100 * (account.bpf_seconds() - bpf) / seconds
        recording = recorder.stop()
    figures["shed"] = recording.counters.get("shed", 0) / (WARM_UP_SECONDS + seconds)
    figures["lost"] = recording.closing.lost
    return figures


def measure(
    namespace: Namespace, command: list[Word], seconds: float, runs: int
) -> list[list[str]]:
    alone: list[Figures] = []
    observed: dict[str, list[Figures]] = {"cpu": [], "wall": []}
    for _ in range(runs):
        alone.append(run_load(namespace, *command))
        for event, results in observed.items():
            results.append(run_observed(namespace, event, seconds, *command))
    # The kernel's timing of BPF slows each switch, so it has a run of its own.
    with bpf_statistics():
        timed = {event: run_observed(namespace, event, seconds, *command) for event in observed}

    usual = statistics.median(figures["passes"] for figures in alone)
    switches = [figures["switches"] for figures in alone]
    return [
        [
            spread(switches),
            event,
            spread([100 * (1 - figures["passes"] / usual) for figures in results], "%"),
            spread([timed[event]["bpf"]], "%"),
            spread([figures["own"] for figures in results], "%"),
            spread([figures["shed"] for figures in results]),
            spread([figures["lost"] for figures in results]),
        ]
        for event, results in observed.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    rows = []
    with (
        tempfile.TemporaryDirectory(prefix="flamed-bench-") as name,
        Namespace(Path(name)) as namespace,
    ):
        program = compile_workload(Path(name), "switches.c")
        for rate in RATE, 0:
            turns = int(run_load(namespace, program, 0.1, rate)["turns"])
            command: list[Word] = [program, options.seconds, rate, turns]
            rows += measure(namespace, command, options.seconds, options.runs)
    header = ["Switches a second", "Event", "Slowdown", "BPF, of a CPU", "flamed, of a CPU"]
    print_table([*header, "Waits shed a second", "Lost"], rows)


if __name__ == "__main__":
    main()
