"""What `flamed serve` answers from a file, a stored history and a daemon."""

import json
import re
import shutil
import subprocess
from collections import Counter

import pytest

from harness.daemon import Daemon, stored
from harness.flame_graph import FlameGraph
from harness.paths import ROOT
from harness.processes import run, wait_until
from harness.server import Server
from harness.stacks import Stacks
from harness.timed_profile import NS, PERIOD_NS, START, Sample, write_shop, write_timed_profile

HISTORY = ROOT / "tests/data/history-v1"
FIRST_HALF, SECOND_HALF = f"@{START}..@{START + 50}", f"@{START + 50}..@{START + 100}"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_shop(tmp_path_factory.mktemp("serve") / "shop.pprof")


@pytest.fixture(scope="module")
def server(shop):
    with Server(shop) as running:
        yield running


@pytest.fixture
def daemon(namespace, public_path, build):
    """It samples a program that never rests."""
    running = Daemon(namespace, public_path, "--resolution", "1s")
    namespace.start(build("spin.c", "-DINNER=in_alpha", name="alpha"), "1000")
    running.wait_for_samples(30)
    return running


@pytest.fixture
def live(daemon):
    with Server("--socket", daemon.socket) as running:
        yield running


def totals(timeline):
    return {(each["label"], each["value"]): each["total"] for each in timeline["series"]}


def test_each_format_is_what_report_writes(flamed, server, shop, tmp_path):
    formats = server.json("/page/origin")["formats"]
    assert {"svg", "folded", "pprof", "pstats", "speedscope"} <= {each["name"] for each in formats}
    for each in formats:
        path = tmp_path / f"flamed{each['extension']}"
        run(flamed, "report", shop, "--unit", "api", "--since", f"@{START + 60}", "-o", path)
        reply = server.get("/profile", format=each["name"], unit="api", since=f"@{START + 60}")
        assert reply.body == path.read_bytes(), each
        assert path.name in reply.headers["Content-Disposition"]


def test_select_range_and_view(server):
    assert server.stacks(container="db", until=f"@{START + 10}").counts == {
        ("postgres", "serve", "plan", "lex"): 100,
        ("postgres", "serve", "plan", "plan"): 60,
    }
    assert server.stacks(comm=["cr*", "api"]).comms == {"cron", "api"}
    assert server.stacks(pid="20,30", where="unit=").comms == {"cron"}
    assert server.stacks(focus="^lex$", ignore="plan").counts == {
        ("api", "main", "parse", "lex"): 2000
    }


def test_a_difference(server):
    sides = {"before": FIRST_HALF, "after": SECOND_HALF}
    lines = server.get("/profile", format="folded", **sides).text.splitlines()
    assert {"api;main;reply;compress 0 3000", "api;main;reply;hash 1000 0"} <= set(lines)
    assert (
        "new" in FlameGraph(server.get("/profile", format="svg", **sides).text)["compress"].classes
    )


@pytest.mark.parametrize(
    ("parameters", "status", "message"),
    [
        ({"sinse": "5m"}, 400, "unknown parameter 'sinse'; this route takes format, "),
        ({"output": "/tmp/x"}, 400, "unknown parameter 'output'"),
        ({"format": "png"}, 400, "unknown format 'png'; the formats are svg"),
        ({"since": "yesterday"}, 400, "'yesterday' is not a time"),
        ({"pid": "api"}, 400, "pid: 'api'"),
        ({"focus": "("}, 400, "focus: "),
        ({"max_stacks": 10**7}, 400, "max-stacks is at most 1000000"),
        ({"threads": "maybe"}, 400, "threads: 'maybe' is neither"),
        ({"before": FIRST_HALF}, 400, "before and after go together"),
        ({"before": FIRST_HALF, "after": SECOND_HALF}, 400, "pprof holds one profile"),
        ({"since": f"@{START + 100}"}, 404, "outside the file, which spans 2026-12-2"),
    ],
)
def test_a_wrong_question_is_explained(server, parameters, status, message):
    assert message in server.get("/profile", status, **parameters).text


def test_a_timeline_by_service_and_by_label(server):
    timeline = server.json("/page/timeline")
    assert totals(timeline) == {
        ("unit", "api.service"): 6000 * PERIOD_NS,
        ("container", "db"): 1600 * PERIOD_NS,
        ("comm", "cron"): 400 * PERIOD_NS,
    }
    assert timeline["series"][0]["values"] == [20 * PERIOD_NS] * 100 + [40 * PERIOD_NS] * 100
    assert timeline["steps"][1]["start_ns"] == START * NS + NS // 2

    by_unit = server.json("/page/timeline", group_by="unit", pid="20,30", until=f"@{START + 50}")
    assert totals(by_unit) == {("unit", "docker.scope"): 800 * PERIOD_NS, ("", ""): 200 * PERIOD_NS}
    assert {"label": "comm", "value": "api", "total": 2000 * PERIOD_NS} in by_unit["labels"]


def test_services_past_the_tenth_are_added_up(tmp_path):
    samples = [Sample(n % 7, {"comm": f"p{n}"}, ("main",), n) for n in range(1, 31)]
    with Server(write_timed_profile(tmp_path / "many.pprof", samples, 7)) as server:
        series = server.json("/page/timeline")["series"]
    assert [each["value"] for each in series] == [*(f"p{n}" for n in range(30, 20, -1)), ""]
    assert series[-1]["total"] == sum(series[-1]["values"]) == sum(range(21)) * PERIOD_NS


def test_the_table_agrees_with_report(flamed, server, shop):
    functions = server.json("/page/view")["functions"]
    rows, calls = functions["rows"], functions["calls"]
    report = json.loads(run(flamed, "report", shop, "--json", "--callees", ".").stdout)
    assert {name: (own, total) for name, _, own, total in rows if total} == {
        each["name"]: (each["self"], each["total"]) for each in report["functions"]
    }
    triples = zip(calls[::3], calls[1::3], calls[2::3], strict=True)
    assert {(rows[a][0], rows[b][0]): weight for a, b, weight in triples if rows[a][3]} == {
        (caller["name"], callee["name"]): callee["total"]
        for caller in report["callees"]
        for callee in caller["callees"]
    }


def test_a_file_without_times_from_standard_input(tmp_path):
    (tmp_path / "in").write_text("app;main 3\napp;idle 1\n")
    with (tmp_path / "in").open() as stacks, Server("-", "--first-frame=comm", stdin=stacks) as own:
        assert own.stacks().total == 4
        assert own.json("/page/timeline")["steps"] == []
        assert totals(own.json("/page/timeline")) == {("comm", "app"): 4}
        assert "have no times" in own.get("/profile", 400, since="5m").text


def test_samples_without_a_time_are_pointed_out_in_a_range(tmp_path):
    samples = [Sample(second, {"comm": "app"}, ("main",), 5) for second in (None, 1, 2, 3, 8)]
    with Server(write_timed_profile(tmp_path / "partly.pprof", samples, 9)) as server:
        assert "Flamed-Warnings" not in server.get("/profile").headers
        warning = server.get("/profile", until=f"@{START + 5}").headers["Flamed-Warnings"]
    assert warning.startswith("25.0% of this is samples without a time")


def test_a_recording_with_sample_times_has_a_timeline(flamed, namespace, build, tmp_path):
    first, second = (
        build("spin.c", f"-DINNER=in_{name}", name=name) for name in ("alpha", "omega")
    )
    command = ["sh", "-c", f"{first} 0.2; {second} 0.2"]
    namespace.run(flamed, "record", "--sample-times", "-o", "timed.pb.gz", "--", *command)
    with Server(tmp_path / "timed.pb.gz") as server:
        timeline = server.json("/page/timeline", group_by="comm")
        series = {each["value"]: each for each in timeline["series"]}
        alpha, omega = (
            [step for step, weight in enumerate(series[name]["values"]) if weight]
            for name in ("alpha", "omega")
        )
        assert alpha[0] < alpha[-1] <= omega[0] < omega[-1]
        until = timeline["steps"][alpha[-1]]["start_ns"]
        comms = server.stacks(until=f"@{until // NS}.{until % NS:09}").comms
        assert comms & {"alpha", "omega"} == {"alpha"}


def test_a_stored_history(flamed):
    with Server(HISTORY) as server:
        assert server.stacks().counts == stored(HISTORY).counts
        timeline = server.json("/page/timeline", group_by="comm")
        exactly = ["--group-by=comm", "--sample-type=cpu"]
        report = json.loads(run(flamed, "report", HISTORY, "--json", *exactly).stdout)
        assert totals(timeline) == {("comm", g["name"]): g["total_ns"] for g in report["groups"]}
        assert sum(step["covered_ns"] for step in timeline["steps"]) == report["covered_ns"]
        fewer = server.stacks(max_stacks=5)
        assert (fewer.total, "[rare]" in fewer.frames) == (stored(HISTORY).total, True)
        assert "outside the history" in server.get("/profile", 404, until="2020-01-01").text


def test_a_damaged_file_is_named(tmp_path):
    copy = shutil.copytree(HISTORY, tmp_path / "copy")
    damaged = max(copy.glob("history/*.segment"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with Server(copy) as server:
        assert f"{damaged.name} is damaged" in server.get("/profile").headers["Flamed-Warnings"]
        assert damaged.name in server.json("/page/view")["heading"]["warnings"][0]


def test_each_step_of_a_daemons_timeline_is_its_profile(daemon, live):
    """Nothing has been saved yet, as a rule: these slots are in the daemon's memory."""
    daemon.wait_for_samples(150)
    wait_until(lambda: len(live.json("/page/timeline")["steps"]) > 1, "a second step")
    timeline = live.json("/page/timeline", comm="alpha", group_by="comm")
    (alpha,) = timeline["series"]
    assert len(timeline["steps"]) > 1
    assert alpha["total"] > 0
    for step, weight in zip(timeline["steps"], alpha["values"], strict=True):
        ends = [f"@{step[key] // NS}.{step[key] % NS:09}" for key in ("start_ns", "end_ns")]
        samples = live.stacks(comm="alpha", since=ends[0], until=ends[1]).total
        assert weight == pytest.approx(samples * NS / 99, rel=1e-6)
    assert daemon.request(command="snapshot", format="timeline")[0]["error"] == "bad_request"


@pytest.mark.needs("go")
def test_go_tool_pprof_fetches_the_next_seconds(live, tmp_path):
    def pprof(token, status):
        url = f"{live.url}debug/pprof/profile?comm=alpha&token={token}"
        command = ["go", "tool", "pprof", "-top", "-seconds=1", url]
        return run(*command, env={"PPROF_TMPDIR": tmp_path}, status=status)

    top = pprof(live.token, 0).stdout
    assert "Type: cpu" in top
    duration = re.search(r"Duration: ([\d.]+)(m?)s", top)
    assert 0.9 < float(duration[1]) / (1000 if duration[2] else 1) < 29, top
    assert re.search(r"% +in_alpha$", top, re.MULTILINE), top
    assert "the token is missing or wrong" in pprof("wrong", None).stderr


def test_a_scrape_is_a_part_of_the_history(flamed, live, tmp_path):
    scraped = tmp_path / "scraped.pb.gz"
    scraped.write_bytes(live.get("/debug/pprof/profile", seconds="700ms").body)
    report = json.loads(run(flamed, "report", scraped, "--json").stdout)
    since, until = (f"@{report[key] // NS}.{report[key] % NS:09}" for key in ("start_ns", "end_ns"))
    stacks = Stacks.parse(run(flamed, "report", scraped, "--format=folded", "-o-").stdout)
    assert stacks.total > 0
    assert stacks.counts == live.stacks(since=since, until=until).counts


@pytest.mark.needs("promtool")
def test_promtool_accepts_the_metrics(live, server):
    for each in live, server:
        text = each.get("/metrics").body
        check = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
        assert (check.returncode, check.stdout + check.stderr) == (0, b"")
        names = Counter(re.findall(rb"^(\w\S*) ", text, re.MULTILINE))
        assert max(names.values()) == 1


def test_metrics_and_health_follow_the_daemon(daemon, live):
    before = daemon.status()["samples"]["total"]
    metrics = live.metrics()
    assert before <= metrics["flamed_samples_total"] <= daemon.status()["samples"]["total"]
    assert (metrics["flamed_up"], metrics["flamed_sampling_frequency_hertz"]) == (1, 99)
    assert metrics["flamed_history_failing"] == 0
    documented = set(re.findall(r"`(flamed_\w+)", (ROOT / "docs/serve.md").read_text()))
    families = set(re.findall(r"# TYPE (?!flamed_push)(\w+)", live.get("/metrics").text))
    assert families == documented - {"flamed_push_"}
    live.get("/healthz")

    daemon.stop()
    assert live.get("/healthz", 503).text == "the daemon does not answer\n"
    assert "no daemon is listening" in live.get("/profile", 503).text
    metrics = live.metrics()
    assert (metrics["flamed_up"], metrics['flamed_serve_responses_total{code="503"}']) == (0, 2)
    assert "flamed_samples_total" not in metrics
