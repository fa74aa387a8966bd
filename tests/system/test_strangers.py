"""What docs/security.md promises about an unprivileged user, who is played here by STRANGER."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.debug_files import NAMED, UNNAMED, own_frames, split
from harness.watched import Watched

pytestmark = pytest.mark.needs("setpriv")

STRANGER = 64201
AS_STRANGER = ["setpriv", f"--reuid={STRANGER}", f"--regid={STRANGER}", "--clear-groups"]


@pytest.fixture
def common(public_path) -> Path:
    """A directory like /tmp."""
    path = public_path / "common"
    path.mkdir()
    path.chmod(0o1777)
    return path


def give(path: Path) -> Path:
    os.chown(path, STRANGER, STRANGER, follow_symlinks=False)
    return path


def test_a_debug_link_leads_to_no_file_that_the_user_cannot_read(
    recorder, namespace, build, common
):
    def program(name):
        flag = f"-Wl,--build-id=0x{name.encode().hex() * 4}"
        made = split(build("spin.c", "-g", flag, name=name), common / name, link=True)
        give(made.stripped)
        return made

    def hide(path: Path, name: str) -> Path:
        (common / name).mkdir(0o700)
        return Path(shutil.move(path, common / name / "symbols"))

    names = ("own", "public", "private", "linked", "shut", "mounted", "pipe")
    own, public, private, linked, shut, mounted, pipe = programs = list(map(program, names))
    give(own.debug_file).chmod(0o600)
    private.debug_file.chmod(0o600)
    secrets = [private.debug_file, hide(linked.debug_file, "vault"), pipe.debug_file]
    linked.debug_file.symlink_to(secrets[1])
    secrets.append(hide(shut.debug_file, "shut/.debug"))
    pipe.debug_file.unlink()
    os.mkfifo(pipe.debug_file)
    # With a mount namespace of their own, users choose what /usr/lib/debug holds, links included.
    secrets.append(hide(mounted.debug_file, "safe"))
    for each, target in (mounted, secrets[-1]), (public, common / "for-all"):
        if each is public:
            public.debug_file.rename(target)
        each.debug_file.symlink_to(target)
        each.install(common / "lib" / "debug")

    overlay = f"mount -t overlay none -o lowerdir={common}/lib:/usr/lib /usr/lib"
    each_in_turn = "".join(f"{each.stripped} 0.05; " for each in programs)
    with Watched(*secrets, own.debug_file) as watched:
        recording = recorder("--no-inline")
        namespace.start(
            *("unshare", "--mount", "sh", "-c", f'{overlay} && exec "$@"', "-", *AS_STRANGER),
            *("sh", "-c", f"{each_in_turn}echo done; sleep 600"),
        ).wait_for_output("done")
        stacks = recording.stop().stacks
        assert watched.read() == {own.debug_file}

    for name in names[:2]:
        own_frames(stacks, name).expect(NAMED, share=0.9)
    for name in names[2:]:
        own_frames(stacks, name).expect(UNNAMED)


def test_a_path_that_is_swapped_for_a_link_leads_nowhere(recorder, namespace, twins, common):
    alpha, omega = twins()
    secret = Path(shutil.copy(omega, common / "secret"))
    secret.chmod(0o600)
    decoy = give(Path(shutil.copy(alpha, common)))
    with Watched(secret) as watched:
        recording = recorder("--no-inline")
        with recording.process.paused():
            namespace.run(*AS_STRANGER, "sh", "-c", f"{decoy} 0.1 && ln -sf {secret} {decoy}")
        stacks = recording.stop().stacks
        assert not watched.read()
    assert stacks.of("alpha").total > 50
    assert not {"in_alpha", "in_omega"} & stacks.frames


def plant(kind: str, place: Path, elsewhere: Path) -> None:
    if kind == "directory":
        place.mkdir()
    elif kind == "link":
        place.symlink_to(elsewhere)
    else:
        os.mkfifo(place)
    give(place)


@pytest.mark.parametrize(
    ("kind", "name", "output_dir"),
    [("directory", "out", "out"), ("link", "out", "out/below"), ("directory", "history", ".")],
)
def test_a_planted_output_directory_is_refused(
    flamed, namespace, common, tmp_path, kind, name, output_dir
):
    plant(kind, common / name, tmp_path)
    options = ["-c", "/dev/null", "--socket", common / "socket", "--output-dir", output_dir]
    refusal = namespace.run(flamed, "daemon", *options, cwd=common, status=1)
    assert f"{name} belongs to another user ({STRANGER})" in refusal.stderr
    assert not list((common / name).iterdir())


@pytest.mark.parametrize(
    ("kind", "output"), [("directory", "out/a.svg"), ("link", "out"), ("pipe", "out")]
)
def test_a_planted_output_file_is_refused(flamed, namespace, common, tmp_path, kind, output):
    plant(kind, common / "out", tmp_path / "victim")
    (tmp_path / "ours").symlink_to(common)
    options = ["--format", "svg", "-o", tmp_path / "ours" / output]
    refusal = namespace.run(flamed, "record", *options, "--", "true", status=1)
    assert f"{common}/out belongs to another user" in refusal.stderr
    assert not (tmp_path / "victim").exists()


ASK_AND_CROWD = """
import socket, sys, time
def connect():
    client = socket.socket(socket.AF_UNIX)
    client.connect(sys.argv[1])
    return client
for request in (b"snapshot", b"status", b'{"command": "snapshot", "duration": "1s"}'):
    client = connect()
    client.sendall(request + b"\\n")
    print(client.makefile().read().strip())
crowd = [connect() for _ in range(200)]
print("crowded", flush=True)
time.sleep(600)
"""


@pytest.mark.skipif(not Path("/usr/bin/python3").exists(), reason="needs the system's Python")
def test_a_stranger_gets_no_stacks_and_cannot_keep_others_from_them(
    namespace, build, public_flamed, common
):
    namespace.start(build("spin.c"), 600)
    daemon = Daemon(namespace, common, "--interval", "1s", umask=0)
    daemon.wait_for_intervals(1)
    with daemon.connect() as waiting:
        waiting.sendall(b'{"command": "snapshot", "duration": "1s"}\n')
        script = ["/usr/bin/python3", "-I", "-c", ASK_AND_CROWD, daemon.socket]
        stranger = namespace.start(*AS_STRANGER, *script, cwd=common)
        stranger.wait_for_output("crowded")
        assert daemon.snapshot().of("spin").total
        with waiting.makefile("rb") as reply:
            assert b"spin;_start" in reply.read()
    assert stranger.stdout.count('"denied"') == len(stranger.stdout.splitlines()) - 1 == 3

    daemon.stop()
    report = [public_flamed, "report", daemon.output_dir]
    assert "ermission denied" in namespace.run(*AS_STRANGER, *report, cwd=common, status=1).stderr
    made = [daemon.output_dir, *daemon.output_dir.rglob("*")]
    assert not [path for path in made if path.stat().st_mode & stat.S_IRWXO]
