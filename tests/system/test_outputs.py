"""Where outputs go: names, defaults, links, pipes, full disks and sudo."""

import os
import re
import resource
import stat

import pytest

from harness.processes import run
from harness.terminal import Terminal

SMALL = "app;_start;main 3\n"
LARGE = "".join(f"app;_start;function_{number:05} 1\n" for number in range(10_000))
NOBODY = 65534
SUDO = {"SUDO_UID": NOBODY, "SUDO_GID": NOBODY}


@pytest.fixture
def convert(flamed, tmp_path):
    """convert(*options) runs `flamed report` on a small profile in the empty tmp_path/out."""
    (tmp_path / "out").mkdir()

    def run_report(*options, text=SMALL, **more):
        (tmp_path / "input").write_text(text)
        return run(flamed, "report", tmp_path / "input", *options, cwd=tmp_path / "out", **more)

    return run_report


@pytest.fixture
def out(convert, tmp_path):
    return tmp_path / "out"


def names_in(directory):
    return sorted(path.name for path in directory.iterdir())


def test_the_extension_or_the_flag_gives_the_format(convert, out):
    starts = {
        "a.SVG": b"<",
        "a.folded": b"app;",
        "a.collapsed": b"app;",
        "a.pb.gz": b"\x1f\x8b",
        "a.pprof": b"\x1f\x8b",
        "a.pstats": b"{(",
        "a.stats": b"{(",
        "a.speedscope.json": b'{"$schema"',
        "a.txt": b"app;",
    }
    convert(*(f"-o{name}" for name in starts), "--format=folded", umask=0)
    assert names_in(out) == sorted(starts)
    for name, start in starts.items():
        assert (out / name).read_bytes().startswith(start), name
        assert stat.S_IMODE((out / name).stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["-o", "a.txt"], 2, "cannot tell the format of a.txt"),
        (["--format", "png"], 2, "unknown format 'png'"),
        (["-o", "-", "-o", "/dev/stdout"], 2, "only one output"),
        (["-o", "no/a.svg"], 1, "its directory must exist"),
        (["-o", "..", "--format", "svg"], 1, "Is a directory"),
        (["-o", "a" * 300 + ".svg"], 1, "File name too long"),
    ],
)
def test_one_bad_output_stops_all(convert, out, options, status, cause):
    assert cause in convert("-o", "good.svg", *options, status=status).stderr
    assert names_in(out) == []


def test_outputs_made_together_are_those_made_alone(convert, out):
    extensions = ["svg", "pb.gz", "folded", "pprof"]
    convert(*(f"-oall.{extension}" for extension in extensions), text=LARGE)
    for extension in extensions:
        convert(f"-oone.{extension}", text=LARGE)
        assert (out / f"all.{extension}").read_bytes() == (out / f"one.{extension}").read_bytes()


def test_links_are_followed_and_a_private_file_stays_private(convert, out):
    (out / "real").mkdir()
    (out / "real" / "old").touch(0o600)
    (out / "a.folded").symlink_to("real/old")
    (out / "b.folded").symlink_to("real/hop")
    (out / "real" / "hop").symlink_to("new")
    convert("-o", "a.folded", "-o", "b.folded")
    assert (out / "a.folded").is_symlink()
    assert (out / "real" / "old").read_text() == (out / "real" / "new").read_text() == SMALL
    assert stat.S_IMODE((out / "real" / "old").stat().st_mode) == 0o600


def test_devices_and_pipes_are_written_and_not_replaced(flamed, convert, out, start):
    assert convert("-o", "/dev/null").stdout == ""
    assert "No space left" in convert("-o", "/dev/full", status=1).stderr

    os.mkfifo(out / "pipe")
    writer = start(flamed, "report", "../input", "-o", "pipe", cwd=out)
    writer.wait_for_output("waiting for a reader")
    assert (out / "pipe").read_text() == SMALL
    assert writer.wait() == 0
    assert (out / "pipe").is_fifo()


def test_standard_output_is_appended_to(convert, out):
    (out / "log").write_text("first\n")
    with (out / "log").open("a") as log:
        convert("-o", "/dev/stdout", stdout=log)
    assert (out / "log").read_text() == "first\n" + SMALL


def test_a_reader_that_leaves_costs_no_file(convert, out):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        convert("-o", "-", "-o", "a.folded", text=LARGE, stdout=pipe)
    assert (out / "a.folded").read_text() == LARGE


def test_binary_formats_stay_off_a_terminal(convert):
    with Terminal() as terminal:
        convert("--format", "pprof", status=2, **terminal.options)
        terminal.wait_for("pprof is binary")


def test_a_failed_write_keeps_the_old_file(convert, out):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    (out / "a.folded").write_text(SMALL)
    result = convert("-o", "a.folded", text=LARGE, status=1, preexec_fn=limit_file_size)
    assert "cannot write a.folded: File too large" in result.stderr
    assert names_in(out) == ["a.folded"]
    assert (out / "a.folded").read_text() == SMALL


def test_record_keeps_the_previous_profile(flamed, namespace, tmp_path):
    namespace.run(flamed, "record", "--", "true")
    first = (tmp_path / "flamed.pb.gz").read_bytes()
    namespace.run(flamed, "record", "--", "true")
    assert names_in(tmp_path) == ["flamed.pb.gz", "flamed.pb.gz.old", "flamed.svg"]
    assert (tmp_path / "flamed.pb.gz.old").read_bytes() == first


def test_a_recording_outlives_a_disk_that_fills(flamed, namespace, build, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    namespace.run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk)
    fill = f"{build('spin.c')} 0.1; cat /dev/zero >disk/filler; true"
    record = [flamed, "record", "-o", "disk/a.svg", "--", "sh", "-c"]
    result = namespace.run(*record, fill, status=1, env={"TMPDIR": tmp_path})
    assert "cannot write disk/a.svg: No space left" in result.stderr
    assert names_in(namespace.path(disk)) == ["filler"]
    saved = re.search(r"`flamed report (\S+)", result.stderr)
    assert saved
    assert "main;outer;inner" in run(flamed, "report", saved[1], "-o", "-").stdout

    assert "No space left" in namespace.run(*record, "touch ran", status=1).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.root
def test_under_sudo_files_are_made_with_the_callers_rights(convert, public_path):
    home, secret = public_path / "home", public_path / "secret"
    home.mkdir()
    os.chown(home, NOBODY, NOBODY)
    secret.write_text("root's")
    secret.chmod(0o660)
    (home / "link.svg").symlink_to(secret)
    os.lchown(home / "link.svg", NOBODY, NOBODY)

    convert("-o", home / "a.svg", env=SUDO)
    assert ((home / "a.svg").stat().st_uid, (home / "a.svg").stat().st_gid) == (NOBODY, NOBODY)
    for path in public_path / "a.svg", home / "link.svg":
        result = convert("-o", path, env=SUDO, status=1, extra_groups=[0])
        assert "Permission denied (under sudo" in result.stderr
    assert secret.read_text() == "root's"
