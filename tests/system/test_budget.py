"""Past its budget the daemon takes fewer stacks, says so, keeps its totals, and recovers.

Whether it then costs what it should is for `make bench-overload` to say.
"""

import signal

import pytest

from harness.daemon import Daemon, stored
from harness.processes import run
from harness.shapes import MAIN, expect_path
from harness.stacks import LOST

RATE = 1999


def test_detail_degrades_and_returns_while_totals_stay_right(namespace, public_path, twins):
    alpha, omega = twins()
    daemon = Daemon(namespace, public_path, "-F", RATE, config="max-cpu = 0.02 %")
    loads = [namespace.start(program, 600) for program in (alpha, omega)]
    daemon.process.wait_for_output(r"overloaded \(cpu\)(?s:.*)over budget")
    assert "Limited    by cpu: 0.2 % of samples get a stack" in daemon.ask("status").stdout
    loads[0].wait_for_cpu(0.5)
    burst = daemon.ask("snapshot", "-d", "0.2s", "-F", 499, "-o", "burst.folded")
    assert "under overload" not in burst.stderr
    assert "under overload" in daemon.ask("snapshot", "-o", "past.folded").stderr
    with loads[0].paused(), loads[1].paused():
        used = [load.cpu_seconds() for load in loads]
        for load in loads:
            load.kill()

    daemon.config.write_text("max-cpu = 100%")
    daemon.process.send(signal.SIGHUP)
    daemon.process.wait_for_output("the overload is over")
    status = daemon.status()
    assert (status["budget"]["stack_share"], status["budget"]["limited_by"]) == (1, None)
    assert status["samples"]["estimated"] > RATE / 2

    taken = daemon.stop()
    stacks = stored(daemon.directory)
    assert stacks.total == taken
    for name, seconds in zip(("alpha", "omega"), used, strict=True):
        assert stacks.of(name).total == pytest.approx(seconds * RATE, rel=0.25)
        assert stacks.of(name).share(LOST) < 0.6
        expect_path(stacks, f"{name};{MAIN};outer;in_{name}")


def test_a_stopped_daemon_counts_every_tick_and_takes_fewer_stacks(namespace, public_path, twins):
    alpha, omega = twins()
    daemon = Daemon(namespace, public_path, "-F", RATE, env={"FLAMED_TEST_SMALL_MAPS": 1})
    daemon.process.wait_for(lambda: daemon.status()["uptime_seconds"], "the governor to start")
    with daemon.process.paused():
        namespace.run("sh", "-c", f"{alpha} 0.6 & {omega} 0.3; wait")
    daemon.process.wait_for_output(r"overloaded \(backlog\)")
    stacks = daemon.snapshot()
    assert daemon.status()["samples"]["lost_by_cause"]["ring_full"] > RATE / 2
    assert stacks.of("alpha").total == pytest.approx(0.6 * RATE, rel=0.15)
    assert stacks.of("omega").total == pytest.approx(0.3 * RATE, rel=0.15)


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("max-cpu = 2.5 %", "max-cpu = 2.5%"),
        ("MAX_CPU = Auto", "max-cpu = auto"),
        ("max-memory = 100 MB", f"max-memory = {100 << 20}"),
        ("max-cpu = 0.5", "'0.5' is neither auto nor a share of one CPU"),
        ("max-cpu = 0%", "'0%' is not between 0.01%"),
        ("max-memory = 20M", "less than the 64 MiB that flamed needs"),
    ],
)
def test_settings(flamed, tmp_path, line, outcome):
    (tmp_path / "flamed.conf").write_text(line)
    command = [flamed, "daemon", "--check-config", "-c", tmp_path / "flamed.conf"]
    result = run(*command, status=int(not outcome.startswith("max-")))
    assert outcome in result.stdout + result.stderr
