"""Recording spans, and reading them back through `flamed report`."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.namespace import Namespace
from harness.paths import FLAMED, ROOT
from harness.processes import Word, run
from harness.recording import Recorder, Recording

INCLUDE = f"-I{ROOT / 'include'}"


@dataclass(frozen=True)
class Spans:
    """What a profile or a daemon's folder holds."""

    source: Path

    def report(self, *options: Word) -> dict[str, Any]:
        return json.loads(run(FLAMED, "report", self.source, "--spans", "--json", *options).stdout)

    def by_name(self) -> dict[str, dict[str, Any]]:
        return {span["name"]: span for span in self.report()["spans"]}

    def counts(self) -> dict[str, int | tuple[int, int, int]]:
        """Whole spans by name; with unmatched begins and ends if there are any."""
        found = {
            name: (span["count"], span["unmatched_begins"], span["unmatched_ends"])
            for name, span in self.by_name().items()
        }
        return {name: each if any(each[1:]) else each[0] for name, each in found.items()}

    def marks_accounted_for(self) -> int:
        report = self.report()
        return (
            report["spans_dropped"]
            + sum(event["count"] for event in report["events"])
            + sum(
                2 * span["count"] + span["unmatched_begins"] + span["unmatched_ends"]
                for span in report["spans"]
            )
        )

    def timeline(self) -> list[dict[str, Any]]:
        """Spans and events, as Trace Event entries."""
        trace = run(FLAMED, "report", self.source, "--format", "trace", "-o", "-").stdout
        return [each for each in json.loads(trace)["traceEvents"] if each["ph"] not in "MC"]


_serial_numbers = itertools.count(1)


class SpanRecorder(Recorder):
    """A Recorder that also keeps the profile, for `spans`."""

    def __init__(self, namespace: Namespace, *arguments: Word, **options: Any):
        self.spans = Spans(namespace.cwd / f"spans-{next(_serial_numbers)}.pb.gz")
        super().__init__(namespace, "--no-inline", "-o", self.spans.source, *arguments, **options)


def record_spans(
    namespace: Namespace, *arguments: Word, status: int = 0, **options: Any
) -> tuple[Spans, Recording]:
    recorder = SpanRecorder(namespace, *arguments, **options)
    return recorder.spans, recorder.finish(status)
