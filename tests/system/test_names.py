"""Names of frames: missing, mangled and hostile ones."""

import gzip
import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest

from harness.flame_graph import FlameGraph, find_flamegraph_pl
from harness.processes import run
from harness.shapes import MAIN, expect_path, expect_whole, expect_whole_path

SECONDS = 0.3


def test_static_function_in_a_stripped_library(stacks_of, build, tmp_path):
    library = build("plugin.c", "-shared", "-fPIC", "-fno-toplevel-reorder")
    symbols = [line.split() for line in run("nm", "--defined-only", library).stdout.splitlines()]
    starts = {name: int(address, 16) for address, _, name in symbols}
    assert starts["plugin_run"] < starts["inner"], "no exported symbol comes before it"
    run("strip", "-o", tmp_path / "libplugin.so.1", library)

    stacks = stacks_of(build("plugin_host.c"), SECONDS, 1, "./libplugin.so.1")

    path = f"plugin_host;{MAIN};run_first;plugin_run;[libplugin.so.1+{starts['inner']:#x}]"
    expect_whole_path(stacks, path)
    stacks.expect(f"{path};...", share=0.9)


@pytest.mark.parametrize("flags", [[], ["-g"]], ids=["symbols", "dwarf"])
def test_cpp(record, build, flags):
    stacks = record(build("mangled.cc", *flags), SECONDS).stacks.without("_[i]")

    calls = [
        "shapes::fill*",
        "shapes::Table*::insert",
        "shapes::Table*::insert::*lambda*::operator()",
        "shapes::Functor::operator<<",
        "shapes::Functor::operator()",
        "shapes::*anonymous*::hidden",
    ]
    expect_whole_path(stacks, ";".join(["mangled", MAIN, *calls]))
    assert [frame for frame in stacks.through("shapes::fill*").frames if "double" in frame] == []


@pytest.mark.parametrize(
    ("prefix", "flags"),
    [("_ZN", []), ("_R", ["-Csymbol-mangling-version=v0"])],
    ids=["legacy", "v0"],
)
def test_rust(stacks_of, build, prefix, flags):
    program = build("mangled.rs", *flags)
    if not re.search(rf" {prefix}\w*6shapes5count", run("nm", program).stdout):
        pytest.skip("this rustc no longer has that mangling scheme")
    stacks = stacks_of(program)

    calls = [
        "mangled::main",
        "mangled::measure*",
        "<mangled::shapes::Circle as mangled::shapes::Shape>::area",
        "mangled::shapes::count",
    ]
    expect_whole(stacks, samples=50)
    expect_path(stacks, ";".join(["mangled", MAIN, "...", *calls]), samples=20)
    assert [frame for frame in stacks.frames if re.search(r"[0-9a-f]{15}|^_ZN|^_R", frame)] == []


HOSTILE_COMMS = [
    b"<b>&amp;]]>\"'",
    b"\x1b[31m\x07\x01\r\x7f",
    b"\xff\xc3(\xed\xa0\x80",
    b"a;b\nc 12",
]
HOSTILE_SYMBOL = b"</script>&]]>\x1b[2J\xc2\x9b\xff\xef\xbf\xbe"
CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


@pytest.fixture
def hostile(record, build, tmp_path):
    """Stacks with hostile names, which are also in hostile.svg and hostile.pb.gz."""
    program = tmp_path / "renamed"
    shutil.copy(build("renamed.c"), program)
    name = b"a_name_for_tests_to_overwrite"
    program.write_bytes(program.read_bytes().replace(name, HOSTILE_SYMBOL.ljust(len(name), b"x")))
    options = ["--no-inline", "--threads", "-o", "hostile.svg", "-o", "hostile.pb.gz"]
    return record(program, 0.1, *map(os.fsdecode, HOSTILE_COMMS), options=options).stacks


def test_hostile_names_in_collapsed_stacks_and_svg(hostile, tmp_path):
    expect_path(hostile, f"*;*;{MAIN};</script>&]]>*", samples=200)
    assert len(hostile.through("</script>*").comms) == len(HOSTILE_COMMS)
    assert "<b>&amp" in "".join(hostile.comms)
    names = "".join(hostile.comms | hostile.frames)
    assert not CONTROL_CHARACTER.search(names)
    assert names.encode(errors="replace").decode() == names

    svg = ElementTree.parse(tmp_path / "hostile.svg").getroot()
    assert not [element for element in svg.iter() if element.tag.endswith("}b")]


def test_hostile_names_read_the_same_in_flamegraph_pl(flamed, hostile, tmp_path):
    script = find_flamegraph_pl()
    if not script:
        pytest.skip("needs flamegraph.pl (libdevel-nytprof-perl)")
    # Written as it is, a leaf that ends in a number would pass for a pair of counts.
    (tmp_path / "step.folded").write_text("app;main;step 12 700\napp;main;other 300\n")
    for name, total in {"hostile.pb.gz": hostile.total, "step.folded": 1000}.items():
        run(flamed, "report", name, "--threads", "-o", "ours.folded", cwd=tmp_path)
        drawn = run("perl", script, tmp_path / "ours.folded")
        # Its own picture is not valid XML with such names.
        assert f"<title>all ({total:,} samples, 100%)</title>" in drawn.stdout
    assert "step" not in FlameGraph(drawn.stdout).names


@pytest.mark.needs("protoc")
@pytest.mark.usefixtures("hostile")
def test_hostile_names_in_pprof(tmp_path):
    # A proto3 parser refuses strings that are not UTF-8.
    schema = 'syntax = "proto3"; message Profile { repeated string string_table = 6; }'
    (tmp_path / "profile.proto").write_text(schema)
    (tmp_path / "plain").write_bytes(gzip.decompress((tmp_path / "hostile.pb.gz").read_bytes()))

    with (tmp_path / "plain").open("rb") as plain:
        decoded = run("protoc", "--decode=Profile", "profile.proto", stdin=plain, cwd=tmp_path)

    assert 'string_table: "</script>&]]>' in decoded.stdout


@pytest.mark.usefixtures("hostile")
def test_hostile_names_in_json_and_tables(flamed, tmp_path):
    report = run(flamed, "report", "--json", tmp_path / "hostile.pb.gz").stdout
    functions = json.loads(report.encode())["functions"]
    table = run(flamed, "report", tmp_path / "hostile.pb.gz").stdout

    assert functions[0]["name"].startswith("</script>&]]>")
    assert "</script>&]]>" in table
    assert not CONTROL_CHARACTER.search(table)


def test_a_system_call_has_its_64_bit_name(stacks_of, build):
    """One without arguments shares its address with the call of 32-bit programs."""
    stacks = stacks_of(build("libc_calls.c", "-fno-builtin"), SECONDS, "yield")

    assert stacks.through("*_sys_sched_yield_[k]").total >= 10, stacks
    assert not [frame for frame in stacks.frames if frame.startswith(("__ia32", "__pfx", "__cfi"))]
