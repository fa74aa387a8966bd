"""Runs the stages of the tests for tests/run, and adds up their results."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

OUTCOMES = ["passed", "failed", "skipped"]
MAKE = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "WERROR=1"]
# The system tests spend much of their time waiting.
MAKE += ["WORKERS=3"]


def count_check(output: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in re.finditer(r"^\d+%: Checks: (\d+), Failures: (\d+), Errors: (\d+)$", output, re.M):
        checks, failures, errors = map(int, line.groups())
        counts.update(passed=checks - failures - errors, failed=failures + errors)
    return counts


def count_fuzzers(output: str) -> Counter[str]:
    return Counter(
        passed=len(re.findall(r"^fuzz_\w+: Done \d+ runs", output, re.M)),
        failed=len(re.findall(r"brief-fuzz-\w+\] Error", output)),
    )


def count_closing_line(output: str) -> Counter[str]:
    """Reads the last line in the style of pytest's `3 passed, 1 error in 2.1s`."""
    lines = re.findall(r"^(?:=+ |\w+: )?\d+ (?:passed|failed|skipped|error).*", output, re.M)
    synonyms = {"error": "failed", "xfailed": "skipped", "xpassed": "failed"}
    counts: Counter[str] = Counter()
    for number, word in re.findall(r"(\d+) (x?passed|x?failed|skipped|error)", "".join(lines[-1:])):
        counts[synonyms.get(word, word)] += int(number)
    return counts


@dataclass
class Stage:
    name: str
    target: str
    count: Callable[[str], Counter[str]]
    needs_root: bool = False
    niceness: int = 0


# These three give way to the guests, which lose ticks while they wait for a CPU.
LINT = Stage("lint", "lint", count_closing_line, niceness=10)
UNIT = Stage("unit", "test-unit", count_check, niceness=10)
FUZZ = Stage("fuzz", "test-fuzz", count_fuzzers, niceness=10)
VM = Stage("vm", "test-vm", count_closing_line, needs_root=True)
SYSTEM = Stage("system", "test-system", count_closing_line, needs_root=True)
STAGES = [LINT, UNIT, FUZZ, VM, SYSTEM]


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES)


def find_sudo() -> list[str]:
    """What to put before a command that needs root. Without it, those tests skip themselves."""
    if os.geteuid() == 0 or not shutil.which("sudo") or subprocess.call(["sudo", "true"]):
        return []
    # An ordinary user's PATH may lack root's tools.
    kept = [f"PATH={os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"]
    kept += [f"PYENV_ROOT={root}"] if (root := os.environ.get("PYENV_ROOT")) else []
    return ["sudo", "env", "PYTHONDONTWRITEBYTECODE=1", *kept]


def run_stage(stage: Stage, sudo: list[str], live: bool) -> Counter[str]:
    """Unless `live`, holds the output back until the end, so that stages do not mix theirs."""
    start = time.monotonic()
    print(f"== {stage.name}: started", flush=True)
    command = [*MAKE, "--keep-going", *([] if live else ["--output-sync"]), stage.target]
    command = [*sudo, *command] if stage.needs_root else ["nice", f"-{stage.niceness}", *command]
    output = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as make:
        for line in make.stdout or []:
            output += line
            if live:
                print(line, end="", flush=True)

    counts = stage.count(output)
    # A stage that broke before its tests could fail, or that ran none, has still failed.
    if not counts["failed"] and (make.returncode or not counts.total()):
        counts["failed"] = 1
    seconds = time.monotonic() - start
    print(f"{'' if live else output}== {stage.name}: {summary(counts)} in {seconds:.0f} s")
    sys.stdout.flush()
    return counts


def run_stages(chosen: list[Stage]) -> Counter[str]:
    sudo = find_sudo() if any(stage.needs_root for stage in chosen) else []

    def lane(stages: list[Stage], live: bool = False) -> Counter[str]:
        results = [run_stage(stage, sudo, live) for stage in stages if stage in chosen]
        return sum(results, Counter())

    print("== build", flush=True)
    if subprocess.call([*MAKE, "all", "man"]):
        return Counter(failed=1)
    with ThreadPoolExecutor() as pool:
        counts: Counter[str] = sum(pool.map(lane, [[VM], [UNIT, FUZZ, LINT]]), Counter())
    counts += lane([SYSTEM], live=True)
    if sudo:
        subprocess.call([*sudo, "chown", "-R", f"{os.getuid()}:{os.getgid()}", "build"])
    return counts


def main() -> int:
    names = [stage.name for stage in STAGES]
    for name in sys.argv[1:]:
        if name not in names:
            print(f"tests/run: no stage '{name}': choose from {', '.join(names)}", file=sys.stderr)
            return 2
    counts = run_stages([stage for stage in STAGES if stage.name in (sys.argv[1:] or names)])
    print(summary(counts))
    return bool(counts["failed"])


if __name__ == "__main__":
    sys.exit(main())
