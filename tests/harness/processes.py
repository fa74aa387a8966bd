"""Running programs, in the foreground or the background, so that none outlives its test."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

# Only a hang reaches this, however loaded the machine is.
PATIENCE = 120.0

Word = str | int | float | Path
Result = TypeVar("Result")

# A shell's `&` and nohup leave these ignored, which programs would inherit. A handler they do not.
for _number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def wait_until(
    condition: Callable[[], Result | None], what: str, timeout: float = PATIENCE
) -> Result:
    """Polls until the condition returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.01)
    return result


def stat_fields(pid: int) -> list[str]:
    """The fields of /proc/PID/stat that follow the comm: the state comes first."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()


class Process:
    """A program in a session of its own. Leaving the `with` block kills its process group.

    `env` adds to the environment. Other options go to Popen. Output is kept in files, so it can
    be read at any time and never blocks the program.
    """

    def __init__(self, *command: Word, env: Mapping[str, Word] | None = None, **options: Any):
        self.command = [str(word) for word in command]
        self._files = contextlib.ExitStack()
        self._stdout = self._files.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        self._stderr = self._files.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        defaults = {"stdin": subprocess.DEVNULL, "stdout": self._stdout, "stderr": self._stderr}
        # Tests run under sudo must not make flamed act for the user who started them.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SUDO_")}
        environment |= {name: str(value) for name, value in (env or {}).items()}
        self.popen = subprocess.Popen(
            self.command, env=environment, start_new_session=True, **(defaults | options)
        )
        self.pid = self.popen.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._files.close()

    def __str__(self) -> str:
        return f"{shlex.join(self.command)} (status {self.popen.poll()})\n{self.stderr}"

    @property
    def stdout(self) -> str:
        return self._text(self._stdout.fileno())

    @property
    def stderr(self) -> str:
        return self._text(self._stderr.fileno())

    @staticmethod
    def _text(fd: int) -> str:
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="surrogateescape")

    @property
    def inner_pid(self) -> int:
        """The pid that it has in its own PID namespace."""
        lines = Path(f"/proc/{self.pid}/status").read_bytes().splitlines()
        return next(int(line.split()[-1]) for line in lines if line.startswith(b"NSpid:"))

    def cpu_seconds(self) -> float:
        """The CPU time of all its threads, without its children's."""
        user, system = stat_fields(self.pid)[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def wait_for_cpu(self, seconds: float) -> None:
        """Waits until it has used that much more CPU time."""
        target = self.cpu_seconds() + seconds
        self.wait_for(lambda: self.cpu_seconds() >= target, f"{seconds} s of CPU time")

    def wait_for_output(self, pattern: str) -> re.Match[str]:
        """Waits for a match on standard output or standard error."""
        return self.wait_for(
            lambda: re.search(pattern, self.stdout + self.stderr, re.MULTILINE), repr(pattern)
        )

    def wait_for(self, condition: Callable[[], Result | None], what: str) -> Result:
        """Like wait_until, but fails at once if the program ends first."""

        def check() -> Result | None:
            ended = self.popen.poll() is not None
            result = condition()
            assert result or not ended, f"ended before {what}: {self}"
            return result

        return wait_until(check, f"{what} from {shlex.join(self.command)}")

    def send(self, number: int) -> None:
        self.popen.send_signal(number)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.send(signal.SIGSTOP)
        self.wait_for(lambda: stat_fields(self.pid)[0] == "T", "it to stop")
        try:
            yield
        finally:
            self.send(signal.SIGCONT)

    def wait(self, timeout: float = PATIENCE) -> int:
        return self.popen.wait(timeout)

    def stop(self, number: int = signal.SIGTERM) -> int:
        """Sends a signal and returns the exit status."""
        self.send(number)
        return self.wait()

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()

    def finish(self, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Waits for the end, and checks the exit status unless `status` is None."""
        with self:
            actual = self.wait()
            assert status in (None, actual), f"expected status {status}: {self}"
            return subprocess.CompletedProcess(self.command, actual, self.stdout, self.stderr)


def run(*command: Word, status: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end, and checks its exit status unless `status` is None."""
    return Process(*command, **options).finish(status)
