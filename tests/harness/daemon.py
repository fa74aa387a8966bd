"""A daemon in a namespace, with a directory, socket and configuration of its own."""

import json
import socket
import subprocess
from pathlib import Path
from typing import Any

from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import Word, run
from harness.stacks import Stacks


class Daemon:
    """Returns once it is sampling. `home` is short enough for a socket, and may be reused."""

    def __init__(
        self, namespace: Namespace, home: Path, *options: Word, config: str = "", **more: Any
    ):
        self.namespace = namespace
        self.socket = home / "socket"
        self.config = home / "flamed.conf"
        self.config.write_text(config)
        self.output_dir = home / "out"
        self.directory = namespace.path(self.output_dir)
        self.command: list[Word] = [FLAMED, "daemon", "-c", self.config, "--socket", self.socket]
        self.command += ["--output-dir", self.output_dir, *options]
        self.process = namespace.start(*self.command, **more)
        self.process.wait_for_output("listening on")

    def ask(self, command: str, *options: Word, **more: Any) -> subprocess.CompletedProcess[str]:
        return run(
            FLAMED, command, "--socket", self.socket, *options, cwd=self.namespace.cwd, **more
        )

    def snapshot(self, *options: Word) -> Stacks:
        return Stacks.parse(self.ask("snapshot", *options, "--format", "folded", "-o", "-").stdout)

    def connect(self) -> socket.socket:
        client = socket.socket(socket.AF_UNIX)
        client.connect(str(self.socket))
        return client

    def request(self, **fields: Any) -> tuple[dict[str, Any], bytes]:
        """The first line of the reply, and the body."""
        with self.connect() as client, client.makefile("rb") as reply:
            client.sendall(json.dumps(fields).encode() + b"\n")
            return json.loads(reply.readline()), reply.read()

    def status(self) -> dict[str, Any]:
        return self.request(command="status")[0]

    def exports(self, extension: str = ".folded") -> list[Path]:
        return sorted(self.directory.glob(f"2*{extension}"))

    def segments(self) -> list[Path]:
        return sorted(self.directory.glob("history/*.segment"))

    def wait_for_samples(self, count: int) -> None:
        target = self.status()["samples"]["total"] + count
        self.process.wait_for(lambda: self.status()["samples"]["total"] >= target, "samples")

    def wait_for_intervals(self, count: int) -> None:
        target = len(self.exports()) + count
        self.process.wait_for(lambda: len(self.exports()) >= target, "exports")

    def stop(self) -> int:
        """Ends it cleanly, and returns how many samples it says it took."""
        assert self.process.stop() == 0, self.process
        return int(self.process.wait_for_output(r"stopped after (\d+) samples")[1])


def stored(directory: Path, *options: Word) -> Stacks:
    """What a history holds, read without a daemon."""
    report = run(FLAMED, "report", directory, *options, "--format", "folded", "-o", "-")
    return Stacks.parse(report.stdout)


def added(*parts: Stacks) -> Stacks:
    return Stacks(sum((part.counts for part in parts), Stacks({}).counts))
