"""The history's size and speed, on the simulated hosts that docs/history.md describes."""

import argparse
import json
import os
import signal
import tempfile
import time
from pathlib import Path

from figures import print_table, print_target, spread
from measure import time_command

from harness.daemon import Daemon
from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import Process

DEFAULT_SIZE = 2**30
OUTPUTS = {
    "folded": ["x.folded"],
    "pprof": ["x.pb.gz"],
    "svg and pprof (the default)": ["x.svg", "x.pb.gz"],
}


def simulate(directory: Path, cpus: int, start: int, minutes: int, max_bytes: int) -> dict:
    program = FLAMED.with_name("simulate-history")
    with Process(program, directory, cpus, start, minutes, max_bytes) as process:
        assert process.wait(timeout=24 * 3600) == 0, process
        found = json.loads(process.stdout)
    print(
        f"{cpus} CPUs for {minutes / 60:g} h: {found['samples']:,} samples "
        f"in {found['rows']:,} rows; "
        f"{found['bytes'] / 1e6:.1f} MB, {found['bytes'] / found['samples']:.2f} bytes a sample; "
        f"{found['cpu_ns'] / found['samples'] / 1000:.1f} µs of CPU a sample to store"
    )
    return found


def measure_snapshots(
    home: Path, ranges: list[tuple[int, int]]
) -> tuple[dict[str, list[float]], float]:
    """Seconds until each output is written; and the largest process's peak, in MB."""
    seconds: dict[str, list[float]] = {name: [] for name in OUTPUTS}
    peak = 0
    with Namespace(home) as namespace:
        daemon = Daemon(namespace, home, "--comm", "nothing", "--interval", "24h")
        for since, until in ranges:
            for name, files in OUTPUTS.items():
                options = [word for file in files for word in ("-o", home / file)]
                options += [
                    "--socket",
                    daemon.socket,
                    "--since",
                    f"@{since}",
                    "--until",
                    f"@{until}",
                ]
                usage = time_command(FLAMED, "snapshot", *options)
                seconds[name].append(usage.wall_seconds)
                peak = max(peak, usage.peak_rss_bytes)
        # This includes its queries, each of which ends before its client's work begins.
        daemon.process.send(signal.SIGTERM)
        peak = max(peak, os.wait4(daemon.process.pid, 0)[2].ru_maxrss * 1024)
    return seconds, peak / 1e6


def small_host(home: Path) -> None:
    start = int(time.time()) // 3600 * 3600 - 86400
    day = simulate(home / "out", 2, start, 1440, DEFAULT_SIZE)
    print_target("a day of 2 CPUs on disk", [day["bytes"] / 1e6], 100, "MB")
    if os.geteuid() != 0:
        print("skipped: timing snapshots needs root")
        return

    short, short_peak = measure_snapshots(
        home, [(at, at + 300) for at in range(start + 600, start + 86400, 9000)]
    )
    whole, whole_peak = measure_snapshots(home, [(start, start + 86400)] * 3)
    rows = [[name, spread(short[name], "s"), spread(whole[name], "s")] for name in OUTPUTS]
    print_table(
        ["Output", "Five minutes", "The day"],
        [*rows, ["memory", spread([short_peak], "MB"), spread([whole_peak], "MB")]],
    )
    for name in OUTPUTS:
        print_target(f"five minutes as {name}", short[name], 0.2, "s")
        print_target(f"the day as {name}", whole[name], 3, "s")
    print_target("the day's memory", [whole_peak], 200, "MB")


def large_host(directory: Path, hours: float) -> None:
    allowance = int(DEFAULT_SIZE * hours / 48)
    print(f"\n{hours:g} h in {allowance / 2**20:.1f} MiB stand for 48 h in 1 GiB")
    minutes = round(hours * 60)
    kept = simulate(directory, 96, int(time.time()) - 60 * minutes, minutes, allowance)[
        "seconds_by_thinning"
    ]
    print("minutes at each step of thinning:", [seconds // 60 for seconds in kept])
    print_target("the time that 96 CPUs lost", [minutes - sum(kept) / 60], 0, "min")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--large-hours", type=float, default=0.5, help="of the 96-CPU host, in that share of 1 GiB"
    )
    parser.add_argument("--only", choices=["small", "large"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="flamed-bench-") as name:
        if arguments.only != "large":
            small_host(Path(name))
        if arguments.only != "small":
            large_host(Path(name, "large"), arguments.large_hours)


if __name__ == "__main__":
    main()
