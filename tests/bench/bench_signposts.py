"""What a signpost and a call under --span-of cost the thread that runs them, and the recorder.

The program times a loop by its own CPU clock, which includes the kernel's time in each trap. The
loop itself is not subtracted. Needs root.
"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from figures import print_table, print_target, spread
from measure import Account

from harness.compiler import compile_workload
from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import run
from harness.spans import INCLUDE

UNOBSERVED_TURNS = 500_000_000
# Title, the workload's mode, how many of the thing a turn has, and record's options.
CASES = [
    ("A signpost", "span", 2, []),
    ("A signpost with a message", "message", 2, []),
    ("A call under --span-of", "call", 1, ["--span-of", "tiny"]),
]


def observe(directory: Path, options: list[str], command: list, turns: int) -> tuple[float, float]:
    """Nanoseconds for each turn: in the program, and in all of flamed's processes."""
    with Namespace(directory) as namespace, Account() as account:
        record = [FLAMED, "record", "-F", 99, "-o", "out.pb.gz", *options]
        result = namespace.run(*record, "--", *command, turns, preexec_fn=account.join)
        total_ns = 1e9 * account.cpu_seconds() / turns
    counted = re.search(r"(\d+) spans, 0 events, 0 unmatched, 0 dropped", result.stderr)
    if not counted or int(counted[1]) != turns:
        print(f"note: not all of {turns} spans were kept:\n{result.stderr}")
    return float(result.stdout), total_ns - float(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--turns", type=int, default=500_000, help="while observed")
    options = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("this benchmark needs root")

    rows, unobserved = [], {}
    with tempfile.TemporaryDirectory() as name:
        program = compile_workload(Path(name), "probe_cost.c", INCLUDE)
        for title, mode, each, flags in CASES:
            runs = range(options.runs)
            alone = [float(run(program, mode, UNOBSERVED_TURNS).stdout) / each for _ in runs]
            seen = [observe(Path(name), flags, [program, mode], options.turns) for _ in runs]
            costs = [spread([pair[i] / each for pair in seen], "ns") for i in range(2)]
            rows.append([title, spread(alone, "ns"), *costs])
            unobserved[title] = alone

    print(f"Medians (least-greatest) of {options.runs} runs of {options.turns:,} spans.\n")
    print_table(["", "Unobserved", "Observed", "flamed, start to saved file"], rows)
    print()
    for title, *_ in CASES[:2]:
        print_target(f"{title}, unobserved,", unobserved[title], 2, "ns")


if __name__ == "__main__":
    main()
