"""The openers and readers: what they give up, and that nothing waits for one that is in trouble."""

import contextlib
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from harness.daemon import Daemon, stored
from harness.namespace import Namespace
from harness.paths import WORKLOADS
from harness.processes import Process, run, stat_fields, wait_until
from harness.recording import Recorder
from harness.shapes import MAIN, expect_path

NOBODY = "65534"
SERVICE_USER = "64123"
SERVICE_CAPABILITIES = (
    "+bpf,+perfmon,+sys_admin,+sys_ptrace,+dac_read_search,+checkpoint_restore,+syslog"
)
OPENER_CAPABILITIES = 1 << 2 | 1 << 19 | 1 << 34 | 1 << 40


def children(parent: Process, comm: str = "flamed-") -> list[int]:
    pids = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
    return [int(pid) for pid in pids if status_of(int(pid))["Name"].startswith(comm)]


def status_of(pid: int) -> dict[str, str]:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {"Name": "", "State": "X", "Seccomp": ""}
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def open_files(pid: int) -> list[str]:
    found = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                found.append(str(link.readlink()))
    return found


def wait_until_read(flamed: Process, path: Path) -> None:
    def holders() -> int:
        return sum(str(path) in open_files(pid) for pid in children(flamed, "flamed-reader"))

    flamed.wait_for(lambda: holders() == 2, f"both readers to hold {path}")


def check_confinement(flamed: Process, reader_uid: str) -> None:
    flamed.wait_for(
        lambda: all(status_of(pid)["Seccomp"] == "2" for pid in children(flamed)), "seccomp"
    )
    assert children(flamed, "flamed-opener")
    for pid in filter(lambda pid: status_of(pid)["Seccomp"] == "2", children(flamed)):
        status = status_of(pid)
        assert status["NoNewPrivs"] == "1"
        assert int(status["CapAmb"], 16) == int(status["CapInh"], 16) == 0
        assert os.getpgid(pid) == pid
        assert b"SECRET" not in Path(f"/proc/{pid}/environ").read_bytes()
        assert open_files(pid)[:3] == ["/dev/null"] * 3
        assert not [name for name in open_files(pid) if name.startswith(("anon_inode", "pipe"))]
        if status["Name"] == "flamed-opener":
            assert int(status["CapPrm"], 16) & ~OPENER_CAPABILITIES == 0
            continue
        assert int(status["CapPrm"], 16) == 0
        assert set(status["Uid"].split()) == {reader_uid}
        limits = Path(f"/proc/{pid}/limits").read_text().splitlines()
        assert "unlimited" not in next(line for line in limits if line.startswith("Max data"))


def test_only_confined_readers_hold_foreign_files(flamed, namespace, build):
    program = build("spin.c")
    namespace.start(program, 600)
    recording = namespace.start(
        flamed, "record", "-o", "-", env={"SECRET": "1"}, pass_fds=os.pipe()
    )
    wait_until_read(recording, program)
    check_confinement(recording, NOBODY)
    assert str(program) not in open_files(recording.pid)


def test_service_user_names_another_users_private_and_deleted_files(
    public_flamed, namespace, twins, tmp_path
):
    private, deleted = (Path(shutil.copy(twin, tmp_path)) for twin in twins())
    private.chmod(0o700)
    namespace.start(deleted, 600).wait_for_cpu(0.01)
    deleted.unlink()
    recording = namespace.start(
        *("setpriv", f"--reuid={SERVICE_USER}", f"--regid={SERVICE_USER}", "--clear-groups"),
        *(f"--inh-caps={SERVICE_CAPABILITIES}", f"--ambient-caps={SERVICE_CAPABILITIES}"),
        *(public_flamed, "record", "-o", "-"),
    )
    recording.wait_for_output("sampling")
    namespace.run(private, 0.1)
    wait_until_read(recording, Path(f"{deleted} (deleted)"))
    check_confinement(recording, SERVICE_USER)
    assert recording.stop() == 0
    assert ";main;outer;in_alpha" in recording.stdout
    assert ";main;outer;in_omega" in recording.stdout


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGSEGV], ids=str)
def test_children_that_are_killed_or_stopped_cost_no_names(recorder, namespace, twins, blow):
    alpha, omega = twins()
    recording = recorder()
    first = namespace.start(alpha, 600)
    wait_until_read(recording.process, alpha)
    victims = children(recording.process)
    for pid in victims:
        os.kill(pid, blow)
    namespace.run(omega, 0.2)
    first.kill()

    stacks = recording.stop().stacks.user()
    stacks.of("alpha").through("main").expect("alpha;_start;...;main;outer;in_alpha;...", share=0.9)
    stacks.of("omega").expect("omega;_start;...;main;outer;in_omega;...", share=0.9)
    assert all(status_of(pid)["State"][0] in "XZ" for pid in victims)


def test_blows_at_random_never_stop_the_sampling(namespace, twins, public_path):
    """ROUNDS=30 goes on for that many times as long."""
    alpha, omega = twins()
    daemon = Daemon(namespace, public_path, "-F", 997, "--interval", "1s", "--max-cpu", "200%")
    runs = 100 * int(os.environ.get("ROUNDS", "1"))
    fresh_copies = f"cp --remove-destination {alpha} alpha && ./alpha 0.01"
    load = namespace.start("sh", "-c", f"for i in $(seq {runs}); do {fresh_copies}; done")
    chance = random.Random(1)
    while load.popen.poll() is None:
        time.sleep(chance.expovariate(20))
        victims = children(daemon.process, chance.choice(["flamed-reader", "flamed-opener"]))
        with contextlib.suppress(IndexError, ProcessLookupError):
            os.kill(chance.choice(victims), chance.choice([signal.SIGKILL, signal.SIGSTOP]))
    namespace.run(omega, 0.2)
    daemon.snapshot()
    status = daemon.status()

    taken = daemon.stop()
    stacks = stored(daemon.directory)
    assert stacks.total == taken
    assert status["samples"]["lost"] == status["pipeline"]["sandbox.files_harmful"] == 0
    assert status["pipeline"]["sandbox.kills"] >= 5
    assert stacks.of("alpha").total >= 0.9 * runs * 0.01 * 997
    assert "in_omega" not in stacks.of("alpha").frames
    expect_path(stacks, f"omega;{MAIN};outer;in_omega")


def test_children_die_with_their_parent(recorder):
    recording = recorder().process
    recording.wait_for(lambda: len(children(recording)) >= 3, "the children")
    orphans = children(recording)
    recording.wait_for(lambda: status_of(orphans[0])["Seccomp"] == "2", "seccomp")
    os.kill(orphans[0], signal.SIGSTOP)
    wait_until(lambda: stat_fields(orphans[0])[0] == "T", "it to stop")
    recording.stop(signal.SIGKILL)
    wait_until(lambda: all(status_of(pid)["State"][0] in "XZ" for pid in orphans), "their end")


def test_sandbox_command_refuses_to_run_by_hand(flamed):
    assert "started by flamed itself" in run(flamed, "sandbox", "opener", 0, status=2).stderr


def mount_fuse(namespace: Namespace, program: Path) -> tuple[Process, Path]:
    if not Path("/dev/fuse").exists():
        pytest.skip("needs /dev/fuse")
    mount = namespace.cwd / "fuse"
    mount.mkdir()
    server = namespace.start(sys.executable, WORKLOADS / "stalling_fuse.py", program, mount)
    server.wait_for_output("mounted")
    return server, mount / program.name


def test_program_on_fuse_is_named(namespace, build, record):
    _, program = mount_fuse(namespace, build("spin.c"))
    stacks = record(program, 0.2).stacks.user()
    stacks.expect("spin;_start;...;main;outer;inner;...", share=0.8)


@pytest.mark.parametrize("stuck", ["opener", "reader"])
def test_row_20_mount_that_stops_answering_delays_nothing_else(flamed, namespace, twins, stuck):
    alpha, omega = twins()
    server, remote = mount_fuse(namespace, alpha)
    hanging = namespace.start(remote, 600)
    hanging.wait_for_cpu(0.05)
    if stuck == "reader":
        recording = Recorder(namespace).wait_until_sampling()
        wait_until_read(recording.process, remote)
        hanging.kill()  # so that the readers have to close the file
    server.send(signal.SIGUSR1)
    server.wait_for_output("silent")
    if stuck == "opener":
        recording = Recorder(namespace).wait_until_sampling()
        hanging.wait_for_cpu(0.05)

    # It is gone within moments, so it must be opened while the other file still hangs.
    local = Path(shutil.copy(omega, namespace.cwd))
    running = namespace.start(local, 600)
    wait_until_read(recording.process, local)
    running.wait_for_cpu(0.1)
    running.kill()
    local.unlink()
    recording.process.wait_for_output(f"replacing the {stuck}")

    result = recording.stop()
    result.stacks.of("omega").user().expect("omega;_start;...;main;outer;in_omega;...", share=0.9)
    assert result.stacks.of("alpha").total > 0
    assert result.stacks.total == result.closing.samples
    assert result.counters["sandbox.hangs"] > 0
    assert stuck == "reader" or f"{remote} does not answer" in result.stderr


def test_row_21_mount_is_free_soon_after_its_program_ends(recorder, namespace, build):
    mount = namespace.cwd / "mount"
    mount.mkdir()
    namespace.run("mount", "-t", "tmpfs", "none", mount)
    program = mount / "spin"
    shutil.copy(build("spin.c", "-g"), namespace.path(program))
    namespace.run("objcopy", "--only-keep-debug", program, mount / "spin.debug")
    namespace.run("objcopy", "--strip-all", f"--add-gnu-debuglink={mount}/spin.debug", program)

    recording = recorder()
    running = namespace.start(program, 600)
    wait_until_read(recording.process, program)
    running.wait_for_cpu(0.1)
    running.kill()
    wait_until(lambda: namespace.run("umount", mount, status=None).returncode == 0, "umount", 60)
    stacks = recording.stop().stacks.of("spin").user()
    stacks.expect("spin;_start;...;main;outer;inner;...", share=0.9)
