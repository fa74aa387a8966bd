"""Spans where probes are perf events (6.1) and where they are links (6.12)."""

import json

import pytest

from harness.compiler import compile_workload
from harness.spans import INCLUDE
from vm.guest import Guest


@pytest.fixture(scope="module")
def program(guest: Guest, tmp_path_factory) -> str:
    built = compile_workload(tmp_path_factory.mktemp("spans"), "probe_cost.c", INCLUDE)
    guest.put(built, "/opt/probe_cost")
    return "/opt/probe_cost"


def test_signposts_and_functions_are_counted_exactly(guest, program):
    record = "/opt/flamed record -F 99 --no-inline --span-of tiny"
    guest.run(f"""
        {record} --span-of libc:strtol -o /tmp/all.pb.gz -- {program} call 3
        unshare --pid --fork --mount-proc {record} -o /tmp/own.pb.gz -- \\
            sh -c '{program} call 7; {program} message 5'
    """)
    report = guest.output("/opt/flamed report --spans --json /tmp/all.pb.gz /tmp/own.pb.gz")
    counts = {span["name"]: span["count"] for span in json.loads(report)["spans"]}
    assert counts == {"tiny": 10, "strtol": 1, "span": 5}
