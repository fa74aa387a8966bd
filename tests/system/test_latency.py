"""The views of spans, on a program with scripted latencies and its own clock."""

import gzip
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.browser import chromium
from harness.flame_graph import FlameGraph
from harness.namespace import Namespace
from harness.needs import need_root
from harness.paths import FLAMED, ROOT
from harness.perfetto import Perfetto
from harness.processes import run
from harness.stacks import Stacks

REQUESTS = 210


@dataclass(frozen=True)
class Run:
    profile: Path
    own_ns: list[int]

    def report(self, *words, **more):
        return run(FLAMED, "report", self.profile, *words, **more)

    def spans(self, *words):
        document = json.loads(self.report("--spans", "--json", *words).stdout)
        return {span["name"]: span for span in document["spans"]}

    def stacks(self, *words):
        return Stacks.parse(self.report(*words, "-o", "-").stdout)


def record_requests(directory, *command):
    need_root()
    with Namespace(directory) as namespace:
        result = namespace.run(FLAMED, "record", "--no-inline", *command)
    return Run(directory / "flamed.pb.gz", [int(line) for line in result.stdout.split()])


@pytest.fixture(scope="module")
def scripted(flamed, build, tmp_path_factory):
    program = build("latencies.c")
    return record_requests(tmp_path_factory.mktemp("scripted"), "--", program, REQUESTS)


@pytest.fixture(scope="module")
def pooled(flamed, build, tmp_path_factory):
    command = ["--event", "wall", "--", build("latencies.c"), 60, "pool"]
    return record_requests(tmp_path_factory.mktemp("pooled"), *command)


def expect_lengths(figures, own_ns):
    ordered = sorted(own_ns)
    assert figures["count"] == len(ordered)
    assert figures["mean_ns"] == pytest.approx(sum(ordered) / len(ordered), rel=0.03)
    for key, percent in ("p50_ns", 50), ("p95_ns", 95), ("p99_ns", 99), ("max_ns", 100):
        # The span holds the program's own timing. On a busy machine it can hold a preemption too,
        # which moves a call up and the others a rank along.
        rank = math.ceil(len(ordered) * percent / 100) - 1
        above = ordered[min(rank + 1, len(ordered) - 1)]
        assert ordered[rank] <= figures[key] <= 1.03 * above, key


def test_count_and_percentiles_agree_with_the_programs_clock(scripted):
    spans = scripted.spans()
    request = spans["request"]
    expect_lengths(request, scripted.own_ns)
    expect_lengths(request["steady"], scripted.own_ns[1:])
    assert request["count"] == REQUESTS == sum(bar["count"] for bar in request["histogram"])
    assert request["first_ns"] == pytest.approx(scripted.own_ns[0], rel=0.03)
    assert 0.3 < request["per_second"] * request["mean_ns"] / 1e9 < 1
    assert (spans["shutdown"]["count"], spans["shutdown"]["unmatched_begins"]) == (0, 1)


def test_warm_up_is_set_apart(scripted):
    request = scripted.spans("--warmup", 10)["request"]
    expect_lengths(request["warmup"], scripted.own_ns[:10])
    expect_lengths(request, scripted.own_ns[10:])


@pytest.mark.parametrize("recording", ["scripted", "pooled"])
def test_breakdown_by_nested_span_and_between_events(recording, request):
    span = request.getfixturevalue(recording).spans()["request"]
    (nested,) = span["nested"]
    assert (nested["name"], nested["count"]) == ("compute", span["count"])
    assert nested["total_ns"] + span["self_ns"] == span["total_ns"]
    phases = span["between_events"]
    assert [(p["from"], p["to"]) for p in phases] == [(None, "answered"), ("answered", None)]
    assert sum(phase["total_ns"] for phase in phases) == span["total_ns"]


def test_tables_for_people(scripted):
    text = scripted.report("--spans", "--resources").stdout
    time = r" +[\d.]+ m?s"
    assert re.search(rf"^ +{REQUESTS}({time}){{6}} +[\d.]+  request$", text, re.MULTILINE)
    assert re.search(rf"^ +{REQUESTS - 1}({time}){{5}}  steady state$", text, re.MULTILINE)
    assert re.search(rf"^ +\d+{time} to{time} #{{40}}$", text, re.MULTILINE)
    assert "shutdown: 1 begin and 0 ends unmatched" in text
    assert re.search(rf"^{time} +[\d.]+%( +[\d.]+ .iB){{2}} +\d+  latencies$", text, re.MULTILINE)


def test_during_keeps_the_samples_inside(scripted):
    everything, inside = scripted.stacks(), scripted.stacks("--during", "req*")
    assert everything.share("between_requests") > 0.03
    assert inside.share("between_requests") == 0
    for name in "fast_path", "slow_path", "load_model":
        assert inside.through(name).total == everything.through(name).total > 0


def test_slowest_shows_the_slow_function(scripted, tmp_path):
    assert scripted.stacks("--slowest", "0.1%").share("load_model") > 0.95
    assert "--warmup 1 leaves it out" in scripted.report("--slowest", "1%").stderr

    slowest = ["--slowest", "3%", "--warmup", 1]
    assert scripted.stacks(*slowest).share("slow_path") > 0.8
    assert scripted.spans(*slowest)["compute"]["count"] == 7
    scripted.report(*slowest, "-o", tmp_path / "slow.svg")
    heading = FlameGraph((tmp_path / "slow.svg").read_text()).heading
    assert "the slowest 7 of 209 'request' spans" in " ".join(heading)


def test_scope_reaches_the_threads_of_a_pool(pooled):
    seconds = pooled.spans()["request"]["total_ns"] / 1e9
    thread = pooled.stacks("--during", "request")
    assert thread.share("hand_over") > 0.95
    assert thread.total / 1e6 == pytest.approx(seconds, rel=0.05)

    process = pooled.stacks("--during", "request", "--during-scope", "process")
    assert process.through("slow_path").total == pytest.approx(
        pooled.stacks().through("slow_path").total, rel=0.01
    )
    assert process.total / 1e6 == pytest.approx(2 * seconds, rel=0.08)


def test_waiting_is_coloured_apart(pooled, tmp_path):
    pooled.report("--during", "request", "-o", tmp_path / "wall.svg")
    graph = FlameGraph((tmp_path / "wall.svg").read_text())
    assert "mostly off CPU" in graph.heading
    assert "waiting" in graph["hand_over"].classes
    assert re.fullmatch(r"(9\d|100)% off CPU", graph["hand_over"].remark)

    pooled.report("--where", "state=running", "-o", tmp_path / "running.svg")
    graph = FlameGraph((tmp_path / "running.svg").read_text())
    assert "slow_path" in graph.names
    assert not any("waiting" in frame.classes for frame in graph.frames)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--during", "reqest"], 1, "no span named 'reqest', only "),
        (["--during", "request", "--warmup", 999], 1, "--warmup 999 leaves none"),
        (["--slowest", "0%"], 2, "not a percentage"),
        (["--slowest", "101"], 2, "not a percentage"),
        (["--slowest", "5ms"], 2, "not a percentage"),
        (["--warmup", 1], 2, "--warmup needs --spans"),
        (["--during-scope", "process"], 2, "needs --during"),
        (["--during", "request", "--during-scope", "host"], 2, "neither thread nor process"),
    ],
)
def test_a_wrong_question_is_explained(scripted, words, status, message):
    assert message in scripted.report(*words, status=status).stderr


def test_a_profile_without_spans_says_so(flamed, tmp_path):
    (tmp_path / "in").write_text("a;b 1\n")
    plain = Run(tmp_path / "in", [])
    result = plain.report("--spans", "--resources", "--json", "-o", tmp_path / "a.trace.json")
    assert json.loads(result.stdout)["spans"] == json.loads(result.stdout)["processes"] == []
    assert re.search("trace is empty.*no spans.*no readings", result.stderr, re.DOTALL)
    assert "has no spans" in plain.report("--slowest", 1, status=1).stderr


@pytest.mark.needs("go", "protoc")
def test_other_readers_of_the_stored_profile(scripted, tmp_path):
    assert "fast_path" in run("go", "tool", "pprof", "-top", scripted.profile).stdout
    (tmp_path / "raw").write_bytes(gzip.decompress(scripted.profile.read_bytes()))
    with (tmp_path / "raw").open() as raw:
        command = ["protoc", "--decode=flamed.Profile", "flamed.proto"]
        decoded = run(*command, cwd=ROOT / "docs", stdin=raw).stdout
    extension = re.findall(r"^extension \{$.*?^\}$", decoded, re.MULTILINE | re.DOTALL)[0]
    assert not re.search(r"^ +\d+[: ]", extension, re.MULTILINE), "a field is not documented"
    assert extension.count("\n  span {") == 3 * REQUESTS + 1
    assert f"duration_nanos: {scripted.spans()['request']['first_ns']}\n" in extension
    assert "\n  reading {" in extension


def test_perfetto_opens_the_trace(scripted, build, tmp_path):
    tangled = record_requests(tmp_path, "--", build("latencies.c"), 20, "tangled")
    scripted.report(tangled.profile, "-o", tmp_path / "run.trace.json")
    with chromium() as browser:
        ask = Perfetto(browser, tmp_path / "run.trace.json").query
        assert ask("select name from stats where value > 0 and severity != 'info'") == []
        counts = dict(ask("select name, count(*) as n from slice where dur >= 0 group by name"))
        assert counts == dict.fromkeys(["request", "compute", "answered"], REQUESTS + 20) | {
            "shutdown (never ended)": 2,
            "task": 20,
            "early": 20,
            "late": 20,
        }
        ((total_ns,),) = ask("select sum(dur) as ns from slice where name = 'request'")
        expected_ns = scripted.spans(tangled.profile)["request"]["total_ns"]
        assert total_ns == pytest.approx(expected_ns, abs=REQUESTS + 20)
        assert ask(
            "select distinct thread.name as thread, extract_arg(arg_set_id, 'args.message') as text"
            " from (select arg_set_id, track_id from slice where name = 'request')"
            " join (select id, utid from thread_track) t on track_id = t.id"
            " join (select utid, name from thread) thread using (utid)"
        ) == [["latencies", 'GET "/"']]
        peaks = dict(
            ask(
                "select t.name, max(value) as peak from counter"
                " join counter_track t on track_id = t.id group by t.name"
            )
        )
    assert peaks["RSS bytes"] > 100_000
    assert 0 < peaks["CPU %"] < 200
    assert "CPU 0 %" in peaks
