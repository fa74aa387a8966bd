"""Measuring what programs cost: CPU time, memory, and their BPF programs and maps."""

import contextlib
import ctypes
import os
import platform
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.processes import Process, Word, wait_until

SYS_BPF = {"x86_64": 321, "aarch64": 280}
BPF_ENABLE_STATS = 32
BPF_MAP_TYPE_RINGBUF = 27


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_rss_bytes: int


def time_command(*command: Word) -> Usage:
    """Runs a command, which must succeed. Needs no root."""
    start = time.monotonic()
    with Process(*command) as process:
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        assert status == 0, process
    return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel times BPF programs for as long as this holds a descriptor."""
    libc = ctypes.CDLL(None, use_errno=True)
    attributes = ctypes.c_uint32(0)
    fd = libc.syscall(SYS_BPF[platform.machine()], BPF_ENABLE_STATS, ctypes.byref(attributes), 4)
    if fd < 0:
        raise OSError(ctypes.get_errno(), "BPF_ENABLE_STATS")
    try:
        yield
    finally:
        os.close(fd)


def _read(path: Path) -> str:
    """Nothing, if the process has just ended."""
    try:
        return path.read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _cgroup_root() -> Path:
    found = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.MULTILINE)
    if not found:
        raise OSError("cgroup2 is not mounted")
    return Path(found[1])


def _process_bytes(pid: int) -> int:
    """PSS, but perf rings count in full, and mapped BPF maps are left to `map_bytes`."""
    mapping = r"^\w+-\w+ (.*)\nSize: +(\d+)(?s:.*?)^Pss: +(\d+)"
    kibibytes = 0
    for name, size, pss in re.findall(mapping, _read(Path(f"/proc/{pid}/smaps")), re.MULTILINE):
        if not name.endswith("anon_inode:bpf-map"):
            kibibytes += int(size if name.endswith("anon_inode:[perf_event]") else pss)
    return kibibytes * 1024


class Account:
    """A cgroup without limits. It counts exactly what its programs and their descendants use."""

    def __init__(self, parent: Path | None = None) -> None:
        self._path = Path(tempfile.mkdtemp(prefix="flamed-bench-", dir=parent or _cgroup_root()))

    def __enter__(self) -> "Account":
        return self

    def __exit__(self, *_: object) -> None:
        wait_until(self._is_empty, "the measured programs to end")
        self._path.rmdir()

    def _is_empty(self) -> bool:
        return "populated 0" in (self._path / "cgroup.events").read_text()

    def join(self) -> None:
        """For the `preexec_fn` of a Process."""
        (self._path / "cgroup.procs").write_text("0")

    def pids(self) -> list[int]:
        return [int(pid) for pid in (self._path / "cgroup.procs").read_text().split()]

    def cpu_seconds(self) -> float:
        lines = (self._path / "cpu.stat").read_text().splitlines()
        return int(dict(line.split() for line in lines)["usage_usec"]) / 1e6

    def process_bytes(self) -> int:
        return sum(map(_process_bytes, self.pids()))

    def _bpf_objects(self, id_field: str, wanted: str) -> list[dict[str, int]]:
        found = {}
        for pid in self.pids():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                for path in Path(f"/proc/{pid}/fdinfo").iterdir():
                    pairs = re.findall(r"^(\w+):\s+(\d+)$", _read(path), re.MULTILINE)
                    fields = {name: int(value) for name, value in pairs}
                    if wanted in fields:
                        found[fields[id_field]] = fields
        return list(found.values())

    def bpf_seconds(self) -> float:
        """Time in the BPF programs that they hold, while `bpf_statistics` was on."""
        return sum(p["run_time_ns"] for p in self._bpf_objects("prog_id", "run_time_ns")) / 1e9

    def map_bytes(self) -> int:
        def size(fields: dict[str, int]) -> int:
            # Before Linux 6.4, a ring buffer's pages are left out of `memlock`.
            ring = fields["max_entries"] if fields["map_type"] == BPF_MAP_TYPE_RINGBUF else 0
            return max(fields["memlock"], ring)

        return sum(map(size, self._bpf_objects("map_id", "map_type")))


@dataclass
class PeakMemory:
    """The most that an account's processes and BPF maps held together, at any look."""

    account: Account
    process_bytes: int = 0
    map_bytes: int = 0

    def look(self) -> None:
        processes, maps = self.account.process_bytes(), self.account.map_bytes()
        if processes + maps > self.process_bytes + self.map_bytes:
            self.process_bytes, self.map_bytes = processes, maps

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (remaining := end - time.monotonic()) > 0:
            time.sleep(min(remaining, 0.25))
            self.look()
