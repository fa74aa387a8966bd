"""Debian's arm64 packages, unpacked: the sysroot of a cross build, and an arm64 guest's files.

They are fetched with an apt state of their own, so the host's list of architectures stays as it is.
Run as a module, this prints the folder.
"""

import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path

from vm.kernels import Unavailable, apt, cached, need_tools, output

TOOLS = Path(__file__).resolve().parents[1] / "tools"
# One interpreter for each way of finding frames. The system's is 3.11 or later.
PYTHONS = ["3.9", "3.14"]
ACCOUNTS = {
    "passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "group": "root:x:0:\nnogroup:x:65534:\n",
}


def listed(name: str) -> list[str]:
    lines = (TOOLS / name).read_text().splitlines()
    return [line.split()[0] for line in lines if line and not line.startswith("#")]


def unpack(root: Path, packages: list[str]) -> None:
    archives = root / "archives"
    (archives / "partial").mkdir(parents=True)
    options = ["--download-only", "--no-install-recommends", "-y"]
    output(*apt("apt-get", "arm64"), f"-oDir::Cache::Archives={archives}", "install",
           *options, *packages)  # fmt: skip
    for name in ("bin", "sbin", "lib"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    extract = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink'
    for package in archives.glob("*.deb"):
        output("sh", "-c", extract, "-", package, cwd=root)
    shutil.rmtree(archives)


def make_links_relative(root: Path) -> None:
    """Or the linker would follow them out of the sysroot."""
    for link in (root / "usr/lib").glob("aarch64-linux-*/*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def furnish(root: Path) -> None:
    """What the packages' scripts would have done."""
    for name in ("proc", "sys", "dev", "tmp", "run", "root", "opt"):
        (root / name).mkdir(exist_ok=True)
    (root / "tmp").chmod(0o1777)
    for name, text in ACCOUNTS.items():
        (root / "etc" / name).write_text(text)
    # The host has the same release, and so the same byte code. Compiling it is slow in a guest.
    folders = [folder for folder in (root / "usr/lib").glob("python3*") if folder.is_dir()]
    output("/usr/bin/python3", "-m", "compileall", "-q", "-x", "/tests?/", "-s", root, "-p", "/",
           *folders)  # fmt: skip


def get_root() -> Path:
    need_tools("apt-get", "dpkg-deb")
    if platform.freedesktop_os_release().get("ID") != "debian":
        raise Unavailable("needs Debian, whose archive has arm64 beside the host's packages")
    libraries = [name for name in listed("build.apt") if name.endswith("-dev")]
    packages = libraries + listed("arm64-guest.apt")
    key = hashlib.sha256(repr(packages).encode()).hexdigest()[:12]

    def build(root: Path) -> None:
        unpack(root, packages)
        make_links_relative(root)
        furnish(root)

    return cached(f"arm64-{key}", build)


def get_pythons() -> Path:
    """More interpreters, from conda-forge. Empty without micromamba: their tests are skipped."""

    def install(folder: Path) -> None:
        for version in PYTHONS:
            options = ["--quiet", "--yes", "--platform=linux-aarch64", "--channel=conda-forge"]
            output("micromamba", "create", *options, "-p", folder / version, f"python={version}")

    if not shutil.which("micromamba"):
        return cached("arm64-no-pythons", lambda _: None)
    return cached(f"arm64-pythons-{'-'.join(PYTHONS)}", install)


if __name__ == "__main__":
    try:
        print(get_root())
    except (Unavailable, RuntimeError) as error:
        sys.exit(f"arm64: {error}")
