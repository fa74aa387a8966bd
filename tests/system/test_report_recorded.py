"""flamed report and flamed diff on real recordings."""

import json
import os
import re
import shutil
import socket
import time

import pytest

from harness.flame_graph import FlameGraph
from harness.paths import WORKLOADS
from harness.processes import run, wait_until
from harness.pythons import need_python

SCRIPT = """\
import time


def search(items):
    while time.process_time() < 0.4:
        found = -1 in items
    return found


search(list(range(100_000)))
"""


@pytest.fixture
def ask(flamed, tmp_path):
    return lambda *words: json.loads(run(flamed, *words, "--json", cwd=tmp_path).stdout)


def hottest_line(annotation):
    return max(annotation["lines"], key=lambda line: line["total"])


def test_native_code_by_line_and_binary(flamed, namespace, build, ask, tmp_path):
    program = build("spin.c", "-O2", "-g", name="spin-lines")
    namespace.run(flamed, "record", "--", program, 0.3)

    inner, outer = sorted(
        ask("report", "--annotate", "^(inner|outer)$")["annotations"], key=lambda each: each["name"]
    )
    assert hottest_line(inner)["source"].strip() == "SPIN_FOR(seconds);"
    assert hottest_line(outer)["source"].strip() == "INNER(seconds);"
    assert not inner["source_changed"]

    shutil.copy(WORKLOADS / "spin.c", tmp_path)
    result = run(flamed, "report", "--annotate", "^outer$", "--source-dir", ".", cwd=tmp_path)
    assert "./spin.c has changed" in result.stderr
    assert re.search(r"void outer\(.*\n.*{\n.*INNER.*\n.*KEEP_FRAME.*\n.*}\n$", result.stdout)

    assert ask("report", "--group-by", "binary")["groups"][0]["name"] == str(program)
    assert re.fullmatch(
        r"spin-lines \(\d+\)", ask("report", "--group-by", "process")["groups"][0]["name"]
    )

    title, *facts = FlameGraph((tmp_path / "flamed.svg").read_text()).heading
    assert socket.gethostname() in title
    assert re.match(
        r"[\d,]+ samples, [\d.]+ m?s of CPU · \d{4}-\d\d-\d\d [\d:]{8} to .* of [\d.]+ s covered",
        facts[0],
    )


def test_python_by_line(flamed, namespace, ask, tmp_path):
    script = tmp_path / "slow.py"
    script.write_text(SCRIPT)
    namespace.run(flamed, "record", "--", need_python().path, script)
    assert ask("report", "--python-only")["functions"][0]["name"] == f"search ({script})"
    (search,) = ask("report", "--annotate", "^search$")["annotations"]
    assert (hottest_line(search)["line"], search["source_changed"]) == (6, False)

    script.write_text("\n" + SCRIPT)
    os.utime(script, (1e9, 1e9))
    assert "has moved" in run(flamed, "report", "--annotate", "^search$", cwd=tmp_path).stderr


def test_diff_compares_time_whatever_the_rate(flamed, namespace, build, ask):
    """The second run has more samples, and takes a third of the time."""
    for rate, seconds in (199, 0.9), (1999, 0.3):
        namespace.run(flamed, "record", "-F", rate, "--", build("spin.c"), seconds)
    result = ask("diff", "--fail-above", 0)
    assert result["unit"] == "nanoseconds"
    assert result["after"]["samples"] > result["before"]["samples"]
    assert result["total"]["percent"] < 0
    assert result["functions"][0]["name"] == "inner"
    assert not result["functions"][0]["self"]["within_noise"]


def test_diff_of_two_ranges(flamed, namespace, build, ask, public_path):
    first, second = (build("spin.c", "-O2", f"-DINNER={name}") for name in ("early", "late"))
    history, path = public_path / "history", public_path / "socket"
    daemon = namespace.start(
        flamed, "daemon", "--interval", "1s", "--output-dir", history, "--socket", path
    )
    daemon.wait_for_output("listening on")

    def range_of(program):
        """Ends only once its last interval has been written, so that no two ranges share one."""
        since = int(time.time())
        namespace.run(program, 0.4)
        until = int(time.time()) + 1
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(until))
        wait_until(lambda: any(f.name >= stamp for f in history.glob("2*.folded")), "an interval")
        return f"@{since}..@{until}"

    ranges = ["--before", range_of(first), "--after", range_of(second), "--comm", "spin*"]
    live = ask("diff", *ranges, "--socket", path)
    assert daemon.stop() == 0
    assert ask("diff", history, *ranges) == live

    selves = {row["name"]: row["self"] for row in live["functions"]}
    assert selves["early"]["before"] > selves["early"]["after"] == 0
    assert selves["late"]["after"] > selves["late"]["before"] == 0
    assert live["basis"] == "per_second"
    after = live["after"]
    assert live["total"]["after"] == pytest.approx(1e9 * after["total"] / after["covered_ns"])
