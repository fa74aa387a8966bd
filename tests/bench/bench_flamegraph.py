"""From collapsed stacks to an SVG file, beside flamegraph.pl and inferno-flamegraph if installed.

The input is 200,000 distinct stacks of about 1,000 bytes, in no order, from a seeded walk through
a call graph of 20,000 functions. A tenth of it shows how the time grows. Needs no root.
"""

import argparse
import random
import shutil
import statistics
import tempfile
from pathlib import Path

from figures import print_table, print_target, spread
from measure import Usage, time_command

from harness.flame_graph import find_flamegraph_pl
from harness.paths import FLAMED
from harness.processes import Word

FUNCTIONS = 20_000
WORDS = ["parse", "buffer", "index", "query", "flush", "table", "merge", "scan", "decode", "lookup"]


def write_stacks(path: Path, count: int) -> None:
    chance = random.Random(1)
    names = [
        "{}::{}::{}_{}".format(*chance.choices(WORDS, k=3), number) for number in range(FUNCTIONS)
    ]
    # Most calls go to one callee, as in real programs, so stacks share their outer frames.
    callees = [chance.sample(range(FUNCTIONS), 6) for _ in names]
    odds = [0] * 24 + [1, 1, 1, 2, 2, 3, 4, 5]
    seen: set[int] = set()
    with path.open("w") as out:
        while len(seen) < count:
            function = process = chance.randrange(8)
            frames = [f"service{process}"]
            for choice in chance.choices(odds, k=chance.randint(20, 56)):
                function = callees[function][choice]
                frames.append(names[function])
            stack = ";".join(frames)
            if hash(stack) not in seen:
                seen.add(hash(stack))
                out.write(f"{stack} {int(chance.paretovariate(1.5))}\n")


def find_tools() -> dict[str, list[Word]]:
    """Commands that take a file and write to standard output."""
    tools: dict[str, list[Word]] = {"flamed": [FLAMED, "report", "--format", "svg", "-o", "-"]}
    if script := find_flamegraph_pl():
        tools["flamegraph.pl"] = ["perl", script]
    if inferno := shutil.which("inferno-flamegraph"):
        tools["inferno"] = [inferno]
    for missing in sorted({"flamegraph.pl", "inferno"} - tools.keys()):
        print(f"skipped: {missing} is not installed")
    return tools


def ratios(ours: list[Usage], theirs: list[Usage], figure: str) -> list[float]:
    usual = statistics.median(getattr(usage, figure) for usage in theirs)
    return [getattr(usage, figure) / usual for usage in ours]


def print_results(runs: dict[str, list[Usage]]) -> None:
    rows = [
        [
            name,
            spread([usage.wall_seconds for usage in usages], "s"),
            spread([usage.cpu_seconds for usage in usages], "s"),
            spread([usage.peak_rss_bytes / 1e6 for usage in usages], "MB"),
        ]
        for name, usages in runs.items()
    ]
    print_table(["", "Time", "CPU", "Peak memory"], rows)
    print()
    ours = runs["flamed"]
    for peer, limit in ("flamegraph.pl", 0.1), ("inferno", 1), ("flamed, a tenth", 12):
        if peer in runs:
            print_target(
                f"time over that of {peer}", ratios(ours, runs[peer], "wall_seconds"), limit
            )
    for peer in sorted({"flamegraph.pl", "inferno"} & runs.keys()):
        print_target(f"memory over that of {peer}", ratios(ours, runs[peer], "peak_rss_bytes"), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", type=int, default=200_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    tools = find_tools()

    with tempfile.TemporaryDirectory(prefix="flamed-bench-") as directory:
        whole, tenth = Path(directory, "whole.folded"), Path(directory, "tenth.folded")
        write_stacks(whole, options.stacks)
        write_stacks(tenth, options.stacks // 10)
        print(f"{options.stacks:,} stacks, {whole.stat().st_size / 1e6:.0f} MB\n")

        commands = {name: [*command, whole] for name, command in tools.items()}
        commands["flamed, a tenth"] = [*tools["flamed"], tenth]
        runs: dict[str, list[Usage]] = {name: [] for name in commands}
        for _ in range(options.runs):
            for name, command in commands.items():
                runs[name].append(time_command(*command))
    print_results(runs)


if __name__ == "__main__":
    main()
