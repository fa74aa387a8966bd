"""Our files in the programs that people open them with."""

import gzip
import io
import json
import os
import pstats
import re
import socket
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from harness.paths import ROOT
from harness.processes import run

STACKS = b"""\
app;_start;main;<module> (a.py:1);fib (a.py:3);fib (a.py:3);fib (a.py:2) 60
app;_start;main;<module> (a.py:1);load (a.py:9);hash_[i];vfs_read_[k] 30
a"<&]]>\\;_start;\x1b[2J\xff 10
"""


@pytest.fixture
def export(flamed, tmp_path):
    """export("a.pstats") converts STACKS, and gives the path."""

    def convert(name, *options, stacks=STACKS):
        (tmp_path / "input").write_bytes(stacks)
        run(flamed, "report", tmp_path / "input", "-o", tmp_path / name, *options)
        return tmp_path / name

    return convert


@pytest.fixture
def recorded(flamed, namespace, build, tmp_path):
    """A real recording in each format, as tmp_path/spin.EXTENSION. Gives its sample count."""
    outputs = [f"-ospin.{end}" for end in ("pb.gz", "folded", "pstats", "speedscope.json")]
    namespace.run(flamed, "record", "-F", 1000, *outputs, "--", build("spin.c", "-g"), 0.2)
    lines = (tmp_path / "spin.folded").read_text().splitlines()
    return sum(int(line.split()[-1]) for line in lines)


@pytest.mark.needs("go")
def test_go_tool_pprof_shows_a_recording_in_nanoseconds(flamed, recorded, tmp_path):
    profile = tmp_path / "spin.pb.gz"
    top = run("go", "tool", "pprof", "-top", "-unit=ms", profile, profile)
    assert top.stderr == ""
    assert re.search(r"File: spin\nBuild ID: [0-9a-f]{40}\nType: cpu\n", top.stdout)
    assert f"of {2 * recorded}ms total" in top.stdout
    assert re.search(r"%  inner$", top.stdout, re.MULTILINE)

    raw = run("go", "tool", "pprof", "-raw", profile).stdout
    assert "samples/count cpu/nanoseconds[dflt]" in raw
    assert "comm:[spin]" in raw
    assert re.search(r"0x[0-9a-f]+ M=1 inner \S*spin\.c:\d+", raw)

    assert (
        run(flamed, "report", profile, "-o", "-").stdout == (tmp_path / "spin.folded").read_text()
    )


@pytest.mark.needs("go")
def test_pprof_that_go_has_rewritten_still_reads(flamed, export, tmp_path):
    copy = tmp_path / "copy.pb.gz"
    run("go", "tool", "pprof", "-proto", f"-output={copy}", export("a.pb.gz"))
    expected = export("a.folded").read_text().replace("_[k]", "")
    assert run(flamed, "report", copy, "-o", "-").stdout == expected


@pytest.mark.needs("protoc")
def test_protoc_decodes_the_documented_extension(export, tmp_path):
    (tmp_path / "raw").write_bytes(gzip.decompress(export("a.pb.gz").read_bytes()))
    with (tmp_path / "raw").open() as raw:
        decoded = run(
            "protoc", "--decode=flamed.Profile", "flamed.proto", cwd=ROOT / "docs", stdin=raw
        )
    assert decoded.stderr == ""
    assert "extension {\n  version: 1\n" in decoded.stdout
    kinds = re.findall(r"function_kind: (\w+)", decoded.stdout)
    assert (kinds.count("PYTHON"), kinds.count("KERNEL")) == (3, 1)

    for field, count in (4, 8), (5, len(kinds)):
        ids = re.findall(rf"^{field} {{\n  1: (\d+)", decoded.stdout, re.MULTILINE)
        assert ids == [str(number + 1) for number in range(count)]


def test_pstats_has_times_callers_and_callees(export):
    printed = io.StringIO()
    stats = pstats.Stats(str(export("a.pstats")), stream=printed)
    table = vars(stats)["stats"]
    fib, module = ("a.py", 0, "fib"), ("a.py", 0, "<module>")
    assert table[fib] == (60, 60, 60, 60, {module: (60, 60, 0, 60), fib: (60, 60, 60, 60)})
    assert table[module][:4] == (90, 90, 0, 90)
    assert sum(row[2] for row in table.values()) == table["~", 0, "<all>"][3] == 100

    stats.sort_stats("cumulative").print_stats().print_callers("load").print_callees("load")
    assert re.search(r"\(load\) +<- +30 .*\(<module>\)", printed.getvalue())
    assert re.search(r"\(load\) +-> +30 .*hash", printed.getvalue())


@pytest.mark.parametrize("count", [0, 1 << 31, 1 << 45])
def test_pstats_holds_any_count(export, count):
    stats = pstats.Stats(str(export("a.pstats", stacks=b"a %d\n" % count)))
    assert vars(stats)["stats"]["~", 0, "<all>"][0] == count


def test_a_recording_exports_its_time(recorded, tmp_path):
    stats = pstats.Stats(str(tmp_path / "spin.pstats"))
    assert vars(stats)["stats"]["~", 0, "<all>"][1:4] == pytest.approx(
        (recorded, 0, recorded / 1000)
    )
    (profile,) = json.loads((tmp_path / "spin.speedscope.json").read_text())["profiles"]
    assert (profile["unit"], profile["endValue"]) == ("nanoseconds", recorded * 1_000_000)


@pytest.mark.needs("gprof2dot")
def test_gprof2dot_draws_pstats(export):
    graph = run("gprof2dot", "-f", "pstats", export("a.pstats"))
    assert graph.stderr == ""
    assert r"a:0:fib\n60.00%\n(60.00%)" in graph.stdout
    assert r"a:0:<module>\n90.00%\n(0.00%)" in graph.stdout


@pytest.mark.needs("snakeviz")
def test_snakeviz_serves_pstats(export, start):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = export("a.pstats")
    options = ["--server", "--hostname", "127.0.0.1", "--port", port]
    server = start("snakeviz", *options, path, env={"PYTHONUNBUFFERED": 1})
    address = server.wait_for_output(r"started on (127\.0\.0\.1:\d+)")[1]
    url = f"http://{address}/snakeviz/{urllib.parse.quote_plus(str(path))}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url) as response:
        page = response.read().decode()
    assert re.search(
        r"'a\.py:0\(load\)': \{'children': \{'~:0\(hash\)': \[30, 30, 0\.0, 30\.0", page
    )


def speedscope_schema():
    folders = [*os.environ.get("NODE_PATH", "").split(":"), ROOT / "build/tools/node/node_modules"]
    for folder in folders:
        path = Path(folder, "speedscope/dist/release/file-format-schema.json")
        if path.exists():
            return json.loads(path.read_text())
    pytest.skip("needs speedscope")


def test_speedscope_fits_its_schema(export):
    jsonschema = pytest.importorskip("jsonschema")
    document = json.loads(export("a.speedscope.json", "--title", 'my "run"\udcff').read_text())
    jsonschema.validate(document, speedscope_schema())

    (profile,) = document["profiles"]
    names = [frame["name"] for frame in document["shared"]["frames"]]
    lines = [
        f"{';'.join(names[index] for index in sample)} {weight}"
        for sample, weight in zip(profile["samples"], profile["weights"], strict=True)
    ]
    assert lines == export("a.folded").read_text().splitlines()
    assert (profile["name"], profile["endValue"]) == ('my "run"?', 100)
