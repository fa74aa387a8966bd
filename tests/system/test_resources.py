"""The CPU time and memory of processes, and the utilisation of CPUs and devices."""

import json
import os
import re
import sys
import time
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.paths import FLAMED, WORKLOADS
from harness.processes import run

MIB = 2**20
RECORD = [FLAMED, "record", "-F", 49, "--no-inline", "-o", "run.pb.gz"]
HOST_PID_NAMESPACE = "pid:[4026531836]"


def resources(*arguments):
    report = run(FLAMED, "report", *arguments, "--resources", "--json", "--limit", 0)
    return json.loads(report.stdout)


def named(found, comm):
    return [process for process in found["processes"] if process["comm"] == comm]


def check_against_own_account(found, line):
    """A process that is read between its fork and its exec has a row under each name."""
    pid, cpu_seconds, peak_bytes = map(float, line.split())
    rows = [process for process in found["processes"] if process["pid"] == pid]
    assert max(row["rss_peak_bytes"] for row in rows) == pytest.approx(peak_bytes, rel=0.03)
    assert sum(row["cpu_seconds"] for row in rows) == pytest.approx(cpu_seconds, rel=0.03, abs=0.01)
    return next(row for row in rows if row["comm"] == "hoard")


def test_peaks_and_cpu_time_agree_with_the_kernel(namespace, build):
    hoard = build("hoard.c")
    script = f"{hoard} 40 0 0 0 0; {hoard} 20 0 0 4 50; {hoard} 60 700 700 0 0"
    lines = namespace.run(*RECORD, "--", "sh", "-c", script).stdout.splitlines()
    found = resources(namespace.cwd / "run.pb.gz")

    _, threaded, resting = (check_against_own_account(found, line) for line in lines)
    assert threaded["cpu_seconds"] > 0.2
    assert 15 * MIB < resting["rss_mean_bytes"] < 45 * MIB
    assert {process["comm"] for process in found["processes"]} == {"sh", "hoard"}

    assert len(found["cpus"]) == os.cpu_count()
    assert all(0 <= cpu["utilization"] <= 1 for cpu in found["cpus"])
    assert sum(cpu["busy_seconds"] for cpu in found["cpus"]) > 0.9 * threaded["cpu_seconds"]


def test_commands_shorter_than_a_tick_add_up(namespace):
    script = "for i in {1..100}; do /bin/true; done; sleep 0.3; times"
    own = namespace.run(*RECORD, "--", "bash", "-c", script, env={"LC_ALL": "C"}).stdout
    found = resources(namespace.cwd / "run.pb.gz")

    assert len({process["pid"] for process in named(found, "true")}) == 100
    assert all(process["rss_peak_bytes"] for process in named(found, "true"))
    assert sum(process["cpu_seconds"] for process in found["processes"]) == pytest.approx(
        sum(map(float, re.findall(r"0m([\d.]+)s", own))), rel=0.1, abs=0.01
    )


def test_what_came_before_the_recording_is_left_out(namespace):
    script = "b'x' * (100 << 20); sum(range(3000000)); print('done', flush=True); input()"
    earlier = namespace.start(sys.executable, "-c", script, stdin=-1)
    earlier.wait_for_output("done")
    namespace.run(*RECORD, "-d", "300ms", "-p", earlier.inner_pid)

    (process,) = resources(namespace.cwd / "run.pb.gz")["processes"]
    status = Path(f"/proc/{earlier.pid}/status").read_text()
    resident = int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024
    assert process["cpu_seconds"] < 0.01
    assert process["rss_peak_bytes"] == process["rss_mean_bytes"]
    assert process["rss_peak_bytes"] == pytest.approx(resident, abs=2 * MIB)


def test_the_history_keeps_idle_ended_and_brief_processes(namespace, public_path, build):
    script = public_path / "idler.py"
    script.write_text("kept = b'x' * (30 << 20); print('ready', flush=True); input()")
    idler = namespace.start(sys.executable, script, stdin=-1)
    idler.wait_for_output("ready")
    daemon = Daemon(namespace, public_path, "--interval", "1s", "--exports", "pprof")
    line = namespace.run(build("hoard.c"), 50, 1200, 0, 2, 100).stdout
    namespace.run("bash", "-c", "for i in {1..50}; do /bin/true; done")
    daemon.ask("snapshot", "-o", "all.pb.gz")
    daemon.ask("snapshot", "--where", "script=*idler.py", "-o", "idler.pb.gz")
    daemon.stop()

    for source in ([namespace.cwd / "all.pb.gz"], [daemon.directory], daemon.exports(".pb.gz")):
        found = resources(*source)
        check_against_own_account(found, line)
        together = next(row for row in named(found, "true") if row["pid"] is None)
        assert together["cpu_seconds"] > 0.005
        assert len(named(found, "true")) < 10

    found = resources(namespace.cwd / "idler.pb.gz")
    (process,) = found["processes"]
    assert process["pid"] == idler.inner_pid
    assert 30 * MIB < process["rss_mean_bytes"] < 50 * MIB
    assert len(found["cpus"]) == os.cpu_count()


def test_adjoining_ranges_share_out_a_process(namespace, public_path, build):
    daemon = Daemon(namespace, public_path, "--resolution", "1s", "--interval", "24h")
    line = namespace.run(build("hoard.c"), 50, 2500, 0, 1, 200).stdout
    edges = [f"@{time.time() + offset}" for offset in (-600, -1.5, 1)]
    parts = ["early.pb.gz", "late.pb.gz"]
    for since, until, part in zip(edges, edges[1:], parts, strict=False):
        daemon.ask("snapshot", "--since", since, "--until", until, "-o", part)
        assert named(resources(namespace.cwd / part), "hoard")
    check_against_own_account(resources(*(namespace.cwd / part for part in parts)), line)


@pytest.fixture
def nvml(build):
    library = build("fake_nvml.c", "-shared", "-fPIC", name="libnvidia-ml.so.1")
    return {"LD_LIBRARY_PATH": library.parent}


@pytest.mark.root
def test_gpus_are_read_through_nvml(nvml, tmp_path):
    if os.readlink("/proc/self/ns/pid") != HOST_PID_NAMESPACE:
        pytest.skip("needs the host's PID namespace")
    run(*RECORD, "--", "sh", "-c", "echo $$ >gpu.pid; exec sleep 1", cwd=tmp_path, env=nvml)
    found = resources(tmp_path / "run.pb.gz")

    first, partitioned = (gpu for gpu in found["devices"] if gpu["name"].startswith("Fake"))
    assert (first["device"], first["name"]) == ("0000:3b:00.0", "Fake GPU 0")
    assert first["utilization"] == pytest.approx(0.6, abs=0.001)
    assert first["memory_peak_bytes"] == first["memory_mean_bytes"] == 6 << 30
    assert partitioned.get("utilization") is None
    assert partitioned["memory_peak_bytes"] == 8 << 30
    assert {(user["pid"], user["memory_peak_bytes"]) for user in found["device_processes"]} == {
        (int((tmp_path / "gpu.pid").read_text()), 5 << 30)
    }


@pytest.mark.parametrize(
    ("way", "message"), [("broken", "left out: version mismatch"), ("stuck", "slow to answer")]
)
def test_a_bad_gpu_driver_costs_only_its_own_readings(namespace, nvml, way, message):
    recorded = namespace.run(*RECORD, "--", "sleep", 0.2, env=nvml | {"FAKE_NVML": way})
    assert message in recorded.stderr
    found = resources(namespace.cwd / "run.pb.gz")
    assert named(found, "sleep")
    assert not [gpu for gpu in found["devices"] if gpu["name"].startswith("Fake")]


def test_an_npu_is_read_through_fdinfo(namespace):
    devices = (
        "mount -t tmpfs none /dev; mknod /dev/null c 1 3; mkdir /dev/accel; >/dev/accel/accel0"
    )
    namespace.run("sh", "-ec", devices)
    namespace.run(*RECORD, "--", sys.executable, WORKLOADS / "fake_drm_client.py", 1.5)
    rows = resources(namespace.cwd / "run.pb.gz")["device_processes"]

    assert {(row["device"], row["name"]) for row in rows} == {("0000:c5:00.1", "fake_npu")}
    assert {row.get("memory_peak_bytes") for row in rows} - {None} == {64 * MIB}
    (engine,) = (row for row in rows if row["engine"] == "npu")
    assert engine["utilization"] == pytest.approx(0.4, abs=0.15)
