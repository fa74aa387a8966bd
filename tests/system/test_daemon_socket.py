"""The control socket, as scripts, strangers and ill-behaved clients meet it."""

import contextlib
import gzip
import json
import random
import shutil

import pytest

from harness.daemon import Daemon
from harness.processes import run
from harness.stacks import Stacks

GROUP = 4712


@pytest.fixture
def daemon(namespace, public_path, build):
    namespace.start(build("spin.c"), 600)
    started = Daemon(namespace, public_path, "--socket-group", GROUP, "-F", 499)
    started.wait_for_samples(50)
    return started


@pytest.mark.needs("socat")
def test_a_script_can_use_socat(daemon):
    def ask(line):
        script = 'echo "$1" | socat -t 60 - UNIX-CONNECT:"$2"'
        first, _, body = run("sh", "-c", script, "sh", line, daemon.socket).stdout.partition("\n")
        return json.loads(first), body

    assert ask("status")[0]["samples"]["total"] >= 50
    header, body = ask('{"version": 1, "command": "snapshot", "select": {"comm": "spin"}}')
    assert (header["version"], header["ok"], header["length"]) == (1, True, len(body))
    assert Stacks.parse(body).total == header["samples"]
    Stacks.parse(body).user().expect("spin;...;main;outer;inner", share=0.9)
    assert ask('{"version": 2, "command": "status"}')[0]["error"] == "bad_version"

    assert b"inner" in gzip.decompress(daemon.request(command="snapshot", format="pprof")[1])
    assert b"<svg" in daemon.request(command="snapshot", format="svg")[1]


def test_a_cursor_gives_each_sample_once(daemon):
    header, _ = daemon.request(command="snapshot", since="@0")
    followed = header["samples"]
    for _ in range(4):
        header, _ = daemon.request(command="snapshot", after_slot=header["last_slot"])
        followed += header["samples"]
    seconds, fraction = divmod(header["end_ns"], 10**9)
    whole, _ = daemon.request(command="snapshot", until=f"@{seconds}.{fraction:09}")
    assert followed == whole["samples"]


@pytest.mark.needs("setpriv")
def test_only_root_and_the_group_are_answered(daemon, flamed, public_path):
    client = shutil.copy(flamed, public_path / "client")

    def ask(*identity, status):
        command = [client, "status", "--socket", daemon.socket]
        return run("setpriv", "--reuid=4711", *identity, *command, status=status)

    assert "Samples" in ask(f"--regid={GROUP}", "--clear-groups", status=0).stdout
    assert "Samples" in ask("--regid=4711", f"--groups=5,{GROUP}", status=0).stdout
    refused = ask("--regid=4711", "--groups=5", status=1)
    assert f"answers root and the group {GROUP}" in refused.stderr
    assert daemon.status()["clients"]["denied"] == 1


def test_silent_slow_and_garbled_clients_hold_nothing_up(daemon):
    with contextlib.ExitStack() as clients:
        for _ in range(100):
            clients.enter_context(daemon.connect())
        for line in (b'{"command": "sna', b'{"command": "snapshot", "format": "svg"}\n') * 4:
            clients.enter_context(daemon.connect()).sendall(line)
        for garbage in (random.Random(1).randbytes(500) + b"\n", b"[" * 70_000, b"\n"):
            client = clients.enter_context(daemon.connect())
            client.sendall(garbage)
            assert json.loads(client.recv(4096))["error"] == "bad_request"
        for fields in ({}, {"duration": "9m"}, {"duration": "9m", "frequency": 500}) * 8:
            with daemon.connect() as impatient:
                impatient.sendall(json.dumps({"command": "snapshot", **fields}).encode() + b"\n")

        daemon.wait_for_samples(50)
        assert daemon.snapshot("-d", "0.3s", "-F", 997).of("spin").total > 0
        status = daemon.status()
        assert status["samples"]["lost"] == 0
        assert status["clients"]["connected"] <= 64
        daemon.stop()


def test_a_second_daemon_needs_only_a_directory_of_its_own(daemon, namespace, flamed, public_path):
    def second(directory, *options):
        command = [flamed, "daemon", "-c", daemon.config, "--output-dir", directory, *options]
        return namespace.start(*command, env={"FLAMED_SOCKET": daemon.socket})

    own = public_path / ("long" * 30)
    same_directory = second(daemon.output_dir)
    same_socket = second(public_path / "other", "--socket", daemon.socket)
    apart = second(own)

    assert "another daemon is listening on" in same_socket.finish(1).stderr
    assert "another flamed daemon is writing to" in same_directory.finish(1).stderr
    apart.wait_for_output(f"need --socket {own}/flamed.sock(?s:.*)listening on")
    assert str(own) in run(flamed, "status", "--socket", own / "flamed.sock").stdout
    assert apart.stop() == 0
    assert daemon.snapshot().of("spin").total > 0
