"""The loads under which profilers are compared. Each runs until it is killed."""

import os
import re
import shlex
import socket
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.compiler import compile_workload
from harness.paths import ROOT, WORKLOADS
from harness.processes import Process, run

CROWD_BINARIES = 300
CROWD_PROCESSES = 2000
CROWD_EXECS_A_SECOND = 200


@dataclass(frozen=True)
class Script:
    """For `sh`. It prints "ready" once it is at work."""

    text: str
    # How many requests, compilations or the like it has finished.
    work: Callable[[Process], float] | None = None


@dataclass(frozen=True)
class Load:
    # Takes a directory that lasts for all runs.
    prepare: Callable[[Path], Script]
    needs: tuple[str, ...]
    # Targets: per cent of the load's CPU, megabytes, and per cent of stacks.
    cpu: float
    memory: float
    whole: float | None = None
    # Whether it is measured from its first moment, when no profiler has seen its programs.
    cold: bool = False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def count_done(process: Process) -> float:
    return process.stdout.count("done\n")


def idle(_: Path) -> Script:
    return Script("echo ready; exec sleep infinity")


def steady(directory: Path) -> Script:
    return Script(f"echo ready; exec {compile_workload(directory, 'steady.c')} 1e9")


def redis(_: Path) -> Script:
    port = free_port()

    def commands(_: Process) -> float:
        statistics = run("redis-cli", "-p", port, "info", "stats").stdout
        return int(re.findall(r"total_commands_processed:(\d+)", statistics)[0])

    return Script(
        f"""redis-server --bind 127.0.0.1 --port {port} --save '' >/dev/null &
        until redis-cli -p {port} ping >/dev/null 2>&1; do sleep 0.1; done
        echo ready
        exec redis-benchmark -p {port} -l -n 50000 -r 100000 -t set,get,incr,hset,zadd >/dev/null
        """,
        commands,
    )


def python(_: Path) -> Script:
    address = f"127.0.0.1:{free_port()}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def requests(_: Process) -> float:
        with opener.open(f"http://{address}/count") as answer:
            return int(answer.read())

    server = f"gunicorn --preload --workers {os.cpu_count()} --pythonpath {WORKLOADS}/python"
    return Script(
        f"""PYTHONDONTWRITEBYTECODE=1 {server} --bind {address} shop 2>log &
        until grep -qs 'Booting worker' log; do sleep 0.1; done
        echo ready
        exec wrk -t 1 -c 8 -d 24h -H 'Accept-Encoding: gzip' http://{address}/
        """,
        requests,
    )


def build(_: Path) -> Script:
    sources = shlex.join(map(str, sorted(ROOT.glob("daemon/[bfv]*/*.c"))))
    flags = f"-O2 -g -D_GNU_SOURCE -I{ROOT}/daemon -I{ROOT}/include -Wa,-I{ROOT}"
    return Script(
        f"""echo ready
        for cc in gcc clang; do
            while :; do
                for source in {sources}; do
                    $cc {flags} -DFLAMED_VERSION='""' -c $source -o $cc.o || exit
                    echo done
                done
            done &
        done
        wait
        """,
        count_done,
    )


def crowd(directory: Path) -> Script:
    """The binaries differ in their last bytes, so that no profiler can take two for one."""
    original = compile_workload(directory, "crowd.c", "-D_GNU_SOURCE", "-lm", "-Wl,--build-id=none")
    for number in range(CROWD_BINARIES):
        copy = directory / f"member-{number}"
        copy.write_bytes(original.read_bytes() + b"%d" % number)
        copy.chmod(0o755)
    arguments = f"{CROWD_PROCESSES} {CROWD_EXECS_A_SECOND} {directory}/member-*"
    return Script(f"exec {original} {arguments}", count_done)


LOADS = {
    "idle": Load(idle, (), cpu=0.02, memory=25),
    "steady": Load(steady, (), cpu=0.3, memory=50, whole=99.5),
    "redis": Load(redis, ("redis-server", "redis-benchmark"), cpu=0.3, memory=40, whole=99.5),
    "python": Load(python, ("gunicorn", "wrk"), cpu=0.5, memory=40, whole=99.5),
    "build": Load(build, ("gcc", "clang"), cpu=1, memory=60, whole=99, cold=True),
    "crowd": Load(crowd, (), cpu=1, memory=80, whole=99),
}
