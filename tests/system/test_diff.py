"""flamed diff."""

import json

import pytest

from harness.flame_graph import FlameGraph
from harness.paths import ROOT
from harness.processes import run

SHARED = ROOT.parent / "shared" / "folded"

BEFORE = "app;main;parse 1000\napp;main;sort 1000\napp;main;steady 500\napp;main;old 500\n"
AFTER = "app;main;parse 2000\napp;main;sort 600\napp;main;steady 520\napp;main;fresh 180\n"


@pytest.fixture
def diff(flamed, tmp_path):
    def diff_one(*options, before=BEFORE, after=AFTER, **more):
        (tmp_path / "a.folded").write_text(before)
        (tmp_path / "b.folded").write_text(after)
        return run(flamed, "diff", "a.folded", "b.folded", *options, cwd=tmp_path, **more)

    return diff_one


def selves(result):
    return {row["name"]: row["self"] for row in json.loads(result.stdout)["functions"]}


def test_totals_come_first_then_gains_and_losses(diff):
    lines = [" ".join(line.split()) for line in diff().stdout.splitlines() if line]
    assert lines == [
        "Before 3,000 samples",
        "After 3,300 samples",
        "Total 3,000 -> 3,300 +300 (+10.0%)",
        "before after change functions that gained most (self)",
        "1,000 2,000 +1,000 +100.0% parse",
        "0 180 +180 new fresh",
        "500 520 +20 +4.0% ~ steady",
        "before after change functions that lost most (self)",
        "500 0 -500 gone old",
        "1,000 600 -400 -40.0% sort",
        "~ within sampling noise",
    ]


def test_json(diff):
    result = diff("--json")
    total = json.loads(result.stdout)["total"]
    assert (total["before"], total["after"], total["percent"]) == (3000, 3300, 10)
    changes = selves(result)
    assert list(changes) == ["parse", "old", "sort", "fresh", "steady", "main"]
    assert [changes[name]["within_noise"] for name in ("sort", "steady")] == [False, True]
    assert changes["fresh"]["percent"] is None


def test_shares_ignore_the_length_of_the_recording(diff):
    longer = BEFORE.replace("00\n", "000\n")
    assert "No function changed" in diff("--shares", after=longer).stdout
    assert selves(diff("--shares", "--json"))["parse"]["after"] == pytest.approx(200 / 3.3)


def test_fractional_weights_have_no_noise(diff):
    changes = selves(diff("--json", before="app;f 1.5\n", after="app;f 2\n"))
    assert (changes["f"]["change"], changes["f"]["within_noise"]) == (0.5, None)


@pytest.mark.parametrize("basis", [[], ["--shares"]], ids=["time", "shares"])
def test_the_gate_fails_a_slowdown_and_never_a_speed_up(diff, basis):
    result = diff("--fail-above", "9.5", *basis, status=3)
    assert "from 3,000 to 3,300 (+10.0%), more than 9.5%" in result.stderr
    assert "parse" in result.stdout
    diff("--fail-above", "10%", *basis)
    diff("--fail-above", 0, *basis, after=BEFORE.replace("sort 1000", "sort 1"))
    diff("--fail-above", 50, "--focus", "parse", *basis, status=3)
    assert "nothing to judge" in diff("--fail-above", 5, "--comm", "x", *basis, status=1).stderr


def test_the_flame_graph_shows_what_vanished(diff, tmp_path):
    diff("-o", "out.svg")
    graph = FlameGraph((tmp_path / "out.svg").read_text())
    assert (graph["old"].count, graph["old"].remark) == (0, "was 500, gone")
    assert graph["old"].width == pytest.approx(graph["all"].width * 500 / 6300, abs=0.01)
    assert {name: graph[name].classes for name in ("old", "fresh", "parse", "sort", "steady")} == {
        "old": ("down4", "gone"),
        "fresh": ("up4", "new"),
        "parse": ("up3",),
        "sort": ("down3",),
        "steady": ("same",),
    }


def test_files_whose_first_frames_are_guessed_differently_still_line_up(diff):
    stacks = {"before": "app;_start;work 500\n", "after": "app;work 500\n"}
    graph = FlameGraph(diff("--format", "svg", **stacks).stdout)
    assert graph["app"].remark == "was 500, +0.0%"


def test_two_column_output_reads_back(flamed, diff, tmp_path):
    table = diff("-o", "both.folded").stdout
    assert "app;main;old 500 0\n" in (tmp_path / "both.folded").read_text()
    assert run(flamed, "diff", tmp_path / "both.folded").stdout == table
    assert "app;main;old 550.000 0\n" in diff("--shares", "-o", "-", "--format", "folded").stdout


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public files in ../shared/folded")
def test_agrees_with_the_public_difference(flamed):
    inputs = SHARED / "diff-before.txt", SHARED / "diff-after.txt"
    lines = run(flamed, "diff", *inputs, "-o", "-", "--format", "folded").stdout.splitlines()
    assert sorted(lines) == sorted((SHARED / "diff-expected.txt").read_text().splitlines())
    total = json.loads(run(flamed, "diff", SHARED / "two-column-diff.txt", "--json").stdout)[
        "total"
    ]
    assert (total["before"], total["after"]) == (333, 513)


def test_bare_diff_compares_the_last_two_profiles(flamed, diff, tmp_path):
    table = diff().stdout
    assert "flamed.pb.gz.old" in run(flamed, "diff", cwd=tmp_path, status=1).stderr
    for source, name in ("a.folded", "flamed.pb.gz.old"), ("b.folded", "flamed.pb.gz"):
        run(flamed, "report", source, "-o", name, "--format", "pprof", cwd=tmp_path)
    assert run(flamed, "diff", cwd=tmp_path).stdout == table


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["a", "b", "c"], "two profiles"),
        (["-", "-"], "only once"),
        (["--before", "2h..1h"], "go together"),
        (["--before", "2h", "--after", "1h..1m"], "--before"),
        (["a", "b", "--socket", "s"], "--socket"),
        (["a", "b", "--fail-above", "-5"], "not a percentage"),
        (["a", "b", "-o", "out.pb.gz"], "svg or folded"),
    ],
)
def test_wrong_calls(flamed, tmp_path, options, cause):
    assert cause in run(flamed, "diff", *options, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
