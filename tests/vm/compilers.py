"""Compiles for an arm64 guest, with the host's cross compilers: emulating one would take minutes.

The guest's `gcc`, `go` and so on are compiler_stub.py, which sends its arguments through a virtio
port and gets the output back. Sources must be in the checkout, which has one path on both sides.
"""

import base64
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path
from typing import Any

GCC = "aarch64-linux-gnu-gcc"
LINKERS = ["ld.lld", "ld.mold"]


class Compilers:
    def __init__(self, root: Path, scratch: Path):
        self._root = root
        self._folder = scratch / "compilers"
        self._folder.mkdir()
        # A cross gcc does not look for these on PATH.
        self._linkers = [name for name in LINKERS if shutil.which(name)]
        for name in self._linkers:
            (self._folder / name).symlink_to(shutil.which(name) or name)

        specs = (root / "usr/lib/aarch64-linux-musl/musl-gcc.specs").read_text()
        (self._folder / "musl.specs").write_text(specs.replace("/usr/", f"{root}/usr/"))
        flags = [f"--sysroot={root}", f"-B{self._folder}"]
        commands = {
            "gcc": [GCC, *flags],
            "g++": ["aarch64-linux-gnu-g++", *flags],
            "musl-gcc": [GCC, *flags, f"-specs={self._folder}/musl.specs"],
            "clang": ["clang", "--target=aarch64-linux-gnu", *flags, "-fuse-ld=lld"],
            "clang++": ["clang++", "--target=aarch64-linux-gnu", *flags, "-fuse-ld=lld"],
            "go": ["env", "GOARCH=arm64", f"CC={GCC} -B{self._folder}", "go"],
        }
        self._commands = {
            name: command
            for name, command in commands.items()
            if shutil.which("go" if name == "go" else command[0])
        }

    @property
    def tools(self) -> list[str]:
        """What the guest may take to be installed."""
        return [*self._commands, *self._linkers]

    def _in_root(self, argument: str) -> str:
        return f"-I{self._root}{argument[2:]}" if argument.startswith("-I/usr/") else argument

    def _compile(self, request: dict[str, Any]) -> dict[str, Any]:
        product = self._folder / "product"
        product.unlink(missing_ok=True)
        arguments = [self._in_root(argument) for argument in request["arguments"]]
        if "-o" in arguments:
            arguments[arguments.index("-o") + 1] = str(product)
        result = subprocess.run(
            [*self._commands[request["tool"]], *arguments],
            cwd=request["cwd"] if Path(request["cwd"]).is_dir() else self._folder,
            env=os.environ | {"CGO_ENABLED": request["cgo"]},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return {
            "status": result.returncode,
            "stdout": result.stdout,
            "stderr": result.stderr,
            "product": base64.b64encode(product.read_bytes()).decode() if product.exists() else "",
        }

    def serve(self, port: socket.socket) -> None:
        """Answers lines of JSON until the guest ends."""
        for line in port.makefile("rb"):
            port.sendall(json.dumps(self._compile(json.loads(line))).encode() + b"\n")
