"""A running guest with systemd as PID 1. What it writes to its disk is thrown away."""

import base64
import json
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

from vm.kernels import Kernel

# Only a hang reaches this, however slow the emulation is.
PATIENCE = 300


class Guest:
    def __init__(self, kernel: Kernel, disk: Path, scratch: Path, *arguments: str, cpus: int):
        self.kernel = kernel
        self._console = scratch / "console"
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(PATIENCE)
        self._answers = self._socket.makefile("rb")

        qemu = kernel.qemu("root=/dev/nvme0n1 rw rootwait", *arguments, cpus=cpus, memory="2G")
        qemu += ["-drive", f"file={disk},format=raw,if=none,id=disk,snapshot=on"]
        qemu += ["-device", "nvme,drive=disk,serial=disk", "-serial", f"file:{self._console}"]
        qemu += ["-device", "virtio-serial", "-chardev", f"socket,id=agent,fd={theirs.fileno()}"]
        qemu += ["-device", "virtserialport,chardev=agent"]
        with theirs:
            self._qemu = subprocess.Popen(
                qemu, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
            )

    def __enter__(self) -> "Guest":
        try:
            self._receive("the boot")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._qemu.kill()
        self._qemu.wait()
        self._answers.close()
        self._socket.close()

    def _receive(self, what: str) -> Any:
        try:
            return json.loads(self._answers.readline())
        except (OSError, ValueError) as error:
            console = self._console.read_text(errors="replace")[-6000:]
            raise RuntimeError(f"no answer to {what}\nThe console said:\n{console}") from error

    def run(
        self, script: str, status: int | None = 0, data: bytes = b""
    ) -> subprocess.CompletedProcess[str]:
        """Runs `sh -e` as root in /tmp, and checks the exit status unless `status` is None."""
        request = {"script": script, "input": base64.b64encode(data).decode()}
        self._socket.sendall(json.dumps(request).encode() + b"\n")
        answer = self._receive(script)
        result = subprocess.CompletedProcess(
            script, answer["status"], answer["stdout"], answer["stderr"]
        )
        assert status in (None, result.returncode), (
            f"{script}\nended with {result.returncode}:\n{result.stdout}{result.stderr}"
        )
        return result

    def output(self, script: str) -> str:
        return self.run(script).stdout.strip()

    def wait_until(self, script: str) -> None:
        """Repeats a script until it succeeds."""
        deadline = time.monotonic() + PATIENCE / 3
        while (result := self.run(script, status=None)).returncode:
            assert time.monotonic() < deadline, f"{script}\nnever succeeded:\n{result.stderr}"
            time.sleep(0.3)

    def put(self, file: Path, destination: str) -> None:
        """Copies a file in, for everyone to read and run."""
        self.run(f"cat >{destination}; chmod 755 {destination}", data=file.read_bytes())
