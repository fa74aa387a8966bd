"""A disk with a minimal Debian, the same release as the host's, that boots into systemd."""

import hashlib
import os
import platform
import shutil
from pathlib import Path

from vm.kernels import Kernel, Unavailable, cached, need_tools, output

HERE = Path(__file__).parent
PACKAGES = ["systemd", "systemd-sysv", "dbus", "kmod", "procps", "python3"]
# Without udev no terminal ever appears, and timers would disturb the tests.
MASKED = ["getty.target", "timers.target", "e2scrub_reap.service"]


def apt_sources(release: str) -> list[str]:
    """The host's sources for its Debian release, so that libraries match those linked against."""
    fields = "deb $(REPO_URI) $(RELEASE) $(COMPONENT)"
    lines = output("apt-get", "indextargets", "--format", fields, "Origin: Debian").splitlines()
    suites = [release, f"{release}-updates", f"{release}-security"]
    sources = {line for line in lines if line.split()[2:] in ([suite, "main"] for suite in suites)}
    if not sources:
        raise Unavailable("needs Debian's archive among apt's sources")
    return sorted(sources)


def dependencies(package: Path) -> list[str]:
    depends = output("dpkg-deb", "--field", package, "Depends")
    return sorted(clause.split()[0] for clause in depends.split(","))


def furnish(root: Path, kernels: list[Kernel]) -> None:
    for kernel in kernels:
        modules = root / "lib/modules" / kernel.release
        shutil.copytree(kernel.modules, modules, symlinks=True, copy_function=os.link)
    (root / "etc/hostname").write_text("guest\n")
    (root / "etc/modules-load.d/agent.conf").write_text("virtio_pci\nvirtio_console\n")
    shutil.copy(HERE / "agent.py", root / "opt")
    units = root / "etc/systemd/system"
    shutil.copy(HERE / "agent.service", units)
    (units / "multi-user.target.wants/agent.service").symlink_to("../agent.service")
    for unit in MASKED:
        (units / unit).symlink_to("/dev/null")


def get_image(kernels: list[Kernel], package: Path) -> Path:
    """Holds the kernels' modules and what the package depends on, but not the package."""
    need_tools("mmdebstrap", "mke2fs")
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    sources = apt_sources(release)
    packages = PACKAGES + dependencies(package)
    recipe = [(HERE / name).read_text() for name in ("image.py", "agent.py", "agent.service")]
    key = hashlib.sha256(repr([release, packages, kernels, recipe]).encode()).hexdigest()[:12]

    def build(folder: Path) -> None:
        root = folder / "root"
        options = ["--variant=essential", f"--include={','.join(packages)}"]
        options += ["--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/locale/*"]
        output("mmdebstrap", *options, release, root, *sources)
        furnish(root, kernels)
        output("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk", "2G")
        shutil.rmtree(root)

    return cached(f"debian-{key}", build) / "disk"
