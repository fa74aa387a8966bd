"""flamed report."""

import json
import os
import pty
import re
from pathlib import Path

import pytest

from harness.paths import WORKLOADS
from harness.processes import run

STACKS = """\
app;main;walk;walk;walk;visit 40
app;main;walk 10
app;main;visit;hash_[i] 15
app;main;hash 5
app;main;write;vfs_write_[k] 20
tool;start;Job.run (jobs/job.py) 10
"""

SOURCE = """\
import time


def work(items):
    total = 0
    for item in items:
        total += cost(item)
    return total


def cost(item):
    return item * item
"""

LINES = """\
python;work (/gone/src/job.py:6) 10
python;work (/gone/src/job.py:7) 20
python;work (/gone/src/job.py:7);cost (/gone/src/job.py:12) 70
"""


@pytest.fixture
def report(flamed, tmp_path):
    def report_one(*options, stacks=STACKS, **more):
        (tmp_path / "in.folded").write_bytes(stacks.encode(errors="surrogateescape"))
        return run(flamed, "report", "in.folded", *options, cwd=tmp_path, **more)

    return report_one


def weights(rows):
    return {row["name"]: (row["self"], row["total"]) for row in rows}


def answer(result):
    return json.loads(result.stdout)


def words(result):
    return [line.split() for line in result.stdout.splitlines()]


def test_json_counts_recursion_once_and_inlined_calls_with_their_function(report):
    result = answer(report("--json"))
    assert (result["unit"], result["total"]) == ("samples", 100)
    assert weights(result["functions"]) == {
        "visit": (40, 55),
        "hash": (20, 20),
        "vfs_write_[k]": (20, 20),
        "walk": (10, 50),
        "Job.run (jobs/job.py)": (10, 10),
        "main": (0, 90),
        "write": (0, 20),
        "start": (0, 10),
    }


def test_the_table_is_sorted_and_limited(report):
    assert words(report())[3] == ["40", "40.00%", "55", "55.00%", "visit"]
    table = words(report("--sort", "total", "--limit", 2))
    assert [row[-1] for row in table[3:5]] == ["main", "visit"]
    assert table[5][:4] == ["...", "and", "6", "more;"]
    assert len(answer(report("--json", "--limit", 3))["functions"]) == 3


def test_callers_and_callees(report):
    result = answer(report("--json", "--callers", "^visit$", "--callees", "^walk$"))
    assert weights(result["callers"][0]["callers"]) == {"walk": (40, 40), "main": (0, 15)}
    assert weights(result["callees"][0]["callees"]) == {"walk": (0, 40), "visit": (40, 40)}

    table = words(report("--callees", "main"))
    assert ["50", "55.56%", "walk"] in table
    assert ["10", "100.00%", "start"] in words(report("--callers", "Job.run (jobs/job.py)"))


@pytest.mark.parametrize(
    ("options", "total"),
    [
        (["--focus", "^visit$"], 55),
        (["--focus", "visit", "--ignore", "walk"], 15),
        (["--focus", "vfs_write$", "--focus", r"jobs/\w+\.py"], 30),
        (["--ignore", "^tool$"], 90),
        (["--focus", r"\d"], 0),
        (["--comm", "t*"], 10),
    ],
)
def test_filters_apply_to_tables_and_files(report, tmp_path, options, total):
    assert answer(report("--json", "-o", "out.folded", *options))["total"] == total
    lines = (tmp_path / "out.folded").read_text().splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == total


def test_python_only_counts_native_time_towards_the_caller(report):
    stacks = "py;main;f (a.py);call;g (a.py);memcmp 7\npy;[truncated];g (a.py) 2\npy;main;init 1\n"
    assert "--python-only" in report(stacks=stacks).stderr
    assert report("--python-only", "--format", "folded", stacks=stacks).stdout.splitlines() == [
        "py;[truncated];g (a.py) 2",
        "py;f (a.py);g (a.py) 7",
        "py;main;init 1",
    ]


def test_groups(report):
    groups = answer(report("--json", "--group-by", "process"))["groups"]
    assert weights(groups) == {"app": (90, 90), "tool": (10, 10)}
    assert ["90", "90.00%", "app", "44%", "visit"] in words(report("--group-by", "comm"))
    binaries = weights(answer(report("--json", "--group-by", "binary"))["groups"])
    assert binaries == {"(none)": (70, 100), "[kernel]": (20, 20), "[python]": (10, 10)}


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "checkout" / "src" / "job.py"
    path.parent.mkdir(parents=True)
    path.write_text(SOURCE)
    os.utime(path, (1e9, 1e9))
    return path


def test_annotate_shows_each_line_of_the_function(report, source):
    result = report("--annotate", "work", "--source-dir", "checkout", stacks=LINES)
    assert not result.stderr
    assert [" ".join(row) for row in words(result)[4:]] == [
        "- - - - 4 def work(items):",
        "- - - - 5 total = 0",
        "10 10.00% 10 10.00% 6 for item in items:",
        "20 20.00% 90 90.00% 7 total += cost(item)",
        "- - - - 8 return total",
    ]


def test_annotate_warns_of_a_changed_or_missing_source(report, source):
    options = ["--json", "--annotate", "work|cost", "--source-dir", "checkout"]
    os.utime(source, (4e9, 4e9))
    result = report(*options, stacks=LINES)
    assert result.stderr.count("job.py has changed") == 1
    assert answer(result)["annotations"][0]["source_changed"]

    source.write_text("pass\n")
    os.utime(source, (1e9, 1e9))
    assert "too short" in report(*options, stacks=LINES).stderr

    source.unlink()
    os.mkfifo(source)
    result = report(*options, stacks=LINES)
    assert "cannot read /gone/src/job.py" in result.stderr
    lines = answer(result)["annotations"][0]["lines"]
    assert [(line["line"], line["total"], line["source"]) for line in lines] == [
        (6, 10, None),
        (7, 90, None),
    ]


def test_colour_is_for_terminals_and_names_bring_none(report):
    stacks = "app;red\x1b[31m\a\udcff 1\n"
    assert "\x1b" not in report(stacks=stacks).stdout
    assert answer(report("--json", stacks=stacks))["functions"][0]["name"].isprintable()

    for environment, coloured in ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False):
        ours, theirs = pty.openpty()
        report(stdout=theirs, env={"TERM": "xterm", **environment})
        os.close(theirs)
        assert (b"\x1b[" in os.read(ours, 4096)) == coloured
        os.close(ours)


def test_bare_report_reads_the_latest_profile(flamed, report, tmp_path):
    assert "flamed.pb.gz" in run(flamed, "report", cwd=tmp_path, status=1).stderr
    assert not report("-o", "flamed.pb.gz").stdout
    assert run(flamed, "report", cwd=tmp_path).stdout == report().stdout


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--sort", "name"], 2, "neither self nor total"),
        (["--limit", "-1"], 2, "--limit"),
        (["--focus", "("], 2, "not a regular expression"),
        (["--group-by", "colour"], 2, "label 'colour'"),
        (["--json", "-o", "-"], 2, "standard output"),
        (["--since", "5"], 2, "'5'"),
        (["--callers", "absent"], 1, "no function in the profile matches 'absent'"),
        (["--annotate", "main", "--source-dir", "absent"], 1, "cannot open absent"),
    ],
)
def test_errors_name_their_cause(report, options, status, cause):
    result = report(*options, status=status)
    assert cause in result.stderr
    assert not result.stdout


def test_a_failed_write_is_a_failure(report):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in report(stdout=full, status=1).stderr


@pytest.mark.needs("go")
def test_agrees_with_go_tool_pprof(flamed, tmp_path):
    cpu, heap = tmp_path / "cpu.pprof", tmp_path / "heap.pprof"
    run("go", "run", WORKLOADS / "self_profile.go", cpu, heap, cwd=tmp_path)
    row = re.compile(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(\S+)", re.MULTILINE)

    for path, kind, unit in (cpu, "cpu", "ns"), (heap, "alloc_space", "B"):
        options = ["-top", "-nodefraction=0", f"-unit={unit}", f"-sample_index={kind}"]
        top = run("go", "tool", "pprof", *options, path).stdout
        theirs = {name: (int(flat), int(total)) for flat, total, name in row.findall(top)}
        ours = answer(run(flamed, "report", path, "--json", "--sample-type", kind))
        assert theirs["main.descend"][1] > 0
        assert weights(ours["functions"]) == theirs
        assert f"of {ours['total']}{unit} total" in top
