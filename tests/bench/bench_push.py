"""What one host sends in a minute, and what that costs it: the figures behind docs/fleet.md."""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

from figures import print_table

from harness.daemon import Daemon, stored
from harness.namespace import Namespace
from harness.paths import FLAMED, WORKLOADS
from harness.processes import Process
from harness.pushed import PATHS
from harness.receiver import Push, Receiver

HEADER = ["Host", "Protocol", "Budget", "Samples", "Stacks sent", "Requests"]
HEADER += ["KB raw", "KB sent", "CPU ms", "Peak MB", "Idle MB"]


def simulate(directory: Path, cpus: int, minutes: int) -> None:
    start = int(time.time()) // 60 * 60 - 60 * (minutes + 2)
    program = FLAMED.with_name("simulate-history")
    with Process(program, directory, cpus, start, minutes, 2**30) as process:
        assert process.wait(timeout=3600) == 0, process


def record_real_host(home: Path, minutes: int) -> None:
    """A Python service, and a compiler that starts anew every few seconds."""
    source = WORKLOADS / "inlined.cc"
    with Namespace(home) as namespace:
        time.sleep(60 - time.time() % 60)
        daemon = Daemon(namespace, home, "--exports", "none")
        namespace.start("python3", WORKLOADS / "demo/shop.py")
        compile_once = f"g++ -O2 -include regex -include iostream -c -o /dev/null {source}"
        namespace.start("sh", "-c", f"while {compile_once}; do :; done")
        time.sleep(60 * minutes - 0.5 - time.time() % 60)
        daemon.stop()


def measure(title: str, directory: Path, protocol: str, budget: str) -> list[str]:
    """Each figure but memory is for a minute."""
    total = stored(directory).total
    with Receiver().open() as receiver, tempfile.TemporaryDirectory() as state:
        push = Push(protocol, receiver.url, directory, "--budget", budget, "--state-dir", state)
        with push.start() as process:
            process.wait_for(lambda: receiver.requests, "a request")
            process.wait_for(lambda: push.status()["sent_samples"] == total, "every sample")
            cpu_ns = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
            memory = Path(f"/proc/{process.pid}/status").read_text()
        status = push.status()
    assert receiver.counts.total() == total
    sums = [total, sum(profile.rows for profile in receiver.accepted), status["sent_profiles"]]
    sums += [status["sent_raw_bytes"] / 1e3, status["sent_bytes"] / 1e3, cpu_ns / 1e6]
    figures = [value / status["intervals"] for value in sums]
    figures += [int(kib) * 1024 / 1e6 for kib in re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", memory)]
    return [title, protocol, budget, *(f"{figure:,.0f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=1)
    parser.add_argument("--only", choices=["real", "simulated"])
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory(prefix="flamed-bench-") as name:
        home = Path(name)
        hosts = []
        if arguments.only != "simulated" and os.geteuid() != 0:
            print("skipped: recording a real host needs root")
        elif arguments.only != "simulated":
            record_real_host(home, arguments.minutes)
            hosts.append(("Python and g++", home / "out", ["1MiB"]))
        if arguments.only != "real":
            for cpus, budgets in {8: ["64MiB", "1MiB", "128KiB", "22KiB"], 64: ["1MiB"]}.items():
                simulate(home / str(cpus), cpus, arguments.minutes)
                hosts.append((f"{cpus} simulated CPUs", home / str(cpus), budgets))
        for title, directory, budgets in hosts:
            rows += [measure(title, directory, one, budget) for budget in budgets for one in PATHS]
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
