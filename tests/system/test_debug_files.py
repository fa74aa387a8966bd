"""Separate debug files: while recording, and afterwards from a stored profile."""

import functools
import http.server
import re
import shutil
import threading
from collections.abc import Iterator
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.debug_files import NAMED, UNNAMED, Split, own_frames, split
from harness.namespace import Namespace
from harness.processes import Word, run
from harness.stacks import Stacks

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def test_row_23_debug_files_are_found_and_stale_or_secret_ones_are_not(
    recorder, namespace, build, tmp_path
):
    def variant(name: str, build_id: str = "", *, link: bool = False) -> Split:
        flag = f"-Wl,--build-id={build_id or '0x' + name.encode().hex() * 4}"
        return split(build("spin.c", "-g", flag, name=name), tmp_path / name, link=link)

    given, contained = variant("given"), variant("contained")
    beside, below = variant("beside", "none", link=True), variant("below", link=True)
    stale, linked = variant("stale", "none", link=True), variant("linked", link=True)
    secret = variant("secret", link=True)

    given.install(tmp_path / "given-directory")
    contained.install(tmp_path / "container-lib" / "debug")
    (tmp_path / "below" / ".debug").mkdir()
    shutil.move(below.debug_file, tmp_path / "below" / ".debug")
    shutil.copy(build("spin.c", "-g", "-DINNER=wrong", "-Wl,--build-id=none"), stale.debug_file)
    linked.debug_file.symlink_to(shutil.move(linked.debug_file, tmp_path / "elsewhere"))
    secret.debug_file.chmod(0o600)

    recording = recorder("--debug-dir", "given-directory")
    for each in (given, beside, below, stale, linked, secret):
        namespace.run(each.stripped, 0.05)
    # An overlay, because there may be no /usr/lib/debug to mount on.
    mount = "mount -t overlay none -o lowerdir=container-lib:/usr/lib /usr/lib"
    container = namespace.start(
        "unshare",
        "--mount",
        "sh",
        "-c",
        f"{mount} && {contained.stripped} 0.05; echo done; sleep 600",
    )
    container.wait_for_output("done")
    stacks = recording.stop().stacks

    for name in ("given", "contained", "beside", "below"):
        own_frames(stacks, name).expect(NAMED, share=0.9)
    for name in ("stale", "linked", "secret"):
        own_frames(stacks, name).expect(UNNAMED)
        assert not {"inner", "wrong"} & stacks.of(name).frames


@dataclass
class Stored:
    profile: Path
    program: Split


@pytest.fixture(scope="module")
def stored(flamed, build, tmp_path_factory) -> Stored:
    """A profile of a stripped program, which has gone since."""
    directory = tmp_path_factory.mktemp("stored")
    program = split(build("inlining.c", "-g", "-Wl,--build-id"), directory / "program")
    with Namespace(directory) as namespace:
        namespace.run(flamed, "record", "-o", "stored.pb.gz", "--", program.stripped, 0.15)
    program.stripped.unlink()
    return Stored(directory / "stored.pb.gz", program)


def report(*command: Word, **options) -> Stacks:
    return Stacks.parse(run(*command, "--format", "folded", "-o", "-", **options).stdout)


def expect_inlined(stacks: Stacks) -> None:
    stacks.user().expect("*;_start;...;main;caller;middle_[i];innermost_[i]", share=0.8)


@pytest.mark.root
def test_report_names_a_stored_profile_without_privilege(public_flamed, public_path, stored):
    profile = Path(shutil.copy(stored.profile, public_path))
    profile.chmod(0o644)
    directory = public_path / "debug" / "any" / "depth"
    directory.mkdir(parents=True)
    (directory / "notes.txt").write_text("not ELF")
    shutil.copy(stored.program.debug_file, directory / "any name")

    before = report(public_flamed, "report", profile)
    assert "caller" not in before.frames
    command = [*AS_NOBODY, public_flamed, "report", profile, "--debug-dir", public_path / "debug"]
    after = report(*command)
    expect_inlined(after)
    assert after.total == before.total
    lines = report(*command, "--line-numbers").frames
    assert any(re.search(r"innermost.*inlining\.c:\d+", frame) for frame in lines), lines


@pytest.mark.root
def test_report_ignores_another_builds_debug_file(flamed, build, stored, tmp_path):
    other = split(build("inlining.c", "-g", "-O1", "-Wl,--build-id"), tmp_path / "other")
    other.build_id = stored.program.build_id
    other.install(tmp_path)
    assert "caller" not in report(flamed, "report", stored.profile, "--debug-dir", tmp_path).frames

    missing = run(flamed, "report", stored.profile, "--debug-dir", tmp_path / "no", status=1)
    assert f"cannot read the debug directory {tmp_path}/no" in missing.stderr


@pytest.fixture
def debuginfod(stored, tmp_path) -> Iterator[tuple[str, list[str]]]:
    """The URL of a server that has the stored program's debug file, and the paths asked of it."""
    if not find_library("debuginfod"):
        pytest.skip("needs libdebuginfod")
    served = tmp_path / "served" / "buildid" / stored.program.build_id
    served.mkdir(parents=True)
    shutil.copy(stored.program.debug_file, served / "debuginfo")
    asked: list[str] = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            asked.append(self.path)

    handler = functools.partial(Handler, directory=str(tmp_path / "served"))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.root
def test_debuginfod_is_asked_only_on_request(flamed, record, build, stored, debuginfod, tmp_path):
    url, asked = debuginfod
    env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "*"}
    again = split(build("inlining.c", "-g", "-Wl,--build-id"), tmp_path / "again")
    again.debug_file.unlink()
    record(again.stripped, 0.05, env=env)
    report(flamed, "report", stored.profile, "--debug-dir", tmp_path / "again", env=env)
    assert not asked

    expect_inlined(report(flamed, "report", stored.profile, "--debuginfod", url, env=env))
    assert f"/buildid/{stored.program.build_id}/debuginfo" in asked


@pytest.mark.needs("dwz")
def test_inlined_names_that_dwz_has_moved(record, build, tmp_path):
    copies = [Path(shutil.copy(build("inlining.c", "-g"), tmp_path / name)) for name in "ab"]
    shared = tmp_path / "debug" / ".dwz" / "package.debug"
    shared.parent.mkdir(parents=True)
    run("dwz", "-m", shared, "-M", "/usr/lib/debug/.dwz/package.debug", *copies)
    expect_inlined(record(copies[0], 0.1, options=["--debug-dir", tmp_path / "debug"]).stacks)
