"""`--event wall` and `--event page-faults`, against what the programs measure themselves."""

import re
import sys
from pathlib import Path

import pytest

from harness.processes import wait_until
from harness.stacks import Stacks

WALL = ["--event", "wall", "--no-inline"]


def own_figures(recording):
    return {name: float(value) for name, value in map(str.split, recording.stdout.splitlines())}


@pytest.mark.alone
def test_sleeping_and_computing_get_their_shares(record, build):
    recording = record(build("waiter.c"), 3, "mixed", options=WALL)
    spent = own_figures(recording)
    stacks = recording.stacks.of("waiter")

    for name, seconds in spent.items():
        assert stacks.share(name) == pytest.approx(seconds / sum(spent.values()), abs=0.03)
    assert stacks.total / 1e6 == pytest.approx(sum(spent.values()), rel=0.05)
    stacks.through("long_nap").expect(
        "waiter;_start;...;main;mixed;long_nap;...;*nanosleep*_[k];...", share=0.9
    )


def test_state_tells_waiting_from_running(record, build):
    options = [*WALL, "--where", "state=running"]
    stacks = record(build("waiter.c"), 1, "mixed", options=options).stacks
    assert stacks.share("long_nap") < stacks.share("compute") / 5


def wait_until_asleep(process, threads):
    def asleep():
        tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
        states = [(task / "stat").read_text().rpartition(") ")[2][0] for task in tasks]
        return states == ["S"] * threads

    wait_until(asleep, "the program to hang")


def test_a_deadlock_shows_where_each_thread_hangs(namespace, recorder, build):
    program = namespace.start(build("waiter.c"), 0, "deadlock")
    wait_until_asleep(program, threads=2)
    recording = recorder(*WALL, "-d", 1, "-p", program.inner_pid).finish()

    stacks = recording.stacks
    stacks.expect(
        "waiter;_start;...;main;deadlock;...;*futex*_[k];...",
        "waiter;...;take_lock;...;*futex*_[k];...",
    )
    assert stacks.whole_share() == 1
    assert stacks.share("take_lock") == pytest.approx(0.5, abs=0.01)
    assert stacks.total / 2e6 == pytest.approx(recording.closing.seconds, abs=0.15)


def test_a_hung_python_shows_its_python_frames(namespace, recorder):
    script = "import time\ndef hang():\n print('hung', flush=True)\n time.sleep(600)\nhang()"
    program = namespace.start(sys.executable, "-c", script)
    program.wait_for_output("hung")
    wait_until_asleep(program, threads=1)

    stacks = recorder(*WALL, "-d", 2, "-p", program.inner_pid).finish().stacks
    stacks.expect("*;_start;...;<module> (<string>);hang (<string>);...;*_[k]")


@pytest.mark.alone
def test_a_flood_is_shed_and_counted_but_its_time_is_kept(record, build):
    recording = record(build("waiter.c"), 2, "flood", options=WALL)
    assert recording.counters["shed"] > 0
    assert "short waits were shed" in recording.stderr
    seconds = recording.stacks.through("short_naps").total / 1e6
    assert seconds == pytest.approx(own_figures(recording)["short_naps"], rel=0.15)


def test_page_faults_go_to_the_stacks_that_touch_memory(flamed, namespace, build):
    options = ["--event", "page-faults", "-F", 5000, "--no-inline", "-o", "faults.folded"]
    result = namespace.run(flamed, "record", *options, "--", build("waiter.c"), 2, "faults")
    stacks = Stacks.read(namespace.cwd / "faults.folded")

    for name, count in own_figures(result).items():
        assert stacks.through(name).total == pytest.approx(count, rel=0.15)
    assert re.search(rf"flamed: {stacks.total} page faults in ", result.stderr)
