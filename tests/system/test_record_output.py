"""The files that `flamed record` writes."""

import gzip
import stat
from xml.etree import ElementTree

import pytest

from harness.recording import Closing
from harness.shapes import MAIN, expect_path
from harness.stacks import Stacks

SPIN = f"spin;{MAIN};outer;inner"


def names_in(directory):
    return sorted(path.name for path in directory.iterdir())


def test_three_formats_at_once_and_private(record, build, tmp_path):
    options = ["--no-inline", "-o", "out.svg", "-o", "out.pb.gz"]
    recording = record(build("spin.c"), 0.2, options=options, umask=0)

    expect_path(recording.stacks, SPIN)
    assert "inner" in "".join(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())
    assert b"inner" in gzip.decompress((tmp_path / "out.pb.gz").read_bytes())
    assert [path.stat().st_mode & stat.S_IRWXO for path in tmp_path.iterdir()] == [0, 0, 0]


@pytest.mark.needs("go")
def test_go_tool_pprof_reads_the_same_counts(record, namespace, build):
    recording = record(build("spin.c"), 0.2, options=["--no-inline", "-o", "out.pb.gz"])
    table = namespace.run("go", "tool", "pprof", "-top", "-sample_index=0", "out.pb.gz").stdout

    [row] = [line.split() for line in table.splitlines() if line.endswith(" outer")]
    assert int(row[3]) == recording.stacks.through("outer").total


def test_default_files_keep_the_previous_profile(namespace, flamed, twins, tmp_path):
    for program in twins():
        namespace.run(flamed, "record", "--", program, 0.1)

    assert names_in(tmp_path) == ["flamed.pb.gz", "flamed.pb.gz.old", "flamed.svg"]
    assert b"in_alpha" in gzip.decompress((tmp_path / "flamed.pb.gz.old").read_bytes())
    assert b"in_omega" in gzip.decompress((tmp_path / "flamed.pb.gz").read_bytes())


def test_standard_output_holds_the_profile_alone(namespace, flamed, build):
    command = ["sh", "-c", f"echo chatter; {build('spin.c')} 0.2"]
    result = namespace.run(flamed, "record", "--no-inline", "-o", "-", "--", *command)

    expect_path(Stacks.parse(result.stdout), SPIN)
    assert "chatter" in result.stderr
    assert Closing.parse(result.stderr).samples == Stacks.parse(result.stdout).total


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("missing/out.svg", "no such file"),
        ("directory.svg", "directory"),
        ("read-only/out.svg", "read-only file system"),
    ],
)
def test_unwritable_output_fails_before_recording(namespace, flamed, tmp_path, path, reason):
    namespace.run("sh", "-ec", "mkdir directory.svg read-only; mount -rt tmpfs none read-only")
    command = [flamed, "record", "-o", "fine.folded", "-o", path, "--", "touch", "ran"]
    result = namespace.run(*command, status=1)

    assert path in result.stderr
    assert reason in result.stderr.lower()
    assert names_in(tmp_path) == ["directory.svg", "read-only"]


def test_full_disk_leaves_no_half_file_and_spares_other_outputs(namespace, flamed, build, tmp_path):
    script = "mkdir small; mount -t tmpfs -o size=16k none small; echo before >small/old.folded"
    namespace.run("sh", "-ec", script)
    outputs = ["-o", "small/old.folded", "-o", "small/new.folded", "-o", "elsewhere.folded"]
    result = namespace.run(flamed, "record", *outputs, "--", build("maze.c"), 0.5, status=1)
    small = namespace.path(tmp_path / "small")

    assert "no space left" in result.stderr.lower()
    assert names_in(small) == ["old.folded"]
    assert (small / "old.folded").read_text() == "before\n"
    assert Stacks.read(tmp_path / "elsewhere.folded").total == Closing.parse(result.stderr).samples


def test_full_standard_output_is_a_failure(namespace, flamed, build):
    script = f"{flamed} record -o - -- {build('spin.c')} 0.1 >/dev/full"

    assert "no space left" in namespace.run("sh", "-c", script, status=1).stderr.lower()
