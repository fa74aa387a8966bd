"""Real cgroups, so that programs have units."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.processes import Word, wait_until

TOP = f"flamedtest{os.getpid()}.slice"


def remove_if_empty(cgroup: Path) -> bool:
    try:
        cgroup.rmdir()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def own_slice() -> Iterator[Path]:
    """A slice of our own in the v2 hierarchy."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [fields[1] for fields in mounts if fields[2] == "cgroup2"]
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("needs a writable cgroup2 mount")
    top = Path(roots[0]) / TOP
    top.mkdir()
    yield top
    for cgroup in [*sorted(filter(Path.is_dir, top.rglob("*")), reverse=True), top]:
        wait_until(lambda cgroup=cgroup: remove_if_empty(cgroup), f"{cgroup} to empty")


def in_cgroup(cgroup: Path, *command: Word) -> list[Word]:
    """A command line that runs the command there."""
    cgroup.mkdir(parents=True, exist_ok=True)
    return ["sh", "-c", f'echo 0 >{cgroup}/cgroup.procs && exec "$@"', "sh", *command]
