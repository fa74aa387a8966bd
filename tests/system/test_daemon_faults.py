"""What the history survives: kills, a full or stalled disk, damage, and its own deletion."""

import contextlib
import ctypes
import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.daemon import Daemon, stored
from harness.processes import run
from harness.stacks import Stacks

# Each takes a second or two. The unit tests kill the same writer 200 times on every run.
KILLS = int(os.environ.get("FLAMED_KILLS", "3"))
FIXTURES = Path(__file__).parents[1] / "data"


@pytest.fixture(autouse=True)
def load(request, build):
    if "namespace" in request.fixturenames:
        request.getfixturevalue("namespace").start(build("shares.c"), 6000)


@pytest.fixture
def small_disk(namespace, public_path):
    (public_path / "out").mkdir()
    namespace.run("mount", "-t", "tmpfs", "-o", "size=16m", "none", public_path / "out")


def test_kill_9_loses_no_finished_interval_and_doubles_none(namespace, public_path, flamed):
    chance = random.Random(1)
    for _ in range(KILLS):
        # Exports appear once their interval is finished, and stay as its witnesses.
        daemon = Daemon(namespace, public_path, "--interval", "1s", "--exports", "pprof")
        assert daemon.process.stderr.count(str(daemon.output_dir)) == 1, "it found fault"
        # The writer runs just after each whole second.
        time.sleep(chance.choice([1, 2]) - time.time() % 1 + chance.expovariate(1 / 0.01))
        daemon.process.stop(signal.SIGKILL)
    daemon = Daemon(namespace, public_path, "--interval", "1s", "--exports", "pprof")
    daemon.process.wait_for(lambda: daemon.exports(".pb.gz"), "an export")
    assert daemon.request(command="snapshot", since="@0")[0]["warnings"] == []
    daemon.stop()

    for export in daemon.exports(".pb.gz"):
        interval = json.loads(run(flamed, "report", export, "--json").stdout)
        since, until = (
            f"@{interval[edge] // 10**9}.{interval[edge] % 10**9:09}"
            for edge in ("start_ns", "end_ns")
        )
        if interval["total"]:
            assert (
                stored(daemon.directory, "--since", since, "--until", until).counts
                == stored(export).counts
            )


def test_a_full_disk_is_reported_and_nothing_is_lost(namespace, public_path, small_disk):
    daemon = Daemon(namespace, public_path, "--interval", "1s")
    daemon.wait_for_intervals(1)
    filler = daemon.directory / "filler"

    def fill():
        with contextlib.suppress(OSError), filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(65536))
        return "segment: No space left on device. Sampling goes on" in daemon.process.stderr

    daemon.process.wait_for(fill, "the complaint")
    assert "No space left" in daemon.ask("status").stdout
    assert daemon.snapshot().total > stored(daemon.directory).total

    filler.unlink()
    daemon.process.wait_for_output("writing works again")
    assert daemon.stop() == stored(daemon.directory).total


@contextlib.contextmanager
def stalled(mount: Path):
    """Every open on the mount waits for a permission that comes when the block ends."""
    class_content, mark_add, mark_mount, open_perm, on_dir, at_cwd = (
        4,
        1,
        16,
        1 << 16,
        1 << 30,
        -100,
    )
    libc = ctypes.CDLL(None, use_errno=True)
    fd = libc.fanotify_init(class_content | 1, os.O_RDONLY)
    mask = ctypes.c_uint64(open_perm | on_dir)
    if fd < 0 or libc.fanotify_mark(fd, mark_add | mark_mount, mask, at_cwd, bytes(mount)) < 0:
        pytest.skip("needs fanotify's permission events")
    try:
        yield
    finally:
        os.close(fd)


def test_a_stalled_disk_stops_neither_sampling_nor_answers(namespace, public_path, small_disk):
    daemon = Daemon(namespace, public_path, "--interval", "1s")
    with stalled(daemon.directory):
        daemon.process.wait_for_output("the disk is stalled")
        assert "stalled" in daemon.ask("status").stdout
        assert daemon.snapshot("-d", "0.5s").of("shares").total > 0
        assert daemon.status()["samples"]["lost"] == 0
    assert daemon.stop() == stored(daemon.directory).total


def test_a_damaged_file_is_named_and_the_rest_is_answered(namespace, public_path):
    daemon = Daemon(namespace, public_path, "--interval", "1s")
    daemon.wait_for_intervals(2)
    daemon.stop()
    everything = stored(daemon.directory)
    victim = max(daemon.segments(), key=lambda path: path.stat().st_size)
    content = victim.read_bytes()
    victim.unlink()
    rest = stored(daemon.directory)
    victim.write_bytes(content[:-20])

    daemon = Daemon(namespace, public_path, "--interval", "1s", "--comm", "nothing")
    answer = daemon.ask("snapshot", "--since", "1h", "--format", "folded", "-o", "-")
    assert f"{victim.name} is damaged: it is cut short" in answer.stderr
    assert Stacks.parse(answer.stdout).counts == rest.counts != everything.counts
    daemon.process.wait_for_output("1 of the history's files cannot be read")
    assert victim.read_bytes() == content[:-20]


def test_a_deleted_directory_is_made_again(namespace, public_path, flamed):
    daemon = Daemon(namespace, public_path, "--interval", "1s")
    daemon.wait_for_intervals(1)
    daemon.directory.rename(daemon.directory.with_name("moved"))
    shutil.rmtree(public_path / "moved", ignore_errors=True)
    daemon.process.wait_for_output("was deleted or moved")
    daemon.process.wait_for(lambda: daemon.exports() and stored(daemon.directory).total, "samples")
    assert daemon.snapshot().of("shares").total > 0
    assert "another flamed daemon" in namespace.run(*daemon.command, status=1).stderr


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("history-v*")), ids=lambda path: path.name)
def test_a_history_of_each_version_opens(flamed, fixture):
    """Never change these files: a new version of the format gets a folder of its own."""
    whole = ["--since", "2026-12-25T00:01:00Z", "--until", "2026-12-25T00:04:00Z"]
    found = stored(fixture, *whole, "--line-numbers")
    assert found.counts == Stacks.read(fixture / "expected.folded").counts
    assert stored(fixture / "history", *whole, "--unit", "unit1").total == 189

    thinned = run(flamed, "report", fixture, "--until", "2026-12-25T00:01:00Z", env={"TZ": "UTC"})
    assert "120 samples" in thinned.stdout
    assert "rare stacks end in [rare] in 60 s" in thinned.stderr

    sides = json.loads(run(flamed, "report", fixture, "--resources", "--spans", "--json").stdout)
    figures = {
        (row["pid"], row["comm"]): (
            row["cpu_seconds"],
            row["rss_peak_bytes"],
            row["rss_mean_bytes"],
        )
        for row in sides["processes"]
    }
    assert figures[2, "app0"] == (3.6, 61 * 2**20, 40 * 2**20)
    assert figures[None, "app1"] == (0.6, 31 * 2**20, 20 * 2**20)
    assert figures[1047, "cc1"] == (0.001, 3 * 2**20, 2 * 2**20)
    assert [cpu["utilization"] for cpu in sides["cpus"]] == [0.25, 0.5]
    (span,) = sides["spans"]
    assert (span["name"], span["count"], span["total_ns"]) == ("request", 240, 1_320_001_080)
