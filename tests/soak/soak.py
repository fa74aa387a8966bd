"""The daemon under process, binary and container churn, with snapshots and push running.

Fails unless memory and descriptors stay flat and every sample is accounted for. Needs root.
"""

import argparse
import contextlib
import itertools
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.compiler import compile_workload
from harness.daemon import Daemon, stored
from harness.limits import Limits
from harness.namespace import Namespace
from harness.receiver import Push, Receiver

HZ = 99
LOOK_SECONDS = 5
SNAPSHOTS = [
    ["-o", "minute.svg"],
    ["--since", "1h", "-o", "all.pb.gz"],
    ["-d", "1s", "-F", "499", "-o", "burst.folded"],
    ["--container", "box-*", "--format", "folded", "-o", "-"],
]
# From the middle third to the last, since the first fills the caches.
MOST_GROWTH = 1.05
SPARE = {"daemon KiB": 256, "helpers KiB": 256, "push KiB": 256, "descriptors": 8}


@dataclass(frozen=True)
class Holding:
    kibibytes: int
    descriptors: int


def holding(*pids: int) -> Holding:
    """Private memory and open descriptors."""
    kibibytes = descriptors = 0
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found = re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
            kibibytes += sum(map(int, found))
            descriptors += len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return Holding(kibibytes, descriptors)


def look(daemon: int, push: int) -> dict[str, int]:
    children = Path(f"/proc/{daemon}/task/{daemon}/children").read_text().split()
    parts = {
        "daemon KiB": holding(daemon),
        "helpers KiB": holding(*map(int, children)),
        "push KiB": holding(push),
    }
    descriptors = sum(part.descriptors for part in parts.values())
    return {name: part.kibibytes for name, part in parts.items()} | {"descriptors": descriptors}


class Verdicts:
    def __init__(self) -> None:
        self.failures = 0

    def check(self, held: bool, what: str) -> None:
        print(f"{'ok    ' if held else 'FAILED'} {what}")
        self.failures += not held

    def check_flat(self, looks: list[dict[str, int]]) -> None:
        third = len(looks) // 3
        for name, spare in SPARE.items():
            values = [each[name] for each in looks]
            first, middle, last = (median(values[i * third :][:third]) for i in range(3))
            thirds = f"{first:,.0f}, {middle:,.0f} and {last:,.0f}"
            what = f"{name} by thirds: {thirds}; at most {max(values):,}"
            self.check(last <= MOST_GROWTH * middle + spare, what)


def watch(
    daemon: Daemon, measure: Callable[[], dict[str, int]], seconds: float
) -> list[dict[str, int]]:
    looks = []
    end = time.monotonic() + seconds
    for turn, options in enumerate(itertools.cycle(SNAPSHOTS)):
        time.sleep(LOOK_SECONDS)
        looks.append(measure())
        daemon.ask("snapshot", *options)
        if turn % 12 == 0:
            gauges = daemon.status()["pipeline"]
            shown = {name: gauges[name] for name in gauges if re.search(r"known$|bytes$", name)}
            print(looks[-1] | shown, flush=True)
        if time.monotonic() > end:
            break
    return looks


def soak(home: Path, options: argparse.Namespace, verdicts: Verdicts) -> None:
    program = compile_workload(home, "spin.c")
    with contextlib.ExitStack() as stack:
        limits = stack.enter_context(Limits(options.cpus))
        receiver = stack.enter_context(Receiver()).open()
        namespace = stack.enter_context(Namespace(home))
        namespace.run("mount", "-t", "tmpfs", "none", "/var/lib")
        daemon = Daemon(namespace, home, "-F", HZ, "--interval", "15s", "--keep-exports", "2m")
        push = Push("pyroscope", receiver.url, daemon.directory, "--state-dir", home / "push")
        pusher = stack.enter_context(push.start())
        churn = namespace.start(
            *(Path(__file__).resolve().parent / "churn", program, limits.unified),
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            preexec_fn=limits.join,
        )
        looks = watch(daemon, lambda: look(daemon.process.pid, pusher.pid), options.minutes * 60)
        (home / "stop").touch()
        churn.finish()
        due = HZ * limits.cpu_seconds()
        daemon.snapshot()
        status = daemon.status()
        taken = daemon.stop()
        pusher.stop()
        push.once()

        print(f"\n{(home / 'rounds').read_text().strip()} rounds of churn\n{daemon.process.stderr}")
        verdicts.check_flat(looks)
        kept = stored(daemon.directory)
        load = stored(daemon.directory, "--cgroup", f"/{limits.unified.name}*")
        boxes = stored(daemon.directory, "--comm", "boxed")
        labelled = stored(daemon.directory, "--comm", "boxed", "--container", "box-*")
        sent = receiver.totals().total()

    lost, skipped = status["samples"]["lost"], status["samples"]["skipped"]
    verdicts.check(kept.total == taken, f"{taken:,} samples taken, {kept.total:,} in the history")
    verdicts.check(kept.through("[lost]").total == lost, f"{lost:,} of them lost, and counted")
    verdicts.check(sent == taken, f"{sent:,} pushed")
    # Processes that live about as long as a tick lasts are hit by chance.
    slack = 0.02 * due + 3 * due**0.5
    verdicts.check(
        due - skipped - slack <= load.total <= due + slack,
        f"the load has {load.total:,}, and its CPU time calls for {due:,.0f}",
    )
    verdicts.check(load.whole_share() >= 0.98, f"{load.whole_share():.2%} of those are whole")
    share = labelled.total / boxes.total
    verdicts.check(share >= 0.9, f"{share:.2%} of those in containers have the container's name")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="(30)")
    parser.add_argument("--cpus", type=float, default=0.5, help="the load's limit (0.5)")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cgroups are removed
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory(prefix="flamed-soak-") as home:
        soak(Path(home), options, verdicts)
    return int(verdicts.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
