"""Running `flamed record` and reading what it reports."""

import itertools
import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import Process, Word
from harness.stacks import Stacks

CLOSING_LINE = re.compile(r"flamed: (\d+) samples? in ([\d.]+) s, (\d+) lost, (\d+) truncated")
STARTING_LINE = r"^flamed: sampling "


@dataclass(frozen=True)
class Closing:
    """The last line of a recording. `samples` includes the lost ones."""

    samples: int
    seconds: float
    lost: int
    truncated: int

    @classmethod
    def parse(cls, stderr: str) -> "Closing":
        found = CLOSING_LINE.findall(stderr)
        assert found, f"no closing line in:\n{stderr}"
        samples, seconds, lost, truncated = found[-1]
        return cls(int(samples), float(seconds), int(lost), int(truncated))


def parse_counters(stderr: str) -> dict[str, int]:
    """The gauges and counters that FLAMED_DEBUG=1 prints."""
    found = re.findall(r"^flamed: ([\w.]+) (\d+)$", stderr, re.MULTILINE)
    return {name: int(value) for name, value in found}


@dataclass(frozen=True)
class Recording:
    stacks: Stacks
    closing: Closing
    counters: dict[str, int]
    stdout: str
    stderr: str
    stolen_seconds: float

    def expect_samples(self, comm: str, seconds: float, rate: int) -> None:
        """The comm has as many samples as its CPU time calls for, within 3 %.

        Time that a hypervisor steals is sampled, but is left out of a process's CPU time.
        """
        least, most = 0.97 * seconds * rate, 1.03 * (seconds + self.stolen_seconds) * rate
        assert least <= self.stacks.of(comm).total <= most, self.stderr


def _stolen_seconds() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


class Recorder:
    """`flamed record ARGUMENTS`, in the background in a namespace, writing collapsed stacks."""

    def __init__(self, namespace: Namespace, *arguments: Word, **options: Any):
        self._output = _unused_path(namespace.cwd)
        self._stolen_before = _stolen_seconds()
        options["env"] = {"FLAMED_DEBUG": "1"} | options.get("env", {})
        self.process: Process = namespace.start(
            FLAMED, "record", "-o", self._output, *arguments, **options
        )

    def wait_until_sampling(self) -> "Recorder":
        self.process.wait_for_output(STARTING_LINE)
        return self

    def stop(self, number: int = signal.SIGINT) -> Recording:
        self.process.send(number)
        return self.finish()

    def finish(self, status: int = 0) -> Recording:
        """Waits for the recording to end by itself."""
        assert self.process.wait() == status, f"expected status {status}: {self.process}"
        stderr = self.process.stderr
        return Recording(
            Stacks.read(self._output),
            Closing.parse(stderr),
            parse_counters(stderr),
            self.process.stdout,
            stderr,
            _stolen_seconds() - self._stolen_before,
        )


_serial_numbers = itertools.count(1)


def _unused_path(directory: Path) -> Path:
    return directory / f"recording-{next(_serial_numbers)}.folded"
