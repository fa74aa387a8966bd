"""Building the programs in tests/workloads."""

import hashlib
from pathlib import Path

from harness.paths import WORKLOADS
from harness.processes import Word, run

DEFAULT_COMPILERS = {".c": "gcc", ".S": "gcc", ".cc": "g++", ".cpp": "g++", ".rs": "rustc"}


def default_compiler(source: str | Path) -> str:
    return DEFAULT_COMPILERS[Path(source).suffix]


def compile_workload(
    directory: Path, source: str | Path, *flags: Word, cc: str = "", name: str = ""
) -> Path:
    """Builds a source, once for each set of flags, and returns the program. Do not change it.

    C and C++ are built as distributions build them, optimised and without frame pointers, unless
    `flags` say otherwise. The program, and so its comm, is called `name` or after the source.
    """
    cc = cc or default_compiler(source)
    key = hashlib.sha256(repr((source, flags, cc)).encode()).hexdigest()[:12]
    program = directory / key / (name or Path(source).stem)
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        usual = ["-O"] if cc == "rustc" else ["-O2", "-fomit-frame-pointer", "-pthread", "-I."]
        run(cc, *usual, WORKLOADS / source, *flags, "-o", program, cwd=WORKLOADS)
    return program
