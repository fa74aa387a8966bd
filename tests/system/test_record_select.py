"""Which processes `flamed record` samples."""

import os
import re

import pytest

from harness.shapes import MAIN, THREAD, expect_path, expect_twins

SECONDS = 0.2


@pytest.fixture
def three(namespace, build):
    """Three busy processes, by comm."""
    names = ("alpha", "albert", "omega")
    programs = {name: build("spin.c", f"-DINNER=in_{name}", name=name) for name in names}
    processes = {name: namespace.start(program, 1000) for name, program in programs.items()}
    for process in processes.values():
        process.wait_for_cpu(0.02)
    return processes


def comms_sampled(recorder, processes, *options):
    recording = recorder("--no-inline", *options)
    for process in processes.values():
        process.wait_for_cpu(0.05)
    return recording.stop().stacks.comms


def test_everything_in_our_namespace_and_nothing_else(namespace, recorder, start, build, twins):
    outsider = start(build("spin.c", name="outsider"), 1000)
    alpha, omega = twins()
    earlier = namespace.start(alpha, 1000)
    earlier.wait_for_cpu(0.05)
    recording = recorder("--no-inline")
    namespace.run(omega, SECONDS)
    earlier.wait_for_cpu(SECONDS)
    outsider.wait_for_cpu(0.05)
    result = recording.stop()

    expect_twins(result.stacks)
    assert not result.stacks.of("outsider", "swapper").total
    assert "PID namespace" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-p {alpha}", "alpha"),
        ("-p {alpha},{omega}", "alpha omega"),
        ("-p {albert} -p {omega}", "albert omega"),
        ("--comm omega", "omega"),
        ("--comm al*", "alpha albert"),
        ("--comm alpha --comm ome?a", "alpha omega"),
        ("--comm al* -p {albert},{omega}", "albert"),
        ("--where exe=*/albert", "albert"),
    ],
)
def test_select(recorder, three, options, expected):
    pids = {name: process.inner_pid for name, process in three.items()}

    assert comms_sampled(recorder, three, *options.format(**pids).split()) == set(expected.split())


def test_comm_selects_processes_that_start_later(namespace, recorder, twins):
    alpha, omega = twins()
    recording = recorder("--no-inline", "--comm", "omega")
    namespace.run("sh", "-c", f"{alpha} {SECONDS}; {omega} {SECONDS}")
    stacks = recording.stop().stacks

    assert stacks.comms == {"omega"}
    expect_path(stacks, f"omega;{MAIN};outer;in_omega")


def test_pid_includes_old_and_new_descendants(namespace, recorder, twins, build, tmp_path):
    alpha, omega = twins()
    stranger = namespace.start(build("spin.c", name="stranger"), 1000)
    os.mkfifo(tmp_path / "go")
    script = (
        f"({alpha} 1000; :) & echo started; read line <go; "
        f"(({omega} {SECONDS}; echo finished) &); wait"
    )
    parent = namespace.start("sh", "-c", script)
    parent.wait_for_output("started")
    recording = recorder("--no-inline", "-p", parent.inner_pid)
    (tmp_path / "go").write_text("\n")
    parent.wait_for_output("finished")
    stranger.wait_for_cpu(SECONDS)
    stacks = recording.stop().stacks

    expect_twins(stacks)
    assert "stranger" not in stacks.comms


def test_recording_of_a_pid_ends_with_it(namespace, recorder, build):
    process = namespace.start(build("spin.c"), 1000)
    recording = recorder("--no-inline", "-p", process.inner_pid)
    process.wait_for_cpu(SECONDS)
    process.stop()

    expect_path(recording.finish().stacks, f"spin;{MAIN};outer;inner")


def test_a_selected_pid_is_not_inherited_by_a_stranger(namespace, recorder, twins):
    alpha, omega = twins()
    selected, keeper = namespace.start(alpha, 1000), namespace.start("sleep", 1000)
    pid = selected.inner_pid
    recording = recorder("-p", f"{pid},{keeper.inner_pid}")
    selected.wait_for_cpu(0.1)
    selected.stop()
    script = f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid; {omega} {SECONDS} & echo $!; wait"

    assert int(namespace.run("sh", "-c", script).stdout) == pid
    assert recording.stop().stacks.comms & {"alpha", "omega"} == {"alpha"}


@pytest.mark.usefixtures("three")
def test_command_includes_descendants_and_nobody_else(stacks_of, build):
    program = build("lifecycle.c")
    stacks = stacks_of("sh", "-c", f"(setsid {program} {SECONDS} main-exits &) | cat")

    expect_path(stacks, f"lifecycle;{THREAD};worker;inner")
    assert not stacks.comms & {"alpha", "albert", "omega"}


def test_threads_get_a_frame_of_their_own(record, build):
    options = ["--no-inline", "--threads"]
    stacks = record(build("lifecycle.c"), SECONDS, "main-exits", options=options).stacks

    expect_path(stacks, f"lifecycle;*lifecycle*;{THREAD};worker;inner")


def test_cpus(record, twins):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    alpha, omega = twins()
    script = f"taskset -c {cpus[0]} {alpha} {SECONDS}; taskset -c {cpus[1]} {omega} {SECONDS}"
    stacks = record("sh", "-c", script, options=["--no-inline", "--cpus", cpus[1]]).stacks

    expect_path(stacks, f"omega;{MAIN};outer;in_omega")
    assert "alpha" not in stacks.comms


@pytest.mark.needs("strace")
def test_needs_no_hardware_counters(namespace, flamed, build, tmp_path):
    strace = ["strace", "-o", "calls", "-e", "trace=perf_event_open"]
    namespace.run(*strace, flamed, "record", "-o", "out.folded", "--", build("spin.c"), SECONDS)
    calls = (tmp_path / "calls").read_text()

    assert set(re.findall(r"\{type=(\w+)", calls)) == {"PERF_TYPE_SOFTWARE"}
    assert "PERF_COUNT_SW_CPU_CLOCK" in calls
    assert "outer;inner " in (tmp_path / "out.folded").read_text()
