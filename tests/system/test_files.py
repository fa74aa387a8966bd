"""Programs whose files change, vanish, look alike or are hard to reach."""

import shutil
import sys

import pytest

from harness.shapes import MAIN, expect_twins, expect_whole_path

SECONDS = 0.3


def mount(namespace, filesystem, *arguments):
    result = namespace.run("mount", "-t", filesystem, *arguments, status=None)
    if result.returncode != 0:
        pytest.skip(f"cannot mount {filesystem}: {result.stderr}")


@pytest.fixture
def one_path(twins, tmp_path):
    """./alpha and ./omega both run ./program, which holds alpha's code. The comm tells which."""
    alpha, omega = twins()
    shutil.copy(alpha, tmp_path / "program")
    for name in ("alpha", "omega"):
        (tmp_path / name).symlink_to("program")
    return alpha, omega


def expect_own_names_or_none(stacks):
    for name, other in (("alpha", "omega"), ("omega", "alpha")):
        assert not stacks.of(name).through(f"in_{other}").total, stacks


@pytest.mark.parametrize("change", ["rm program", "cp {omega} new && mv new program"])
def test_file_goes_away_before_we_start(namespace, recorder, one_path, change):
    process = namespace.start("./alpha", 1000)
    process.wait_for_cpu(0.05)
    namespace.run("sh", "-c", change.format(omega=one_path[1]))
    recording = recorder("--no-inline")
    process.wait_for_cpu(SECONDS)

    expect_whole_path(recording.stop().stacks, f"alpha;{MAIN};outer;in_alpha")


def test_file_replaced_while_the_old_one_runs(namespace, recorder, one_path):
    recording = recorder("--no-inline")
    old = namespace.start("./alpha", 1000)
    old.wait_for_cpu(0.05)
    namespace.run("sh", "-c", f"cp {one_path[1]} new && mv new program && ./omega {SECONDS}")
    old.wait_for_cpu(0.1)

    expect_twins(recording.stop().stacks)


def test_file_rewritten_in_place_with_its_size_and_time(stacks_of, one_path):
    alpha, omega = one_path
    assert alpha.stat().st_size == omega.stat().st_size
    script = (
        f"touch -r {alpha} program; ./alpha {SECONDS}; "
        f"cat {omega} >program; touch -r {alpha} program; ./omega {SECONDS}"
    )
    stacks = stacks_of("sh", "-ec", script)

    expect_own_names_or_none(stacks)
    expect_whole_path(stacks, f"omega;{MAIN};outer;in_omega")


def test_file_rewritten_faster_than_it_can_be_read(stacks_of, one_path):
    alpha, omega = one_path
    both = f"cat {alpha} >program; ./alpha 0.005; cat {omega} >program; ./omega 0.005"
    stacks = stacks_of("sh", "-ec", f"for i in $(seq 50); do {both}; done")

    expect_own_names_or_none(stacks)
    assert min(stacks.of("alpha").total, stacks.of("omega").total) > 100


@pytest.mark.parametrize("size", [0, 5000])
def test_file_truncated_after_it_ran(stacks_of, one_path, size):
    script = f"./alpha {SECONDS}; truncate -s {size} program; {one_path[1]} {SECONDS}"
    stacks = stacks_of("sh", "-ec", script)

    stacks.of("alpha").user().expect("...;in_alpha;...", "...;[*+0x*];...", share=0.9, samples=100)
    expect_whole_path(stacks, f"omega;{MAIN};outer;in_omega")


def test_overlay(namespace, stacks_of, twins, tmp_path):
    for name in ("lower", "upper", "work", "merged"):
        (tmp_path / name).mkdir()
    alpha, omega = twins()
    shutil.copy(alpha, tmp_path / "lower")
    shutil.copy(omega, tmp_path / "upper")
    mount(namespace, "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work", "x", "merged")

    expect_twins(stacks_of("sh", "-c", f"merged/alpha {SECONDS}; merged/omega {SECONDS}"))


@pytest.mark.needs("mkfs.btrfs", "btrfs")
def test_btrfs_subvolumes_that_share_an_inode_number(namespace, stacks_of, twins):
    alpha, omega = twins()
    namespace.run("sh", "-ec", "mkdir disk; truncate -s 128M image; mkfs.btrfs -q image")
    mount(namespace, "btrfs", "-o", "loop", "image", "disk")
    # A snapshot keeps the inode's generation too.
    script = (
        f"cd disk; btrfs subvolume create one; cp {alpha} one/program; "
        "ln -s program one/alpha; ln -s program one/omega; btrfs subvolume snapshot one two; "
        f"cat {omega} >two/program; touch -r {alpha} one/program two/program; "
        "test $(stat -c %i one/program) = $(stat -c %i two/program)"
    )
    namespace.run("sh", "-ec", script)

    expect_twins(stacks_of("sh", "-c", f"disk/one/alpha {SECONDS}; disk/two/omega {SECONDS}"))


def test_memfd(stacks_of, build):
    script = (
        "import os, sys; fd = os.memfd_create('spin');"
        "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['spin', '1'], {})"
    )
    stacks = stacks_of(sys.executable, "-I", "-S", "-c", script, build("spin.c"))

    # Kernels differ in the comm that they give such a process.
    [(stack, _)] = stacks.heaviest(1)
    expect_whole_path(stacks, f"{stack[0]};{MAIN};outer;inner")


@pytest.mark.parametrize("directory", ["with some spaces", "new\nline", "not (deleted)"])
def test_odd_paths(stacks_of, build, tmp_path, directory):
    program = tmp_path / directory / "a b (deleted)"
    program.parent.mkdir()
    shutil.copy(build("spin.c"), program)

    expect_whole_path(stacks_of(program, SECONDS), f"a b (deleted);{MAIN};outer;inner")


def test_same_path_holds_another_file_in_a_container(stacks_of, one_path):
    container = "unshare --pid --fork --mount-proc"
    inside = f"mount --bind {one_path[1]} program && ./omega {SECONDS}"
    script = f"./alpha {SECONDS} & {container} {container} sh -c '{inside}'; wait"

    expect_twins(stacks_of("sh", "-c", script))


def test_short_processes_in_a_container(stacks_of, build, tmp_path):
    """Each has a file of its own, which exists only inside, and ends before it can be opened."""
    (tmp_path / "private").mkdir()
    script = (
        "mount -t tmpfs none private; cd private; for i in $(seq 50); do "
        f"mkdir $i; cp {build('spin.c')} $i; $i/spin 0.01; done; sleep 1"
    )
    stacks = stacks_of("unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", script)

    expect_whole_path(stacks, f"spin;{MAIN};outer;inner")


def test_chroot(stacks_of, twins, tmp_path):
    alpha, omega = twins("spin.c", "-static")
    jail = tmp_path / "jail"
    inside = jail / alpha.relative_to("/")
    inside.parent.mkdir(parents=True)
    shutil.copy(omega, inside)
    (jail / "omega").symlink_to(alpha)

    expect_twins(stacks_of("sh", "-c", f"{alpha} {SECONDS}; chroot jail /omega {SECONDS}"))
