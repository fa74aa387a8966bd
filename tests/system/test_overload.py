"""With more than the maps can hold, no stack is credited to another and every loss is counted."""

import signal

from harness.shapes import MAIN, expect_huge_calls, expect_path
from harness.stacks import LOST

SMALL_MAPS = {"FLAMED_TEST_SMALL_MAPS": 1}


def expect_losses_counted(recording):
    causes = [count for name, count in recording.counters.items() if name.startswith("lost.")]
    assert recording.closing.lost == recording.stacks.through(LOST).total == sum(causes)
    assert recording.closing.samples == recording.stacks.total


def test_totals_by_process_survive_a_stopped_reader(namespace, recorder, twins):
    alpha, omega = twins()
    recording = recorder("--no-inline", "-F", 4999, env=SMALL_MAPS)
    namespace.run(alpha, 0.2)
    recording.process.send(signal.SIGSTOP)
    namespace.run("sh", "-c", f"{alpha} 1.6 & {omega} 1.2; wait")
    recording.process.send(signal.SIGCONT)
    namespace.run(alpha, 0.2)
    namespace.run(omega, 0.3)
    result = recording.stop()

    assert result.closing.lost > 1000
    expect_losses_counted(result)
    for name, seconds in {"alpha": 2, "omega": 1.5}.items():
        result.expect_samples(name, seconds, 4999)
        expect_path(result.stacks, f"{name};{MAIN};outer;in_{name}")


def test_processes_that_come_and_go_while_the_ring_is_full(namespace, recorder, twins):
    alpha, omega = twins()
    recording = recorder("--no-inline", "-F", 4999, env=SMALL_MAPS)
    recording.process.send(signal.SIGSTOP)
    namespace.run("sh", "-c", f"for i in $(seq 100); do {alpha} 0.005; {omega} 0.005; done")
    recording.process.send(signal.SIGCONT)
    result = recording.stop()

    assert result.closing.lost > 1000
    expect_losses_counted(result)
    for name, other in (("alpha", "omega"), ("omega", "alpha")):
        assert result.stacks.of(name).total >= 0.95 * 0.5 * 4999
        assert not result.stacks.of(name).through(f"in_{other}").total


def test_more_rules_than_the_cache_holds(record, build):
    library = build("huge_library.S", "-shared", "-DCOUNT=40000")
    command = [build("huge_caller.c"), 2, library, 40000]
    recording = record(*command, options=["--no-inline"], env=SMALL_MAPS)

    expect_losses_counted(recording)
    assert recording.counters["rules.rows_evicted"] > 0
    # The small queue of waiting samples may overflow too, but nothing else may cut a stack.
    other_cuts = recording.closing.truncated - recording.counters.get("truncated.overload", 0)
    assert other_cuts <= 0.005 * recording.stacks.total
    expect_huge_calls(recording.stacks)
    assert 0.97 * 2 * 997 <= recording.stacks.total <= recording.closing.seconds * 997 + 100


def test_every_sample_has_a_stack_of_its_own(record, build):
    recording = record(build("maze.c"), 1, options=["--no-inline", "-F", 9973])
    leaves = recording.stacks.user().matching("...;even_lefts|odd_lefts")

    expect_losses_counted(recording)
    assert len(leaves.counts) > 2000
    leaves.expect(f"maze;{MAIN};{'left|right;' * 24}*", share=0.995)
    parity = ["even_lefts", "odd_lefts"]
    whole = leaves.through("main")
    assert not whole.where(lambda stack: stack[-1] != parity[stack.count("left") % 2]).total
