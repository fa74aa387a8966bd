"""Three daemons and a real Pyroscope, whose executable $FLAMED_PYROSCOPE names."""

import json
import os
import socket
import time
import urllib.request
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from harness.daemon import Daemon
from harness.made_history import PERIOD, MadeHistory, row
from harness.namespace import Namespace
from harness.paths import FLAMED
from harness.processes import Process, run, wait_until
from harness.pushed import PATHS
from harness.receiver import Push

PYROSCOPE = os.environ.get("FLAMED_PYROSCOPE")
OUTAGE_SECONDS = float(os.environ.get("FLAMED_OUTAGE_SECONDS", "20"))
HOST_LABELS = {"pyroscope": "host", "otlp": '"host.name"'}

pytestmark = [
    pytest.mark.root,
    pytest.mark.skipif(not PYROSCOPE, reason="needs a Pyroscope executable in $FLAMED_PYROSCOPE"),
    pytest.mark.timeout(OUTAGE_SECONDS + 1200),
]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


class Pyroscope:
    """On loopback alone, and reporting to nobody. Each protocol has a tenant of its name."""

    def __init__(self, home: Path):
        self.home = home
        http, grpc, gossip, raft = free_ports(4)
        self.url = f"http://127.0.0.1:{http}"
        self.since_ms = int(time.time() * 1000) - 3_600_000
        rings = ["distributor", "overrides-exporter", "compactor", "query-scheduler"]
        addresses = [f"{name}.ring.instance-addr" for name in rings]
        addresses += ["store-gateway.sharding-ring.instance-addr", "query-frontend.instance-addr"]
        addresses += ["segment-writer.lifecycler.addr", "ingester.lifecycler.addr"]
        addresses += ["server.http-listen-address", "server.grpc-listen-address"]
        addresses += ["memberlist.bind-addr", "memberlist.advertise-addr"]
        settings = dict.fromkeys(addresses, "127.0.0.1") | {
            "usage-stats.enabled": "false",
            "self-profiling.disable-push": "true",
            "tracing.enabled": "false",
            "symbolizer.enabled": "false",
            # By default, a new tenant's queries find nothing until its first compaction.
            "architecture.storage": "v2",
            "auth.multitenancy-enabled": "true",
            "server.http-listen-port": http,
            "server.grpc-listen-port": grpc,
            "memberlist.bind-port": gossip,
            "memberlist.advertise-port": gossip,
            "metastore.address": f"127.0.0.1:{grpc}",
            "query-backend.address": f"127.0.0.1:{grpc}",
            "metastore.raft.bind-address": f"127.0.0.1:{raft}",
            "metastore.raft.advertise-address": f"127.0.0.1:{raft}",
            "metastore.raft.server-id": f"127.0.0.1:{raft}",
            "compaction-worker.temp-dir": home,
        }
        self.flags = [f"-{name}={value}" for name, value in settings.items()]

    def start(self, *flags: str) -> Process:
        assert PYROSCOPE
        return Process(PYROSCOPE, *self.flags, *flags, cwd=self.home)

    def ask(self, tenant: str, method: str, **fields: Any) -> Any:
        span = {"start": self.since_ms, "end": int(time.time() * 1000) + 60_000}
        request = urllib.request.Request(
            f"{self.url}/querier.v1.QuerierService/{method}",
            json.dumps(fields | span).encode(),
            {"Content-Type": "application/json", "X-Scope-OrgID": tenant},
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=100) as answer:
            return json.load(answer)

    def totals(self, protocol: str, host: str, services: Iterable[str]) -> Counter[str]:
        """Nanoseconds by service. Only a query that names one sees what is not yet compacted."""
        of_host = f'{HOST_LABELS[protocol]}="{host}"'
        found: Counter[str] = Counter()
        for service in services:
            graph = self.ask(
                protocol,
                "SelectMergeStacktraces",
                profileTypeID="process_cpu:cpu:nanoseconds:cpu:nanoseconds",
                labelSelector=f'{{{of_host},service_name="{service}"}}',
            )["flamegraph"]
            found[service] = int(graph.get("total", 0))
            assert service != "alpha" or not found[service] or "in_alpha" in graph["names"]
        return +found


def local_totals(daemon: Daemon) -> Counter[str]:
    report = run(FLAMED, "report", daemon.output_dir, "--format", "folded", "-o", "-").stdout
    found: Counter[str] = Counter()
    for line in report.splitlines():
        stack, _, count = line.rpartition(" ")
        comm = stack.split(";")[0]
        found[comm if comm in ("alpha", "omega") else "rest"] += int(count) * PERIOD
    return found


def test_queries_give_the_local_totals_after_an_outage(public_path, twins):
    server = Pyroscope(public_path)
    rules = ["--service=alpha:comm=alpha", "--service=omega:comm=omega", "--service=rest"]
    with ExitStack() as stack:
        running = stack.enter_context(server.start())
        daemons, pushes = {}, {}
        for host in ("host-1", "host-2", "host-3"):
            home = public_path / host
            home.mkdir()
            namespace = stack.enter_context(Namespace(home))
            daemons[host] = daemon = Daemon(namespace, home, "--interval=10s", "--exports=none")
            for program in twins():
                namespace.start("sh", "-c", f"while sleep 1.5; do {program} 0.05; done")
            for protocol in PATHS:
                # Small parts, so that the server must keep the parts of a split profile apart.
                options = [f"--host={host}", f"--tenant={protocol}", "--max-profile-stacks=5"]
                push = Push(protocol, server.url, daemon.output_dir, *options, *rules)
                pushes[protocol, host] = push
                stack.enter_context(push.start()).wait_for_output("sending")

        def all_have(what: str, condition) -> None:
            for (_, host), push in pushes.items():
                wait_until(
                    lambda p=push, h=host: time.sleep(1) or condition(p.status(), h), what, 400
                )

        all_have("three intervals", lambda status, _: status["intervals"] >= 3)
        running.stop()
        time.sleep(OUTAGE_SECONDS)
        all_have("a problem", lambda status, _: status["problem"])
        stack.enter_context(server.start())
        restarted_ns = time.time_ns()
        all_have("catching up", lambda status, _: status["cursor"]["end_ns"] > restarted_ns)
        print(f"\nall caught up {(time.time_ns() - restarted_ns) / 1e9:.0f} s after the restart")

        taken = {host: daemon.stop() for host, daemon in daemons.items()}
        lost = ["refused_samples", "too_old_samples"]
        all_have(
            "the last interval",
            lambda status, host: sum(status[n] for n in ["sent_samples", *lost]) >= taken[host],
        )
        for (protocol, host), push in pushes.items():
            status, local = push.status(), local_totals(daemons[host])
            print(protocol, host, dict(local), status["counters"])
            assert [status[name] for name in lost] == [0, 0]
            assert min(local["alpha"], local["omega"]) > 0
            assert server.totals(protocol, host, local) == local


def test_a_rate_limit_and_the_largest_profiles_lose_and_double_nothing(tmp_path):
    history = MadeHistory(tmp_path / "out")
    for _ in range(2):
        wide = [row(f"wide;main;f{n // 200};g{n % 200}") for n in range(40_000)]
        deep = row(";".join(["deep", *(f"größe_{n}" for n in range(1500))]), 3)
        history.add_minute(*wide, deep, *(row(f"small-{n};main", 7) for n in range(12)))
    expected = {"wide": 80_000, "deep": 6} | {f"small-{n}": 14 for n in range(12)}

    server = Pyroscope(tmp_path)
    limits = [
        "-distributor.ingestion-rate-limit-mb=0.1",
        "-distributor.ingestion-burst-size-mb=0.4",
    ]
    with ExitStack() as stack:
        running = stack.enter_context(server.start(*limits))
        pushes = {
            protocol: Push(protocol, server.url, history.directory, "--tenant", protocol)
            for protocol in PATHS
        }
        for push in pushes.values():
            stack.enter_context(push.start("--label", "deployment.environment=test"))
        for protocol, push in pushes.items():
            wait_until(lambda p=push: time.sleep(2) or p.status()["intervals"] == 2, "both", 600)
            print(protocol, push.status()["counters"])
            found = server.totals(protocol, "h1", expected)
            assert found == {name: count * PERIOD for name, count in expected.items()}
        assert "push rate limit" in running.stderr
