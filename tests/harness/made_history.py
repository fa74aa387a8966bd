"""A history whose every sample a test has chosen. Writing one needs no privilege."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.paths import FLAMED
from harness.processes import run

SECOND = 10**9
PERIOD = SECOND // 99

Row = dict[str, Any]


def row(stack: str, samples: int = 1, **labels: str) -> Row:
    """`stack` is spelt as in a collapsed line, with its comm."""
    comm, *frames = stack.split(";")
    return {"stack": frames, "samples": samples, "labels": {"comm": comm, "host": "h1", **labels}}


def counts(rows: Iterable[Row]) -> Counter[str]:
    found: Counter[str] = Counter()
    for one in rows:
        found[";".join([one["labels"]["comm"], *one["stack"]])] += one["samples"]
    return found


class MadeHistory:
    """Its slots follow each other from the start of a minute, `minutes_ago`."""

    def __init__(self, directory: Path, minutes_ago: int = 20):
        self.directory = directory
        self.now_ns = (time.time_ns() // (60 * SECOND) - minutes_ago) * 60 * SECOND
        self.slots: list[dict[str, Any]] = []
        self.number = 1000
        self._write([])

    def _write(self, files: Sequence[Sequence[dict[str, Any]]]) -> None:
        with tempfile.TemporaryFile("w+") as description:
            json.dump(files, description)
            description.seek(0)
            run(FLAMED.with_name("write-history"), self.directory, stdin=description)

    def add(self, *slots: Sequence[Row], seconds: float = 1, period: int = PERIOD) -> None:
        """Saves one file with these slots, each that long."""
        for rows in slots:
            start, self.now_ns = self.now_ns, self.now_ns + round(seconds * SECOND)
            self.number += 1
            times = {"start_ns": start, "end_ns": self.now_ns, "period_ns": period}
            self.slots.append({"number": self.number, "rows": rows, **times})
        self._write([self.slots[-len(slots) :]])

    def add_minute(self, *rows: Row, seconds: float = 1) -> None:
        """Saves a slot, and moves on to the next minute, so that it is an interval of its own."""
        self.add(rows, seconds=seconds)
        self.now_ns += -self.now_ns % (60 * SECOND)

    def compact(self) -> None:
        parts = self.files()
        self._write([self.slots])
        for part in parts:
            part.unlink()

    def lose(self, count: int) -> None:
        """Deletes the newest files, of one slot each, so that their numbers are free again."""
        for file in self.files()[-count:]:
            file.unlink()
        del self.slots[-count:]
        self.number -= count

    def files(self) -> list[Path]:
        return sorted(self.directory.glob("history/*.segment"))

    @property
    def counts(self) -> Counter[str]:
        return counts(one for slot in self.slots for one in slot["rows"])
