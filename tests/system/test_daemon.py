"""The daemon at work: exports, snapshots, status and configuration."""

import gzip
import itertools
import json
import os
import re
import signal
import socket
import time
from xml.etree import ElementTree

import pytest

from harness.daemon import Daemon, added, stored
from harness.processes import run
from harness.stacks import Stacks

SPIN = "_start;...;main;outer;inner"


def test_intervals_are_exported_and_add_up_to_the_history(namespace, public_path, build):
    namespace.start(build("spin.c"), 600)
    daemon = Daemon(namespace, public_path, "--interval", "1s")
    daemon.wait_for_samples(50)
    daemon.wait_for_intervals(2)
    taken = daemon.stop()

    assert not daemon.socket.exists()
    everything = stored(daemon.directory)
    everything.of("spin").user().expect(f"spin;{SPIN}", share=0.9)
    assert everything.total == taken
    assert added(*map(Stacks.read, daemon.exports())).counts == everything.counts
    for extension in (".folded", ".svg", ".pb.gz"):
        newest = daemon.exports(extension)[-1]
        assert re.fullmatch(rf"\d{{8}}T\d{{6}}Z{extension}", newest.name)
        assert os.readlink(daemon.directory / f"latest{extension}") == newest.name
        assert newest.stat().st_mode & 0o777 == 0o640
    assert ElementTree.parse(daemon.directory / "latest.svg").getroot().tag.endswith("svg")
    assert b"samples" in gzip.decompress((daemon.directory / "latest.pb.gz").read_bytes())


def test_the_open_interval_is_in_a_snapshot_and_saved_on_sigterm(namespace, public_path, twins):
    alpha, omega = twins()
    daemon = Daemon(namespace, public_path, "--interval", "24h", "-F", 499)
    shell = namespace.start("sh", "-c", f"{alpha} 0.1; read never", stdin=-1)
    namespace.run(omega, 0.1)
    shell.wait_for(lambda: daemon.snapshot("--comm", "alpha").total >= 20, "alpha's samples")

    daemon.snapshot("--comm", "om*").user().expect("omega;...;outer;in_omega", share=0.8)
    assert daemon.snapshot("-p", shell.inner_pid).comms & {"alpha", "omega"} == {"alpha"}
    messages = daemon.ask("snapshot").stderr
    assert re.search(r"\d\d:\d\d:\d\d [-+]\d\d:\d\d, \d+ of 60 s covered", messages)
    assert b"in_omega" in (namespace.cwd / "flamed.svg").read_bytes()
    assert (namespace.cwd / "flamed.pb.gz").exists()
    outside = daemon.ask("snapshot", "--since", "3h", "--until", "2h", status=1)
    assert "outside the history, which spans 20" in outside.stderr

    before = daemon.snapshot("--comm", "omega")
    daemon.stop()
    assert stored(daemon.directory, "--comm", "omega").counts == before.counts


def test_adjoining_ranges_add_up_before_and_after_compaction(namespace, public_path, build):
    namespace.start(build("shares.c"), 600)
    daemon = Daemon(namespace, public_path, "--interval", "1s")
    daemon.wait_for_intervals(3)
    history = daemon.status()["history"]
    start, end = history["start_ns"] / 1e9, history["end_ns"] / 1e9
    edges = [f"@{start + (end - start) * share:.3f}" for share in (0, 0.3, 0.71, 1)]

    def parts():
        found = [daemon.snapshot("--since", a, "--until", b) for a, b in itertools.pairwise(edges)]
        whole = daemon.snapshot("--since", edges[0], "--until", edges[-1])
        assert whole.total > 0
        assert added(*found).counts == whole.counts
        return [part.counts for part in found]

    first = daemon.segments()[0]
    before = parts()
    daemon.process.wait_for(lambda: not first.exists(), "compaction")
    assert parts() == before


def test_a_faster_snapshot_leaves_the_history_at_its_rate(namespace, public_path, build):
    daemon = Daemon(namespace, public_path)
    spin = namespace.start(build("spin.c"), 600)
    fast = daemon.snapshot("-d", "1s", "-F", 997, "--comm", "spin")
    usual = daemon.snapshot("-d", "0.5s", "--comm", "spin")
    spin.send(signal.SIGSTOP)

    fast.user().expect(f"spin;{SPIN}", share=0.9)
    history = daemon.snapshot("--comm", "spin")
    assert history.total < 2 * 99 * spin.cpu_seconds() + 10
    assert fast.total > 2 * history.total
    assert 0 < usual.total < history.total


def test_debug_files_name_the_history_afterwards(namespace, public_path, build):
    whole, stripped = build("spin.c", "-g", "-Wl,--build-id"), public_path / "spin"
    run("strip", "-o", stripped, whole)
    daemon = Daemon(namespace, public_path)
    namespace.run(stripped, 0.3)
    daemon.ask("snapshot", "-o", "night.pb.gz")
    daemon.stop()
    stripped.unlink()

    for source in (namespace.cwd / "night.pb.gz", daemon.directory):
        assert "inner" not in stored(source).frames
        named = stored(source, "--debug-dir", whole.parent)
        named.of("spin").user().expect(f"spin;{SPIN}", share=0.8)


def test_status_agrees_with_the_history(namespace, public_path, build):
    namespace.start(build("spin.c"), 600)
    daemon = Daemon(namespace, public_path, "--interval", "1s", "-F", 199)
    daemon.process.wait_for(lambda: daemon.status()["history"]["covered_seconds"] > 1, "a save")
    daemon.process.wait_for(lambda: daemon.status()["history"]["files"], "a summary")
    before = daemon.snapshot().total
    status = json.loads(daemon.ask("status", "--json").stdout)

    assert 0 < before <= status["samples"]["total"] <= daemon.snapshot().total
    assert status["samples"]["lost"] == sum(status["samples"]["lost_by_cause"].values())
    assert status["samples"]["truncated"] == sum(status["samples"]["truncated_by_reason"].values())
    assert status["frequency"] == 199
    assert status["cost"]["cpu_seconds"] > 0
    assert status["cost"]["resident_bytes"] > 2**20
    assert status["history"]["start_ns"] < status["history"]["end_ns"] < time.time_ns()
    assert 0 < status["history"]["reach_seconds"] <= 7 * 86400
    titles = {line[:11].strip() for line in daemon.ask("status").stdout.splitlines()}
    assert titles >= {"Rate", "Lost", "Truncated", "Our CPU", "Our memory", "History", "Reach"}


def test_reload_applies_a_good_file_and_refuses_a_bad_one(namespace, public_path, twins):
    for program in twins():
        namespace.start(program, 600)
    daemon = Daemon(namespace, public_path, "--max-age", "2d", config="comm = alpha\nmax-age = 1d")
    daemon.wait_for_samples(5)
    assert daemon.snapshot().comms == {"alpha"}

    daemon.config.write_text("frequency = 299\nmax-size = lots\n")
    daemon.process.send(signal.SIGHUP)
    daemon.process.wait_for_output(r"flamed.conf:2: max-size: .*\n.*keeps its old settings")
    assert daemon.status()["frequency"] == 99
    assert "the last reload failed" in daemon.ask("status").stdout

    daemon.config.write_text("frequency = 299\ncomm = omega\nmax-age = 1d\n")
    daemon.process.send(signal.SIGHUP)
    daemon.process.wait_for_output("reloaded")
    daemon.wait_for_samples(20)
    status = daemon.status()
    assert (status["frequency"], status["history"]["max_age_seconds"]) == (299, 2 * 86400)
    assert daemon.snapshot("-d", "0.5s").comms == {"omega"}
    assert daemon.stop() == stored(daemon.directory).total


def test_systemd_hears_of_readiness_reloads_and_liveness(namespace, public_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(public_path / "notify"))
        manager.settimeout(120)

        def hear(word):
            while word not in manager.recv(4096).decode().splitlines():
                pass

        env = {"NOTIFY_SOCKET": public_path / "notify", "WATCHDOG_USEC": 400_000}
        daemon = Daemon(namespace, public_path, env=env)
        for word in ("READY=1", "WATCHDOG=1", "WATCHDOG=1"):
            hear(word)
        daemon.process.send(signal.SIGHUP)
        hear("RELOADING=1")
        hear("READY=1")
        daemon.process.send(signal.SIGTERM)
        hear("STOPPING=1")
    assert daemon.process.wait() == 0


def test_under_sudo_the_files_are_the_callers(namespace, public_path, build):
    os.chown(public_path, 4711, 4711)
    caller = {"SUDO_UID": 4711, "SUDO_GID": 4711, "SUDO_USER": "nobody"}
    daemon = Daemon(namespace, public_path, "-F", 999, env=caller)
    namespace.run(build("spin.c"), 0.05)
    daemon.stop()
    files = [daemon.directory, *daemon.directory.rglob("*")]
    assert len(files) >= 10
    assert {file.lstat().st_uid for file in files} == {4711}


def test_flags_override_conf_d_which_overrides_the_file(flamed, tmp_path):
    config = tmp_path / "flamed.conf"
    config.write_text("frequency = 11\ninterval = 5s\nmax-size = 1M\nunit = a\ncomm = b\n")
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/20-late.conf").write_text("frequency = 33\n")
    (tmp_path / "conf.d/10-early.conf").write_text("frequency = 22\ninterval = 6s\nsignposts = x\n")
    (tmp_path / "conf.d/30-saved.conf.bak").write_text("nonsense")

    check = [flamed, "daemon", "--check-config", "-c"]
    shown = run(*check, config, "--max-size", "2M", "--unit", "c", "--signposts", "y").stdout
    assert re.findall('signposts = "(.*)"', shown) == ["y"]
    assert 'signposts = "x"' in run(*check, config).stdout
    assert {"frequency = 33", "interval = 6s", "max-size = 2097152"} <= set(shown.splitlines())
    assert sorted(re.findall('where = "(.*)"', shown)) == ["comm=b", "unit=c"]

    (tmp_path / "again").mkdir()
    (tmp_path / "again/shown.conf").write_text(shown)
    assert run(*check, tmp_path / "again/shown.conf").stdout == shown

    (tmp_path / "conf.d/20-late.conf").write_text("\nfrequency = fast\n")
    assert "20-late.conf:2: frequency" in run(*check, config, status=1).stderr
    assert "No such file" in run(*check, tmp_path / "missing.conf", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["snapshot", "-F", "997"], 2, "-F needs -d"),
        (["snapshot", "-d", "1", "--since", "5m"], 2, "takes no --since"),
        (["snapshot", "--since", "300"], 2, "300s or 300m"),
        (["daemon", "--interval", "0.1s"], 2, "not between 1 s"),
        (["snapshot"], 1, "no daemon is listening on"),
        (["status"], 1, "no daemon is listening on"),
    ],
)
def test_a_wrong_call_gets_a_reason_and_leaves_no_file(flamed, tmp_path, arguments, status, words):
    env = {"FLAMED_SOCKET": tmp_path / "socket"}
    assert words in run(flamed, *arguments, status=status, env=env, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())
