"""Finding the CPython interpreters on this machine, and reading Python frames."""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness.paths import ROOT, WORKLOADS
from harness.stacks import Stack, Stacks

SCRIPTS = WORKLOADS / "python"
VERSIONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]

_DESCRIBE = """
import sys, sysconfig
print("%d.%d" % sys.version_info[:2] + ("t" if "t" in sys.abiflags else ""))
print(sys.executable, sys.base_prefix, sysconfig.get_path("include"), sep="\\n")
"""
_FRAME = re.compile(r"(.*) \((.*\.py|<.*>)(?::(\d+))?\)")


@dataclass(frozen=True)
class Python:
    version: str
    path: Path
    prefix: Path
    headers: Path
    origin: str

    @property
    def minor(self) -> int:
        return int(self.version.rstrip("t").split(".")[1])


def _candidates() -> list[tuple[str, Path]]:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    on_path = filter(None, (shutil.which(f"python{version}") for version in VERSIONS))
    return [
        *(("system", path) for path in Path("/usr/bin").glob("python3")),
        *(("conda", path) for path in sorted(ROOT.glob("build/tools/pythons/*/bin/python3"))),
        *(("pyenv", path) for path in sorted(pyenv.glob("versions/3.*/bin/python3"))),
        *(("path", Path(path)) for path in on_path if pyenv not in Path(path).parents),
    ]


@functools.cache
def installed() -> list[Python]:
    """One interpreter of each supported version from each origin."""
    found: dict[tuple[str, str], Python] = {}
    for origin, candidate in _candidates():
        answer = subprocess.run(
            [candidate, "-I", "-c", _DESCRIBE], capture_output=True, text=True, check=False
        )
        if answer.returncode:
            continue
        version, *paths = answer.stdout.splitlines()
        python = Python(version, *(Path(path).resolve() for path in paths), origin)
        if version.rstrip("t") in VERSIONS and all(python.path != p.path for p in found.values()):
            found.setdefault((version, origin), python)
    return list(found.values())


def each(versions: list[str] = VERSIONS, *, every_origin: bool = False) -> Any:
    """Runs a test for each version as `python`, and skips those that are not installed."""
    cases = []
    for version in versions:
        found = [python for python in installed() if python.version == version]
        for python in found if every_origin else found[:1]:
            cases.append(pytest.param(python, id=f"{version}-{python.origin}"))
        if not found:
            skip = pytest.mark.skip(f"needs Python {version}")
            cases.append(pytest.param(None, id=version, marks=skip))
    return pytest.mark.parametrize("python", cases)


def need_python(origin: str = "", version: str = "") -> Python:
    for python in installed():
        if origin in ("", python.origin) and version in ("", python.version):
            return python
    pytest.skip(f"needs a {origin} Python {version}")


def need_headers(python: Python) -> None:
    if not (python.headers / "Python.h").exists():
        pytest.skip(f"needs the headers of {python.path}")


def parse_frame(frame: str) -> tuple[str, str, int] | None:
    """The name, file and line of a Python frame. The line is 0 if it has none."""
    found = _FRAME.fullmatch(frame)
    return (found[1], found[2], int(found[3] or 0)) if found else None


def python_frames(stack: Stack) -> Stack:
    return tuple(frame for frame in stack[1:] if parse_frame(frame))


def only_python(stacks: Stacks) -> Stacks:
    """The same samples with nothing but the comm and the Python frames."""
    result = Stacks({})
    for stack, count in stacks.counts.items():
        result.counts[(stack[0], *python_frames(stack))] += count
    return result
