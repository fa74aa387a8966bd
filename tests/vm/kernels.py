"""Debian's cloud kernels, chosen from what apt offers and unpacked under build/tools."""

import fcntl
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / "build/tools/vm"
SERIES = ["6.1", "6.12"]


class Unavailable(Exception):
    """This machine lacks something that a guest needs."""


def need_tools(*tools: str) -> None:
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        raise Unavailable(f"needs {', '.join(missing)}")


def output(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(
        command, cwd=cwd, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True
    )
    if result.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` fills the first time. Others who want it meanwhile wait."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = CACHE.resolve() / name
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_name(f"{name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


@dataclass
class Kernel:
    release: str  # as `uname -r` gives it
    root: Path  # holds boot/ and lib/modules/

    @property
    def modules(self) -> Path:
        return self.root / "lib/modules" / self.release

    def qemu(self, *arguments: str, cpus: int, memory: str) -> list[str]:
        """The start of a command that boots it with these arguments and no devices at all."""
        return [
            *["qemu-system-x86_64", "-accel", "tcg,thread=multi", "-smp", str(cpus), "-m", memory],
            *["-nic", "none", "-nodefaults", "-display", "none", "-no-reboot"],
            *["-kernel", str(self.root / f"boot/vmlinuz-{self.release}")],
            # On a loaded host, the check that timer interrupts arrive can panic the guest.
            *["-append", " ".join(["console=ttyS0 quiet panic=-1 no_timer_check", *arguments])],
        ]


def newest_release(series: str) -> str:
    pattern = rf"^linux-image-{re.escape(series)}\.[0-9][^ ]*-cloud-amd64$"
    names = output("apt-cache", "search", "--names-only", pattern).splitlines()
    releases = [line.split()[0].removeprefix("linux-image-") for line in names]
    if not releases:
        raise Unavailable(f"apt offers no Debian cloud kernel of the {series} series")
    return max(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])


def get_kernel(series: str) -> Kernel:
    if platform.machine() != "x86_64":
        raise Unavailable("needs an x86-64 host")
    need_tools("apt-get", "depmod", "qemu-system-x86_64")
    release = newest_release(series)

    def unpack(root: Path) -> None:
        output("apt-get", "download", f"linux-image-{release}", cwd=root)
        (package,) = root.glob("*.deb")
        output("dpkg-deb", "--extract", package, root)
        package.unlink()
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        output("depmod", "--basedir", root, release)

    return Kernel(release, cached(f"linux-{release}", unpack))
