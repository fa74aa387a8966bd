"""Debian's kernels, chosen from what apt offers and unpacked under build/tools."""

import datetime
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
FLAVOURS = ["cloud-amd64", "cloud-arm64", "arm64-16k"]
X86_MACHINE = ["qemu-system-x86_64", "-accel", "tcg,thread=multi"]
# Its clock counts instructions, 4 ns each. So a busy host costs it no samples, and a tick can land
# on any instruction, not only after a jump.
ARM64_MACHINE = ["qemu-system-aarch64", "-M", "virt", "-accel", "tcg", "-icount", "shift=2"]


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


def apt(tool: str, architecture: str) -> list[str]:
    """The start of an apt command. A foreign architecture has lists of its own, fetched once."""
    if architecture == "amd64":
        return [tool]

    def options(state: Path) -> list[str]:
        return [
            *[f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}"],
            *[f"-oDir::State={state}", f"-oDir::State::Status={state}/status"],
            *[f"-oDir::Cache={state}", "-oAPT::Sandbox::User=root"],
        ]

    def update(state: Path) -> None:
        (state / "lists/partial").mkdir(parents=True)
        (state / "status").touch()
        output("apt-get", *options(state), "update")

    # Lists go stale, as the archive drops superseded packages.
    return [tool, *options(cached(f"apt-{architecture}-{datetime.date.today():%G-%V}", update))]


@dataclass
class Kernel:
    release: str  # as `uname -r` gives it
    root: Path  # holds boot/ and lib/modules/

    @property
    def modules(self) -> Path:
        return self.root / "lib/modules" / self.release

    @property
    def is_arm64(self) -> bool:
        return "arm64" in self.release

    def qemu(self, *arguments: str, cpus: int, memory: str) -> list[str]:
        """The start of a command that boots it with these arguments and no devices at all."""
        return [
            *(ARM64_MACHINE if self.is_arm64 else X86_MACHINE),
            *["-smp", str(cpus), "-m", memory],
            *["-nic", "none", "-nodefaults", "-display", "none", "-no-reboot"],
            *["-kernel", str(self.root / f"boot/vmlinuz-{self.release}")],
            # On a loaded host, the check that timer interrupts arrive can panic the guest.
            *["-append", " ".join(["console=ttyS0 quiet panic=-1 no_timer_check", *arguments])],
        ]


def newest_release(series: str, flavour: str, architecture: str) -> str:
    pattern = rf"^linux-image-{re.escape(series)}\.[0-9][^ ]*-{flavour}$"
    names = output(*apt("apt-cache", architecture), "search", "--names-only", pattern).splitlines()
    releases = [line.split()[0].removeprefix("linux-image-") for line in names]
    if not releases:
        raise Unavailable(f"apt offers no Debian {flavour} kernel of the {series} series")
    return max(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])


def get_kernel(series: str, flavour: str = FLAVOURS[0]) -> Kernel:
    if platform.machine() != "x86_64":
        raise Unavailable("needs an x86-64 host")
    architecture = "arm64" if "arm64" in flavour else "amd64"
    emulator = (ARM64_MACHINE if architecture == "arm64" else X86_MACHINE)[0]
    need_tools("apt-get", "depmod", emulator)
    release = newest_release(series, flavour, architecture)

    def unpack(root: Path) -> None:
        output(*apt("apt-get", architecture), "download", f"linux-image-{release}", cwd=root)
        (package,) = root.glob("*.deb")
        output("dpkg-deb", "--extract", package, root)
        package.unlink()
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        output("depmod", "--basedir", root, release)

    return Kernel(release, cached(f"linux-{release}", unpack))
