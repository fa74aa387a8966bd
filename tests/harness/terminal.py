"""A pseudo-terminal, for programs that behave differently on one."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import termios
from typing import Any

from harness.processes import wait_until


class Terminal:
    def __init__(self, rows: int = 24, columns: int = 100):
        self._ours, self._theirs = pty.openpty()
        fcntl.ioctl(self._theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        os.set_blocking(self._ours, False)
        self._seen = b""

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._ours)
        os.close(self._theirs)

    @property
    def options(self) -> dict[str, Any]:
        """Options for a Process that make this its controlling terminal."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        return streams | {
            "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            "env": {"TERM": "xterm"},
        }

    @property
    def text(self) -> str:
        """All that has been written to it."""
        with contextlib.suppress(BlockingIOError):
            while chunk := os.read(self._ours, 65536):
                self._seen += chunk
        return self._seen.decode(errors="replace")

    def type(self, keys: str) -> None:
        os.write(self._ours, keys.encode())

    def wait_for(self, pattern: str) -> re.Match[str]:
        return wait_until(lambda: re.search(pattern, self.text), f"{pattern!r} on the terminal")
