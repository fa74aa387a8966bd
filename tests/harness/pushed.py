"""Reading what `flamed push` sends with others' code: OpenTelemetry's schema, and protobuf's."""

import gzip
from collections import Counter
from dataclasses import dataclass
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, unknown_fields
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

PATHS = {"pyroscope": "/push.v1.PusherService/Push", "otlp": "/v1development/profiles"}

# The parts of push.v1 and of pprof that the tests look at: (number, name, type), * if repeated.
_MESSAGES = {
    "Push": [(1, "series", "*Series")],
    "Series": [(1, "labels", "*Pair"), (2, "samples", "*Raw")],
    "Pair": [(1, "name", "string"), (2, "value", "string")],
    "Raw": [(1, "pprof", "bytes"), (2, "id", "string")],
    "Pprof": [
        (1, "types", "*Type"),
        (2, "samples", "*Sample"),
        (4, "locations", "*Location"),
        (5, "functions", "*Function"),
        (6, "strings", "*string"),
        (9, "time", "int64"),
        (10, "duration", "int64"),
        (11, "period_type", "Type"),
        (12, "period", "int64"),
    ],
    "Type": [(1, "name", "int64"), (2, "unit", "int64")],
    "Sample": [(1, "locations", "*uint64"), (2, "values", "*int64"), (3, "labels", "*bytes")],
    "Location": [(1, "id", "uint64"), (4, "lines", "*Line")],
    "Line": [(1, "function", "uint64")],
    "Function": [(1, "id", "uint64"), (2, "name", "int64")],
}


def _message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="pushed.proto", syntax="proto3")
    for title, fields in _MESSAGES.items():
        message = file.message_type.add(name=title)
        for number, name, spelt in fields:
            field, kind = message.field.add(name=name, number=number), spelt.lstrip("*")
            field.label = field.LABEL_OPTIONAL if kind == spelt else field.LABEL_REPEATED
            if kind in _MESSAGES:
                field.type_name = kind
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _message_classes()


@dataclass
class Pushed:
    labels: dict[str, str]
    id: str
    time_ns: int
    duration_ns: int
    period_ns: int
    raw_bytes: int
    rows: int
    stacks: Counter[str]  # in samples, with the frames' bare names

    @property
    def service(self) -> str:
        return self.labels.get("service_name") or self.labels["service.name"]

    @property
    def host(self) -> str:
        return self.labels.get("host") or self.labels["host.name"]


def _read_pyroscope(body: bytes) -> Pushed:
    [series] = _CLASSES["Push"].FromString(body).series
    [raw] = series.samples
    plain = gzip.decompress(raw.pprof)
    pprof = _CLASSES["Pprof"].FromString(plain)
    for kind in (*pprof.types, pprof.period_type):
        assert (pprof.strings[kind.name], pprof.strings[kind.unit]) == ("cpu", "nanoseconds")
    names = {function.id: pprof.strings[function.name] for function in pprof.functions}
    places = {at.id: [names[line.function] for line in at.lines] for at in pprof.locations}
    stacks: Counter[str] = Counter()
    for sample in pprof.samples:
        [nanoseconds] = sample.values
        assert nanoseconds % pprof.period == 0
        assert not sample.labels, "Pyroscope would make a series of each"
        frames = [name for at in sample.locations for name in places[at]]
        stacks[";".join(reversed(frames))] += nanoseconds // pprof.period
    labels = {pair.name: pair.value for pair in series.labels}
    assert len(labels) == len(series.labels)
    times = (pprof.time, pprof.duration, pprof.period)
    return Pushed(labels, raw.id, *times, len(plain), len(pprof.samples), stacks)


def _check_all_known(message: Any) -> None:
    """A field with a wrong number or wire type would be set aside as unknown, without an error."""
    assert not len(unknown_fields.UnknownFieldSet(message)), message.DESCRIPTOR.name
    for field, value in message.ListFields():
        if field.message_type:
            for inner in value if field.is_repeated else [value]:
                _check_all_known(inner)


def otlp_request(body: bytes) -> Any:
    """Decodes it, and checks the rules that the schema sets for its dictionary."""
    request = profiles_service_pb2.ExportProfilesServiceRequest.FromString(gzip.decompress(body))
    _check_all_known(request)
    tables = request.dictionary
    assert tables.string_table[0] == ""
    assert len(set(tables.string_table)) == len(tables.string_table)
    assert (tables.link_table[0].trace_id, tables.link_table[0].span_id) == (bytes(16), bytes(8))
    for name in ("mapping", "location", "function", "attribute", "stack"):
        entries = [entry.SerializeToString() for entry in getattr(tables, f"{name}_table")]
        assert entries[0] == b""
        assert len(set(entries)) == len(entries), name
    return request


def _read_otlp(body: bytes) -> Pushed:
    request = otlp_request(body)
    tables, strings = request.dictionary, request.dictionary.string_table
    [resource] = request.resource_profiles
    [scope] = resource.scope_profiles
    [profile] = scope.profiles
    kinds = [profile.sample_type, profile.period_type]
    assert [(strings[kind.type_strindex], strings[kind.unit_strindex]) for kind in kinds] == [
        ("samples", "count"),
        ("cpu", "nanoseconds"),
    ]
    assert len(profile.profile_id) == 16
    names = [strings[function.name_strindex] for function in tables.function_table]
    places = [[names[line.function_index] for line in at.lines] for at in tables.location_table]
    stacks: Counter[str] = Counter()
    for sample in profile.samples:
        [count] = sample.values
        stack = tables.stack_table[sample.stack_index].location_indices
        stacks[";".join(reversed([name for at in stack for name in places[at]]))] += count
    labels = {pair.key: pair.value.string_value for pair in resource.resource.attributes}
    assert len(labels) == len(resource.resource.attributes)
    times = (profile.time_unix_nano, profile.duration_nano, profile.period)
    size = len(gzip.decompress(body))
    return Pushed(labels, profile.profile_id.hex(), *times, size, len(profile.samples), stacks)


def read_pushed(path: str, body: bytes) -> Pushed:
    return _read_otlp(body) if path.endswith(PATHS["otlp"]) else _read_pyroscope(body)
