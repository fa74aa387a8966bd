"""Recording as a user with sudo. The user exists only in the test's own mount namespace."""

import os
import shutil
import socket
import stat

import pytest

from harness.recording import Closing
from harness.shapes import MAIN, expect_path
from harness.spans import INCLUDE, Spans
from harness.stacks import Stacks
from harness.terminal import Terminal

pytestmark = pytest.mark.needs("sudo", "setpriv")

UID, GID, EXTRA_GID = 61234, 61235, 61236
AS_USER = ["setpriv", f"--reuid={UID}", f"--regid={GID}", "--init-groups", "--reset-env"]
SUDOERS = f"""Defaults env_reset, use_pty, !fqdn, !syslog, !lecture, secure_path="{os.defpath}"
tester ALL=(root) NOPASSWD: ALL
"""
SPIN = f"spin;{MAIN};outer;inner"


@pytest.fixture
def home(namespace, public_path):
    """The home of `tester`, who may use sudo."""
    directory = public_path / "home"
    directory.mkdir()
    os.chown(directory, UID, GID)
    files = {
        "passwd": f"root:x:0:0::/root:/bin/sh\ntester:x:{UID}:{GID}::{directory}:/bin/sh\n",
        "shadow": "root:*:19000::::::\ntester:*:19000::::::\n",
        "group": f"root:x:0:\ntester:x:{GID}:\nextra:x:{EXTRA_GID}:tester\n",
        "hosts": f"127.0.0.1 localhost {socket.gethostname()}\n",
        "sudoers": SUDOERS,
    }
    for name, text in files.items():
        (public_path / name).write_text(text)
        namespace.run("mount", "--bind", public_path / name, f"/etc/{name}")
    (public_path / "sudoers").chmod(0o440)
    namespace.run("mount", "-t", "tmpfs", "none", "/run")
    return directory


@pytest.fixture(params=["sudo", "unprivileged"])
def record_as_user(request, public_flamed):
    """The start of a command line: `sudo flamed record`, or plain `flamed record`."""
    sudo = ["sudo"] if request.param == "sudo" else []
    return [*AS_USER, *sudo, public_flamed, "record", "--no-inline"]


def test_outputs_and_command_belong_to_the_user(namespace, home, record_as_user, build):
    script = f"id -ru; id -u; id -G; grep CapPrm /proc/self/status; {build('spin.c')} 0.2; exit 5"
    outputs = ["-o", "out.folded", "-o", "out.svg"]
    result = namespace.run(*record_as_user, *outputs, "--", "sh", "-c", script, cwd=home, status=5)

    assert result.stdout.split() == [*map(str, (UID, UID, GID, EXTRA_GID)), "CapPrm:", "0" * 16]
    expect_path(Stacks.read(home / "out.folded"), SPIN, samples=170)
    assert Closing.parse(result.stderr).samples == Stacks.read(home / "out.folded").total
    found = [path.stat() for path in home.iterdir()]
    assert [(f.st_uid, f.st_gid, f.st_mode & stat.S_IRWXO) for f in found] == [(UID, GID, 0)] * 2


def test_no_writing_where_the_user_could_not(namespace, home, record_as_user, public_path):
    (home / "link.folded").symlink_to(public_path / "hosts")
    before = (public_path / "hosts").read_text()

    output = public_path / "out.folded"
    refused = namespace.run(*record_as_user, "-o", output, "--", "true", cwd=home, status=1)
    namespace.run(*record_as_user, "-o", "link.folded", "--", "true", cwd=home, status=None)

    assert "permission denied" in refused.stderr.lower()
    assert not output.exists()
    assert (public_path / "hosts").read_text() == before


def test_ctrl_c_writes_the_profile(namespace, home, record_as_user, build):
    script = f"{build('spin.c')} 0.2; echo ready; exec sleep 1000"
    with Terminal() as terminal:
        command = [*record_as_user, "-o", "out.folded", "--", "sh", "-c", script]
        process = namespace.start(*command, cwd=home, **terminal.options)
        terminal.wait_for("ready")
        terminal.type("\x03")

        assert process.wait() == 130, terminal.text
        assert Closing.parse(terminal.text).samples >= 170
    expect_path(Stacks.read(home / "out.folded"), SPIN, samples=170)


def test_whole_system_under_sudo(namespace, home, public_flamed, build):
    namespace.start(build("spin.c"), 1000).wait_for_cpu(0.02)
    namespace.run(*AS_USER, "sudo", public_flamed, "record", "-d", 1, cwd=home)

    owners = {path.name: path.stat().st_uid for path in home.iterdir()}
    assert owners == {"flamed.svg": UID, "flamed.pb.gz": UID}
    assert "inner" in (home / "flamed.svg").read_text()


def test_unprivileged_command_keeps_its_path_and_environment(namespace, home, public_flamed, build):
    shutil.copy(build("spin.c"), home / "own-program")
    environment = ["env", f"PATH={home}:{os.defpath}", "VIRTUAL_ENV=kept"]
    command = ["sh", "-c", "echo $VIRTUAL_ENV ${SUDO_USER-none}; own-program 0.2"]
    options = ["--no-inline", "-o", "out.folded"]
    result = namespace.run(
        *AS_USER, *environment, public_flamed, "record", *options, "--", *command, cwd=home
    )

    assert result.stdout == "kept none\n"
    expect_path(Stacks.read(home / "out.folded"), f"own-program;{MAIN};outer;inner")


def test_command_does_not_run_when_sudo_refuses(namespace, home, public_flamed, public_path):
    (public_path / "sudoers").write_text(SUDOERS.partition("\n")[0] + "\n")
    command = [*AS_USER, public_flamed, "record", "--", "touch", "ran"]
    result = namespace.run(*command, cwd=home, status=1)

    assert "sudo" in result.stderr.partition("flamed: ")[2]
    assert list(home.iterdir()) == []


@pytest.mark.needs("openssl")
def test_command_keeps_the_terminal_after_a_password(
    namespace, home, public_flamed, public_path, build
):
    digest = namespace.run("openssl", "passwd", "-6", "secret").stdout.strip()
    (public_path / "shadow").write_text(f"root:*:19000::::::\ntester:{digest}:19000::::::\n")
    (public_path / "sudoers").write_text(SUDOERS.replace("NOPASSWD: ", ""))
    script = f'{build("spin.c")} 0.2; echo ready; read line; echo "got $line"'
    with Terminal() as terminal:
        command = [
            public_flamed,
            "record",
            "--no-inline",
            "-o",
            "out.folded",
            "--",
            "sh",
            "-c",
            script,
        ]
        process = namespace.start(*AS_USER, *command, cwd=home, **terminal.options)
        terminal.wait_for("password for tester")
        terminal.type("secret\n")
        terminal.wait_for("ready\r\n")
        terminal.type("some words\n")

        assert process.wait() == 0, terminal.text
        assert "got some words\r\n" in terminal.text
    expect_path(Stacks.read(home / "out.folded"), SPIN, samples=170)


def test_signposts_and_functions_are_timed(namespace, home, record_as_user, build):
    program = build("probe_cost.c", INCLUDE)
    command = ["sh", "-c", f"{program} call 7; {program} span 5"]
    options = ["-o", "out.pb.gz", "--span-of", "tiny"]
    namespace.run(*record_as_user, *options, "--", *command, cwd=home)
    assert Spans(home / "out.pb.gz").counts() == {"tiny": 7, "span": 5}
