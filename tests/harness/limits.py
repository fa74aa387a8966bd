"""A cgroup with limits, on either version of the hierarchy, so that an overload stays bounded."""

import contextlib
import os
import signal
import tempfile
from pathlib import Path

from harness.processes import wait_until

PERIOD_US = 100_000


def _mounts() -> list[list[str]]:
    return [line.split() for line in Path("/proc/mounts").read_text().splitlines()]


def _parent(controller: str) -> tuple[Path, int]:
    """Where to make a cgroup with this controller, and that hierarchy's version."""
    own = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for _, where, kind, options, *_ in _mounts():
        if kind == "cgroup" and controller in options.split(","):
            below = next(path for _, names, path in own if controller in names.split(","))
            return Path(where + below), 1
        # In version 2, a cgroup that has processes cannot hand controllers down.
        enabled = Path(where) / "cgroup.subtree_control"
        if kind == "cgroup2" and controller in enabled.read_text().split():
            return Path(where), 2
    raise OSError(f"no cgroup hierarchy has the {controller} controller")


class Limits:
    """Leaving the `with` block kills whatever has joined. OSError if it cannot be set up."""

    def __init__(self, cpus: float, pids: int = 256, memory: int = 1 << 30):
        quota = int(cpus * PERIOD_US)
        settings: dict[str, list[tuple[str, int]]] = {
            "cpu": [("cpu.cfs_quota_us", quota), ("cpu.max", quota)],
            "pids": [("pids.max", pids)] * 2,
            "memory": [("memory.limit_in_bytes", memory), ("memory.max", memory)],
        }
        self._groups: dict[Path, Path] = {}
        with contextlib.ExitStack() as undo:
            undo.push(self)
            for controller, files in settings.items():
                parent, version = _parent(controller)
                name, value = files[version - 1]
                (self._group_in(parent) / name).write_text(str(value))
            roots = [Path(fields[1]) for fields in _mounts() if fields[2] == "cgroup2"]
            if not roots:
                raise OSError("cgroup2 is not mounted")
            # Cgroups made below this one are within the limits.
            self.unified = self._group_in(roots[0])
            undo.pop_all()

    def _group_in(self, parent: Path) -> Path:
        if parent not in self._groups:
            self._groups[parent] = Path(tempfile.mkdtemp(prefix="flamed-", dir=parent))
        return self._groups[parent]

    def __enter__(self) -> "Limits":
        return self

    def __exit__(self, *_: object) -> None:
        for group in self._groups.values():
            wait_until(lambda group=group: self._remove(group), f"{group} to empty")

    @staticmethod
    def _remove(group: Path) -> bool:
        for pid in (group / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        for each in [*filter(Path.is_dir, group.iterdir()), group]:
            with contextlib.suppress(OSError):
                each.rmdir()
        return not group.exists()

    def cpu_seconds(self) -> float:
        lines = (self.unified / "cpu.stat").read_text().splitlines()
        return int(dict(map(str.split, lines))["usage_usec"]) / 1e6

    def join(self) -> None:
        """For the `preexec_fn` of a Process."""
        for group in self._groups.values():
            (group / "cgroup.procs").write_text("0")
