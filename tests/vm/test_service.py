"""The package and its service, as an operator meets them."""

import json
import re
from pathlib import Path

import pytest

from harness.compiler import compile_workload
from harness.needs import need_tools
from harness.processes import run
from harness.spans import INCLUDE
from harness.stacks import Stacks
from vm.guest import Guest

WORK_STACK = "api;_start;...;main;*send;...;do_syscall_64_[k];...;udp_sendmsg_[k];..."
NETWORK_UNITS = ["flamed-push", "flamed-serve"]


def show(guest: Guest, name: str, unit: str = "flamed") -> str:
    return guest.output(f"systemctl show --value --property={name} {unit}")


def served(guest: Guest, path: str) -> str:
    return guest.output(f"""
        exec 3</etc/flamed/serve.token
        bash -c 'exec 4<>/dev/tcp/127.0.0.1/7460
            printf "GET {path} HTTP/1.0\\r\\nHost: localhost:7460\\r\\n" >&4
            printf "Authorization: Bearer %s\\r\\n\\r\\n" "$(cat <&3)" >&4
            tr -cd "[:print:]\\n" <&4'
    """)


def snapshot(guest: Guest, unit: str, user: str = "root") -> Stacks:
    command = f"runuser -u {user} -- flamed snapshot --since 30m --unit {unit} --format folded -o -"
    return Stacks.parse(guest.output(command))


def work_in(guest: Guest, unit: str) -> int:
    """Runs, as another user, a program that only she may read. Returns the unit's samples."""
    for _ in range(5):  # A guest on a busy host loses most of its ticks.
        guest.run(
            f"systemd-run --wait --unit={unit} --uid=alice --property=PrivateTmp=yes ~alice/api 1"
        )
        stacks = snapshot(guest, unit)
        if stacks.through("udp_sendmsg_[k]").total >= 10:
            break
    assert stacks.comms & {"api"}, stacks
    stacks.through("udp_sendmsg_[k]").expect(WORK_STACK, share=0.8, samples=10)
    return stacks.total


def frequency(guest: Guest) -> int:
    return json.loads(guest.output("flamed status --json"))["frequency"]


@pytest.fixture(scope="module")
def installed(guest: Guest, package: Path) -> Guest:
    guest.put(package, "/opt/flamed.deb")
    guest.run("""
        useradd --create-home alice
        chmod 700 ~alice
        install -o alice -m 700 /opt/udp_flood ~alice/api
        # Under emulation the daemon would be over its budget, and profiling dpkg takes minutes.
        mkdir -p /etc/flamed/conf.d
        printf '%s\\n' 'max-cpu = 1000%' 'comm = api' 'comm = timed' >/etc/flamed/conf.d/slow.conf
        dpkg --install /opt/flamed.deb
    """)
    assert show(guest, "ActiveState") == "active", guest.output("journalctl --unit=flamed")
    return guest


def test_lintian_has_no_complaint(package):
    need_tools("lintian")
    run("lintian", "--allow-root", "--fail-on=error,warning", package)


def test_installing_starts_a_confined_service(installed):
    assert show(installed, "UnitFileState") == "enabled"
    assert show(installed, "Type") == "notify"
    assert show(installed, "MemoryMax") != "infinity"
    assert show(installed, "CPUQuotaPerSecUSec") == "infinity"
    assert installed.output(f"ps -o user= -p {show(installed, 'MainPID')}") == "flamed"
    installed.run("systemd-analyze security --threshold=25 flamed")


def test_a_snapshot_shows_another_users_unit(installed):
    work_in(installed, "api.service")
    warnings = installed.output("journalctl --quiet --unit=flamed --priority=warning").splitlines()
    # Emulation can make it fall behind.
    assert not [line for line in warnings if not re.search("overloaded|stalled or very slow", line)]


def test_a_snapshot_has_cpu_time_and_memory(installed):
    work_in(installed, "metered.service")
    report = "flamed snapshot --format pprof -o - | flamed report - --resources --json --limit 0"
    processes = json.loads(installed.output(report))["processes"]
    row = max((row for row in processes if row["comm"] == "api"), key=lambda r: r["cpu_seconds"])
    assert row["cpu_seconds"] > 0.5
    assert 100_000 < row["rss_peak_bytes"] < 50_000_000


@pytest.mark.only_on("6.12")
def test_only_root_and_the_group_may_ask(installed):
    work_in(installed, "asked.service")
    installed.run("useradd --groups flamed operator1")
    assert snapshot(installed, "asked.service", user="operator1").total
    refused = installed.run("runuser -u alice -- flamed snapshot --format folded -o -", status=1)
    assert "group" in refused.stderr
    assert not refused.stdout
    installed.run("! runuser -u alice -- ls /var/lib/flamed")


def test_reloading_applies_good_settings_and_refuses_bad_ones(installed):
    pid = show(installed, "MainPID")
    installed.run("echo 'frequency = 49' >/etc/flamed/conf.d/rate.conf; systemctl reload flamed")
    installed.wait_until("flamed status --json | grep -E '\"frequency\": *49'")

    installed.run("echo 'frequency = often' >/etc/flamed/conf.d/rate.conf")
    installed.run("systemctl reload flamed", status=1)
    installed.wait_until("journalctl --unit=flamed | grep rate.conf:1")
    assert frequency(installed) == 49

    installed.run("rm /etc/flamed/conf.d/rate.conf; systemctl reload flamed")
    installed.wait_until("flamed status --json | grep -E '\"frequency\": *99'")
    assert show(installed, "MainPID") == pid


@pytest.mark.only_on("6.12")
def test_the_service_times_the_signposts_of_another_users_unit(installed, tmp_path):
    assert installed.output("grep -c FLAMED_BEGIN /usr/include/flamed/signpost.h") != "0"
    installed.put(compile_workload(tmp_path, "signposts.c", INCLUDE), "/opt/signposts")
    installed.run("""
        install -o alice -m 700 /opt/signposts ~alice/timed
        echo 'signposts = timed' >/etc/flamed/conf.d/spans.conf
        systemctl reload flamed
        systemd-run --unit=timed --uid=alice sh -c 'sleep 600 | ~alice/timed serve'
    """)
    installed.wait_until("flamed status --json | grep -E '\"probes.attached\": *[1-9]'")
    installed.run("""
        systemctl stop timed
        systemd-run --wait --unit=timed --uid=alice ~alice/timed flood 12
    """)
    report = "flamed snapshot --format pprof -o - | flamed report - --spans --json"
    spans = json.loads(installed.output(report))["spans"]
    installed.run("rm /etc/flamed/conf.d/spans.conf; systemctl reload flamed")
    assert [(span["name"], span["count"]) for span in spans] == [("tick", 12)]
    installed.wait_until("! pgrep flamed-prober")


def test_the_daemon_feeds_its_watchdog(installed):
    assert show(installed, "WatchdogUSec") == "1min"
    last = "systemctl show --value --property=WatchdogTimestampMonotonic flamed"
    first = "systemctl show --value --property=ActiveEnterTimestampMonotonic flamed"
    installed.wait_until(f"test $({last}) -gt $(($({first}) + 1000000))")
    assert show(installed, "NRestarts") == "0"


def test_restarting_keeps_the_open_interval(installed):
    pid, samples = show(installed, "MainPID"), work_in(installed, "before-restart.service")
    installed.run("systemctl restart flamed")
    assert show(installed, "MainPID") not in (pid, "0")
    assert snapshot(installed, "before-restart.service").total == samples


@pytest.mark.only_on("6.1")
def test_push_and_serve_are_off_until_configured_and_then_confined(installed):
    for unit in NETWORK_UNITS:
        assert show(installed, "UnitFileState", unit) == "disabled"
        assert show(installed, "ActiveState", unit) == "inactive"
        installed.run(f"systemctl start {unit}", status=1)
    installed.wait_until("journalctl --unit=flamed-push | grep 'no destination'")

    installed.put(Path(__file__).with_name("receiver.py"), "/opt/receiver.py")
    installed.run("""
        systemd-run --unit=receiver python3 /opt/receiver.py
        echo for-push | install -o flamed-push -m 400 /dev/stdin /etc/flamed/push.token
        head -c 24 /dev/urandom | base64 |
            install -o flamed-serve -m 400 /dev/stdin /etc/flamed/serve.token
        sed -i -e 's|^#pyroscope.*|pyroscope = http://127.0.0.1:4040|' -e 's/^#token/token/' \\
            /etc/flamed/push.conf
        ~alice/api 0.5
        systemctl restart flamed
    """)
    installed.wait_until("bash -c ': </dev/tcp/127.0.0.1/4040'")
    installed.run("""
        flamed push --once --max-age 2m
        systemctl enable flamed-push flamed-serve
        systemctl restart flamed-push flamed-serve
        systemd-analyze security --threshold=20 flamed-push flamed-serve
        rm /tmp/authorization
        ~alice/api 0.5
        systemctl restart flamed
    """)
    installed.wait_until("grep -x 'Bearer for-push' /tmp/authorization")
    assert json.loads(installed.output("flamed push --status --json"))["running"]
    assert re.search(r"^flamed_push_running\S+ 1$", served(installed, "/metrics"), re.MULTILINE)
    assert " 200 " in served(installed, "/debug/pprof/profile?seconds=1").splitlines()[0]


@pytest.mark.only_on("6.12")
def test_upgrading_keeps_history_and_settings(installed, package, tmp_path):
    run("dpkg-deb", "--raw-extract", package, tmp_path / "newer")
    run("sed", "-i", "/^Version:/s/$/+next/", tmp_path / "newer/DEBIAN/control")
    run("dpkg-deb", "--root-owner-group", "-Znone", "--build", tmp_path / "newer")
    installed.put(tmp_path / "newer.deb", "/opt/newer.deb")

    pid, samples = show(installed, "MainPID"), work_in(installed, "before-upgrade.service")
    states = [show(installed, "ActiveState", unit) for unit in NETWORK_UNITS]
    installed.run("echo 'frequency = 97' >>/etc/flamed/flamed.conf; dpkg --install /opt/newer.deb")
    assert installed.output("dpkg-query --show flamed").endswith("+next")
    assert show(installed, "MainPID") not in (pid, "0")
    assert snapshot(installed, "before-upgrade.service").total == samples
    assert frequency(installed) == 97
    assert [show(installed, "ActiveState", unit) for unit in NETWORK_UNITS] == states


@pytest.mark.only_on("6.1")
def test_removing_keeps_the_history_and_purging_leaves_nothing(installed):
    installed.run("dpkg --remove flamed")
    assert show(installed, "ActiveState") == "inactive"
    installed.run("pgrep --uid flamed,flamed-push,flamed-serve", status=1)
    assert installed.output("ls /var/lib/flamed/history")

    # These are the operator's own files, which dpkg leaves.
    installed.run("rm -f /etc/flamed/*.token /etc/flamed/conf.d/*; dpkg --purge flamed")
    assert not installed.output(
        "find /etc /usr/bin /usr/lib/sys* /usr/share /var/lib -name '*flamed*'"
    )
    installed.run("test ! -e /run/flamed")
