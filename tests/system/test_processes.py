"""Processes that are short-lived, fork, exec, lose their main thread or share a pid."""

import shutil
import signal
from collections import Counter

import pytest

from harness.processes import stat_fields
from harness.shapes import MAIN, THREAD, expect_path, expect_twins, expect_whole, expect_whole_path
from harness.stacks import Stacks

SECONDS = 0.3


def test_thousands_of_short_processes(stacks_of, build, tmp_path):
    lifetimes = [0.05 if number % 100 == 0 else 0.005 for number in range(2000)]
    (tmp_path / "lifetimes").write_text("\n".join(map(str, lifetimes)))
    stacks = stacks_of("xargs", "-a", "lifetimes", "-n", 1, "-P", 4, build("spin.c"))

    expect_whole(stacks, share=0.99)
    expect_path(stacks, f"spin;{MAIN};outer;inner", samples=int(0.8 * 997 * sum(lifetimes)))


def test_short_processes_that_each_have_a_new_file(stacks_of, build, tmp_path):
    for number in range(100):
        (tmp_path / f"copy{number}").mkdir()
        shutil.copy(build("spin.c"), tmp_path / f"copy{number}")
    stacks = stacks_of("sh", "-c", "for copy in copy*/spin; do $copy 0.005; done")

    expect_whole(stacks, share=0.99)
    expect_path(stacks, f"spin;{MAIN};outer;inner", samples=350)


@pytest.mark.parametrize(
    ("mode", "root"), [("exec", f"{MAIN};run_exec"), ("thread-exec", THREAD)], ids=["main", "other"]
)
def test_exec(stacks_of, twins, mode, root):
    alpha, omega = twins("lifecycle.c")
    stacks = stacks_of(alpha, SECONDS, mode, omega, SECONDS, "exec")

    expect_whole_path(stacks, f"alpha;{root};worker;in_alpha")
    expect_whole_path(stacks, f"omega;{MAIN};run_exec;worker;in_omega")


def test_samples_inside_execve_stay_with_their_program(stacks_of, twins):
    alpha, omega = twins("relay.c", "-static")
    stacks = stacks_of(alpha, 3000, omega)

    expect_whole(stacks, share=0.99)
    for name in ("alpha", "omega"):
        stacks.through(f"in_{name}").expect(f"{name};{MAIN};in_{name};...")


def test_fork_without_exec(stacks_of, build):
    # The pipe makes the shell wait for the child, which outlives its parent.
    stacks = stacks_of("sh", "-c", f"{build('lifecycle.c')} {SECONDS} fork | cat")

    expect_whole_path(stacks, f"lifecycle;{MAIN};run_fork;inner")
    expect_path(stacks, f"lifecycle;{MAIN};run_fork;in_child")


@pytest.mark.parametrize("when", ["before", "after"])
def test_main_thread_exits(namespace, recorder, build, when):
    process = namespace.start(build("lifecycle.c"), 1000, "main-exits-later")
    process.wait_for_cpu(0.05)

    def end_main_thread():
        process.send(signal.SIGUSR1)
        process.wait_for(lambda: stat_fields(process.pid)[0] == "Z", "the main thread's end")

    if when == "before":
        end_main_thread()
    recording = recorder("--no-inline", "-p", process.inner_pid)
    if when == "after":
        end_main_thread()
    process.wait_for_cpu(SECONDS)

    expect_whole_path(recording.stop().stacks, f"lifecycle;{THREAD};worker;inner")


def test_main_thread_of_a_command_exits(stacks_of, build):
    stacks = stacks_of(build("lifecycle.c"), SECONDS, "main-exits")

    expect_whole_path(stacks, f"lifecycle;{THREAD};worker;inner")


def test_threads_that_come_and_go(record, namespace, flamed, build):
    """A process is often first seen in a thread that has let go of its memory."""
    script = f"for i in $(seq 40); do {build('thread_churn.c')} 0.005; done"
    everything = record("sh", "-c", script, options=["--no-inline", "-o", "all.pb.gz"]).stacks
    selected = namespace.run(
        flamed, "report", "all.pb.gz", "--where", "exe=*/thread_churn", "-o", "-"
    )

    expect_whole(everything, share=0.99)
    assert (
        Stacks.parse(selected.stdout).through("main").total
        == everything.of("thread_churn").through("main").total
    )


@pytest.mark.parametrize("call", ["clone", "clone3", "musl"])
def test_a_new_thread_has_no_callers_yet(stacks_of, build, call):
    stacks = stacks_of(build("newborn.c"), SECONDS, call).user()

    assert stacks.through("stale").total == 0, stacks
    stacks.expect("newborn", share=0.9, samples=100)


def test_pid_reuse(record, twins):
    # The counter belongs to the test's own PID namespace.
    run_as_5000 = "echo 4999 >/proc/sys/kernel/ns_last_pid; $program 0.02 & echo $!; wait"
    script = f'for i in $(seq 15); do for program in "$@"; do {run_as_5000}; done; done'
    recording = record("sh", "-c", script, "sh", *twins(), options=["--no-inline"])

    assert Counter(recording.stdout.split())["5000"] > 20
    expect_twins(recording.stacks)


def test_library_rewritten_while_it_is_mapped(stacks_of, build, tmp_path):
    """The two builds have the same code, so the program carries on."""
    alpha, omega = (
        build("plugin.c", "-shared", "-fPIC", f"-DINNER=in_{name}") for name in ("alpha", "omega")
    )
    shutil.copy(alpha, tmp_path / "lib.so")
    script = f"""{build("plugin_host.c")} 60 1 ./lib.so &
        until grep -qs lib.so /proc/$!/maps; do sleep 0.05; done; sleep 0.2
        dd if={omega} of=lib.so bs=1M conv=notrunc; sleep 1; kill $!"""
    stacks = stacks_of("sh", "-c", script)

    expect_path(stacks, f"plugin_host;{MAIN};run_first;plugin_run;in_omega", samples=20)


def test_library_loaded_where_another_was(record, build):
    plugins = [
        build("plugin.c", "-shared", "-fPIC", f"-DINNER=in_{name}", f"-DFRAME_BYTES={size}")
        for name, size in (("alpha", 1000), ("omega", 600))
    ]
    recording = record(build("plugin_host.c"), 0.01, 30, *plugins, options=["--no-inline"])

    assert len(set(recording.stdout.split())) == 1, "the libraries did not share an address"
    expect_whole_path(recording.stacks, f"plugin_host;{MAIN};run_first;plugin_run;in_alpha")
    expect_path(recording.stacks, f"plugin_host;{MAIN};run_second;plugin_run;in_omega")
