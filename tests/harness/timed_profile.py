"""Writing a pprof file whose samples have times and labels, so that a test knows every total."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

START = 1798156800  # 2026-12-25 00:00 UTC
PERIOD_NS = 10_000_000
NS = 1_000_000_000


@dataclass(frozen=True)
class Sample:
    second: float | None  # after START
    labels: Mapping[str, str]
    frames: tuple[str, ...]  # from the outermost
    count: int


def _varint(number: int) -> bytes:
    rest, low = divmod(number, 128)
    return bytes([low + 128]) + _varint(rest) if rest else bytes([low])


def _message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def write_timed_profile(path: Path, samples: Iterable[Sample], seconds: int) -> Path:
    strings = {"": 0}
    functions: dict[str, int] = {}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    cpu = _message((1, string("cpu")), (2, string("nanoseconds")))
    fields: list[tuple[int, int | bytes]] = [
        (1, _message((1, string("samples")), (2, string("count")))),
        (1, cpu),
    ]
    times, previous = b"", 0
    for sample in sorted(samples, key=lambda each: -1 if each.second is None else each.second):
        ids = [functions.setdefault(name, len(functions) + 1) for name in reversed(sample.frames)]
        labels = [(3, _message((1, string(k)), (2, string(v)))) for k, v in sample.labels.items()]
        values = _varint(sample.count) + _varint(sample.count * PERIOD_NS)
        fields.append((2, _message((1, b"".join(map(_varint, ids))), (2, values), *labels)))
        time_ns = 0 if sample.second is None else START * NS + round(sample.second * NS)
        times, previous = times + _varint(2 * (time_ns - previous)), time_ns
    for name, number in functions.items():
        fields.append((4, _message((1, number), (4, _message((1, number))))))
        fields.append((5, _message((1, number), (2, string(name)))))
    fields += [(6, text.encode()) for text in strings]
    fields += [(9, START * NS), (10, seconds * NS), (11, cpu), (12, PERIOD_NS)]
    fields.append((26220, _message((1, 1), (2, seconds * NS), (8, times))))
    path.write_bytes(_message(*fields))
    return path


def write_shop(path: Path) -> Path:
    """100 s of three services. In the second half, the API compresses and no longer hashes."""
    api = {"comm": "api", "pid": "10", "unit": "api.service"}
    database = {"comm": "postgres", "pid": "20", "unit": "docker.scope", "container": "db"}
    samples = []
    for second in (tick / 2 for tick in range(200)):
        work = Sample(second, api, ("main", "reply", "compress"), 30)
        samples += [
            Sample(second, api, ("main", "parse", "lex"), 10),
            work if second >= 50 else Sample(second, api, ("main", "reply", "hash"), 10),
            Sample(second, database, ("serve", "plan", "lex"), 5),
            Sample(second, database, ("serve", "plan", "plan"), 3),
            Sample(second, {"comm": "cron", "pid": "30"}, ("tick",), 2),
        ]
    return write_timed_profile(path, samples, 100)
