"""Runs each linter on the files that it knows. Started by `make lint`, which gives C's flags."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

FOLDERS = [".ci", "bpf", "daemon", "include", "packaging", "tests"]
# Each release of clang-format lays code out a little differently.
CLANG_FORMAT = "clang-format-14"
CLANG_TIDY = shutil.which("clang-tidy-14") or "clang-tidy"
NOISE = re.compile(
    r"^(\d+ (warning|error).* generated|Error while processing .*)\.\n", re.MULTILINE
)


@dataclass
class Linter:
    name: str
    pattern: str  # of the paths that it checks; a script without a suffix counts as .sh or .py
    command: list[str]
    after_files: list[str] = field(default_factory=list)
    files_per_run: int = 10_000


def linters() -> list[Linter]:
    def tidy(name: str, pattern: str, flags: str) -> Linter:
        return Linter(name, pattern, [CLANG_TIDY, "--quiet"], ["--", *shlex.split(flags)], 4)

    other_architecture = rf"(?!.*/arch_(?!{os.environ['ARCH']}\.c))"
    tsc = "tsc --allowJs --checkJs --noEmit --strict --skipLibCheck --target es2022"
    mypy = "mypy --strict --scripts-are-modules --cache-dir build/cache/mypy"
    return [
        Linter("clang-format", r".*\.(c|h|cc|cpp)", [CLANG_FORMAT, "--dry-run", "--Werror"]),
        Linter("layers", r"(bpf|daemon|include)/.*\.[ch]", ["python3", "tests/lint/layers.py"]),
        Linter("shellcheck", r".*\.(sh|bash)", ["shellcheck", "--external-sources"]),
        Linter("ruff check", r".*\.py", ["ruff", "check", "--quiet"]),
        Linter("ruff format", r".*\.py", ["ruff", "format", "--diff", "--quiet"]),
        Linter(
            "mypy",
            r"(packaging/.*|tests/(lint/.*|stages|vm/(?!test_|conftest).*))\.py",
            mypy.split(),
        ),
        Linter("eslint", r".*\.[cm]?js", ["eslint", "--config", "tests/lint/eslint.config.cjs"]),
        Linter("tsc", r"daemon/.*\.js", tsc.split()),
        tidy("clang-tidy", other_architecture + r"(daemon|tests)/.*\.c", os.environ["C_FLAGS"]),
        tidy("clang-tidy for BPF", r"bpf/.*\.bpf\.c", os.environ["BPF_FLAGS"]),
    ]


def typed_name(path: Path) -> str:
    """The path, with the suffix that its #! line implies if it is a script."""
    with path.open("rb") as file:
        first = file.readline(100).strip()
    if first.startswith(b"#!") and path.suffix not in (".py", ".sh"):
        if first.endswith(b"python3"):
            return f"{path}.py"
        if first.endswith((b"/sh", b"bash")):
            return f"{path}.sh"
    return str(path)


def find_files(names: list[str]) -> list[Path]:
    found: set[Path] = set()
    for name in names:
        path = Path(os.path.relpath(name))
        found.update(path.rglob("*") if path.is_dir() else [path])
    return sorted(path for path in found if path.is_file())


def run(linter: Linter, files: list[str]) -> str | None:
    """What the linter has against the files, or None."""
    result = subprocess.run(
        [*linter.command, *files, *linter.after_files],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    return NOISE.sub("", result.stdout) if result.returncode else None


def main() -> int:
    for name in sys.argv[1:]:
        if not Path(name).exists():
            sys.exit(f"lint: {name}: no such file or folder")
    files = {str(path): typed_name(path) for path in find_files(sys.argv[1:] or FOLDERS)}

    passed = failed = skipped = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {}
        for linter in linters():
            chosen = [path for path, typed in files.items() if re.fullmatch(linter.pattern, typed)]
            if chosen and not shutil.which(linter.command[0]):
                print(f"{linter.name}: skipped, as {linter.command[0]} is not installed")
                skipped += 1
            elif chosen:
                step = linter.files_per_run
                batches = [chosen[i : i + step] for i in range(0, len(chosen), step)]
                jobs[linter.name] = [pool.submit(run, linter, batch) for batch in batches]

        for name, runs in jobs.items():
            complaints = [text for job in runs if (text := job.result()) is not None]
            if complaints:
                print(f"{name} failed:", *complaints, sep="\n", flush=True)
            failed += bool(complaints)
            passed += not complaints
    print(f"lint: {passed} passed, {failed} failed, {skipped} skipped")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
