"""A small system of our own: whole-system modes see only what a test starts in it."""

import contextlib
import ctypes
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.processes import Process, Word

CLONE_NEWPID = 0x20000000

_libc = ctypes.CDLL(None, use_errno=True)


def _set_pid_namespace(fd: int) -> None:
    if _libc.setns(fd, CLONE_NEWPID) != 0:
        raise OSError(ctypes.get_errno(), "setns")


@contextlib.contextmanager
def _children_born_in(namespace: Path) -> Iterator[None]:
    with Path("/proc/self/ns/pid").open("rb") as ours, namespace.open("rb") as theirs:
        _set_pid_namespace(theirs.fileno())
        try:
            yield
        finally:
            _set_pid_namespace(ours.fileno())


class Namespace:
    """Fresh PID and mount namespaces. Everything in them ends with the `with` block.

    Programs started here are our direct children, so signals and exit statuses need no relay.
    """

    def __init__(self, cwd: Path):
        self.cwd = cwd
        self._stack = contextlib.ExitStack()
        # As init, cat ends when we do, and ignoring SIGCHLD reaps orphans.
        init = ["env", "--ignore-signal=CHLD", "cat"]
        unshare = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._init = self._stack.enter_context(Process(*unshare, *init, stdin=subprocess.PIPE))
        pipe = self._init.popen.stdin
        assert pipe
        self._stack.enter_context(pipe)
        os.write(pipe.fileno(), b"ready\n")
        self._init.wait_for_output("ready")

    def __enter__(self) -> "Namespace":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self, *command: Word, cwd: Path | None = None, **options: Any) -> Process:
        """Starts a program in the background. `-p` wants its `inner_pid`."""
        files = Path(f"/proc/{self._init.pid}/ns")
        enter = ["nsenter", f"--mount={files}/mnt", "env", f"--chdir={cwd or self.cwd}"]
        with _children_born_in(files / "pid_for_children"):
            return self._stack.enter_context(Process(*enter, *command, **options))

    def run(
        self, *command: Word, status: int | None = 0, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program to its end, and checks its exit status unless `status` is None."""
        process = self.start(*command, **options)
        actual = process.wait()
        assert status in (None, actual), f"expected status {status}: {process}"
        return subprocess.CompletedProcess(command, actual, process.stdout, process.stderr)

    def path(self, path: Path) -> Path:
        """How to reach, from outside, a file on a mount that exists only inside."""
        return Path(f"/proc/{self._init.pid}/root") / path.relative_to("/")
