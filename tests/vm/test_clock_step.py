"""Stepping the clock under a running daemon, which only a guest allows."""

import pytest

from harness.stacks import Stacks

FLAMED = "FLAMED_SOCKET=/run/stepped.sock /opt/flamed"
YEAR = 365 * 86400


def step_clock(guest, seconds):
    guest.run(f"date -s @$(($(date +%s) + {seconds}))")


@pytest.mark.only_on("6.1")
def test_a_step_of_the_clock_is_reported_and_expires_nothing(guest):
    def samples(*options):
        snapshot = f"{FLAMED} snapshot --format folded -o - {' '.join(options)}"
        return Stacks.parse(guest.output(snapshot)).of("spin").total

    guest.run(
        "systemd-run --unit stepped --service-type notify -p StandardError=file:/run/stepped.log "
        "/opt/flamed daemon --socket /run/stepped.sock --output-dir /run/stepped --interval 1s "
        "--comm spin --exports none --max-cpu 1000%"
    )
    guest.run("/opt/spin 0.5")
    before = samples()
    assert before > 0

    step_clock(guest, YEAR)
    try:
        guest.wait_until("grep 'the clock jumped forward by 365 days' /run/stepped.log")
        assert samples("-d 2s") == samples() == 0
        assert samples("--since 366d --until 364d") == before
    finally:
        step_clock(guest, -YEAR)
    guest.wait_until("grep 'the clock jumped back' /run/stepped.log")
    assert samples("--since 1h") == before
    guest.run("systemctl stop stepped")
