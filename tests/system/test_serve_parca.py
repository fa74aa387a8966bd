"""A real Parca scrapes `flamed serve`. FLAMED_PARCA names its executable."""

import json
import os
import socket
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest

from harness.daemon import Daemon
from harness.server import Server

PARCA = os.environ.get("FLAMED_PARCA")
QUERY = 'process_cpu:samples:count:cpu:nanoseconds:delta{job="flamed"}'

CONFIG = """
object_storage:
  bucket: {{type: FILESYSTEM, config: {{directory: data}}}}
scrape_configs:
  - job_name: flamed
    scrape_interval: 2s
    scrape_timeout: 30s
    params: {{comm: [alpha]}}
    authorization: {{credentials_file: token}}
    static_configs: [{{targets: ["127.0.0.1:{port}"]}}]
    profiling_config:
      pprof_config:
        memory: {{enabled: false}}
        block: {{enabled: false}}
        goroutine: {{enabled: false}}
        mutex: {{enabled: false}}
"""

pytestmark = pytest.mark.skipif(not PARCA, reason="needs FLAMED_PARCA, a Parca executable")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def ask(port, route, **parameters):
    """None until Parca is up and has something to say."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}/api/{route}?{urlencode(parameters)}") as reply:
            return json.load(reply)
    except urllib.error.URLError:
        time.sleep(0.5)
        return None


def test_parca_holds_what_the_daemon_sampled(namespace, public_path, tmp_path, build, start):
    daemon = Daemon(namespace, public_path)
    with Server("--socket", daemon.socket) as server:
        (tmp_path / "token").write_text(server.token)
        (tmp_path / "parca.yaml").write_text(CONFIG.format(port=server.port))
        port = free_port()
        silent = ["--debuginfod-upstream-servers=", "--profile-share-server=127.0.0.1:1"]
        parca = start(PARCA, f"--http-address=127.0.0.1:{port}", *silent, cwd=tmp_path)

        def wait_for_scrapes(count):
            def last_scrape():
                targets = (ask(port, "targets") or {}).get("targets", {}).get("flamed", {})
                healthy = [t for t in targets.get("targets", []) if t["health"] == "HEALTH_GOOD"]
                return healthy and healthy[0]["lastScrape"]

            seen = set()
            while len(seen) < count:
                seen.add(parca.wait_for(last_scrape, "a scrape"))
                time.sleep(0.2)

        began = datetime.now(UTC)
        wait_for_scrapes(2)
        namespace.run(build("spin.c", "-DINNER=in_alpha", name="alpha"), "3")
        wait_for_scrapes(4)

        window = {"start": began.isoformat(), "end": datetime.now(UTC).isoformat()}
        merge = {f"merge.{key}": value for key, value in {"query": QUERY, **window}.items()}
        report = ask(
            port, "profiles/query", mode="MODE_MERGE", report_type="REPORT_TYPE_TOP", **merge
        )
        assert report, parca
        local = daemon.snapshot("--comm", "alpha", "--since", "10m")

    rows = {row["meta"]["function"]["name"]: row for row in report["top"]["list"]}
    assert rows.keys() <= {
        frame.removesuffix("_[k]").removesuffix("_[i]") for frame in local.frames
    }
    # What ran between two scrapes is in neither.
    for function in "main", "outer", "in_alpha":
        ours = local.where(lambda stack, function=function: function in stack).total
        theirs = round(int(rows[function]["cumulative"]) * 99 / 1e9)
        print(f"{function}: {ours} samples here, {theirs} in Parca")
        assert 0.9 * ours <= theirs <= ours
