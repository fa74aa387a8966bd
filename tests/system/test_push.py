"""What `flamed push` sends, as others' decoders read it."""

import random
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from harness.daemon import Daemon, stored
from harness.made_history import PERIOD, SECOND, MadeHistory, counts, row
from harness.processes import wait_until
from harness.pushed import PATHS, otlp_request
from harness.receiver import Push, Receiver

each_protocol = pytest.mark.parametrize("protocol", PATHS)

pytest_plugins = ["harness.push_fixtures"]


@pytest.fixture
def history(made_history):
    return made_history


def varied_rows(count: int, comm: str = "api", **labels: str) -> list[dict]:
    """Stacks that are nearly all distinct. A fifth end in malloc, from many callers."""
    dice = random.Random(count)
    return [
        row(
            ";".join([comm, "main", *(f"step_{n}_{dice.randrange(2 + 9 * n)}" for n in range(8))])
            + (";malloc" if dice.random() < 0.2 else ""),
            **labels,
        )
        for _ in range(count)
    ]


@each_protocol
def test_each_service_arrives_with_its_stacks_labels_and_times(protocol, push, history, receiver):
    start = history.now_ns
    pod = {"pod": "shop-7d9f8b6c4-x2x7q", "namespace": "prod", "container": "web"}
    history.add(
        [row("gunicorn;main;größe<&>", 5, pid="7", thread="a", **pod), row("cron;[lost]", 2)],
        [row("gunicorn;main;größe<&>", 3, pid="8", thread="b", **pod), row("cron", 1)],
        seconds=10,
    )
    push.command += ["--tenant", "team-a"]
    push.once("--label", "region=eu-1", "--label", "rack=r 7")

    assert receiver.counts == history.counts
    assert receiver.totals() == {"shop": 8, "cron": 3}
    shop = next(profile for profile in receiver.accepted if profile.service == "shop")
    assert (shop.time_ns, shop.duration_ns, shop.period_ns) == (start, 20 * SECOND, PERIOD)
    assert shop.rows == 1
    own = {
        "pyroscope": {"__name__": "process_cpu", "service_name": "shop", "host": "h1", **pod},
        "otlp": {
            "service.name": "shop",
            "host.name": "h1",
            "k8s.namespace.name": "prod",
            "k8s.pod.name": pod["pod"],
            "container.name": "web",
        },
    }
    assert shop.labels == own[protocol] | {"region": "eu-1", "rack": "r 7"}
    types = {"pyroscope": "application/proto", "otlp": "application/x-protobuf"}
    for request in receiver.requests:
        assert request.path == PATHS[protocol]
        assert request.headers["Content-Type"] == types[protocol]
        assert request.headers["Content-Encoding"] == {"otlp": "gzip"}.get(protocol)
        assert request.headers["X-Scope-OrgID"] == "team-a"
    assert len({profile.id for profile in receiver.accepted}) == 2
    status = push.status()
    assert (status["sent_samples"], status["sent_profiles"], status["intervals"]) == (11, 2, 1)
    assert status["sent_bytes"] == sum(len(request.body) for request in receiver.requests)


@pytest.mark.parametrize("protocol", ["otlp"])
def test_otlp_frames_keep_their_kind_file_line_and_inlining(push, history, receiver):
    history.add([row("py;Shop.buy (shop.py:12);parse;hash_[i];vfs_read_[k]")])
    push.once()
    tables = otlp_request(receiver.requests[0].body).dictionary
    strings = tables.string_table

    def describe(location):
        attributes = [tables.attribute_table[index] for index in location.attribute_indices]
        lines = [(tables.function_table[at.function_index], at.line) for at in location.lines]
        return (
            {strings[one.key_strindex]: one.value.string_value for one in attributes},
            [(strings[f.name_strindex], strings[f.filename_strindex], line) for f, line in lines],
        )

    assert [
        describe(tables.location_table[at]) for at in tables.stack_table[1].location_indices
    ] == [
        ({"profile.frame.type": "kernel"}, [("vfs_read", "", 0)]),
        ({"profile.frame.type": "native"}, [("hash", "", 0), ("parse", "", 0)]),
        ({"profile.frame.type": "cpython"}, [("Shop.buy", "shop.py", 12)]),
        ({}, [("py", "", 0)]),
    ]


def test_a_service_is_the_rule_else_the_pod_container_unit_or_comm(push, history, receiver):
    named = {
        "billing": row("python3;f", script="bill.py", unit="cron.service"),
        "api": row("a;f", pod="api-5c8d7f9b66-zq4xk", container="c", unit="u.scope"),
        "node-exporter": row("b;f", pod="node-exporter-b7x2m"),
        "backup": row("c;f", pod="backup-29471130-t8wzl"),
        "postgres": row("d;f", pod="postgres-2"),
        "plain-named": row("e;f", pod="plain-named"),
        "redis": row("f;f", container="redis", unit="docker-1f2e.scope"),
        "cron.service": row("python3;f", script="other.py", unit="cron.service"),
        "sshd@.service": row("g;f", unit="sshd@3-10.0.0.1:22-10.0.0.2:5100.service"),
        "session.scope": row("h;f", unit="session-c41.scope"),
        "run.service": row("i;f", unit="run-u77.service"),
        "kworker": row("kworker/u8:1;f"),
        "nginx": row("nginx;f"),
    }
    history.add([one | {"samples": n} for n, one in enumerate(named.values(), 1)])
    push.once("--service", "billing: unit=cron, script=bill*", "--host", "node-9")
    assert receiver.totals() == {name: n for n, name in enumerate(named, 1)}
    assert {profile.host for profile in receiver.accepted} == {"node-9"}


def test_select_and_one_service_for_all(push, history, receiver):
    history.add([row("a;f", 2, unit="x.service"), row("b;f", 3, unit="x.service"), row("c;f")])
    push.once("--unit", "x", "--service", "all")
    assert receiver.totals() == {"all": 5}


def test_churn_cannot_exceed_the_series_of_an_hour_or_keep_a_busy_service_out(tmp_path, receiver):
    history = MadeHistory(tmp_path / "out", minutes_ago=100)
    push = Push("pyroscope", receiver.url, history.directory, "--max-series", 8, "--max-age", "1d")
    for minute in range(3):
        history.add_minute(*(row(f"job-{minute}-{n};main") for n in range(10)), seconds=10)
        push.once()
    assert len(receiver.totals()) == 4 + 1
    history.add_minute(*(row(f"busy-{n};main", 100 + n) for n in range(5)), seconds=10)
    push.once()

    totals = receiver.totals()
    assert len(totals) == 8
    assert [totals[f"busy-{n}"] for n in range(5)] == [0, 0, 102, 103, 104]
    assert totals["other"] == push.status()["other_samples"] == 26 + 100 + 101
    assert receiver.counts == history.counts

    history.now_ns += 3600 * SECOND
    history.add_minute(row("later;main"))
    push.once()
    assert receiver.totals()["later"] == 1


@each_protocol
@pytest.mark.parametrize("limit", ["--max-profile-size=8K", "--max-profile-stacks=150"])
def test_a_split_profile_loses_nothing_and_each_part_has_its_own_time(
    push, history, receiver, limit
):
    history.add(varied_rows(1000))
    push.once(limit)
    parts = receiver.accepted
    assert receiver.counts == history.counts
    assert len(parts) > 3
    assert len({part.time_ns // 10**6 for part in parts}) == len(parts)
    fill = [part.raw_bytes / 8192 if "size" in limit else part.rows / 150 for part in parts]
    assert max(fill) <= 1
    assert sum(fill) / len(fill) > 0.6


@each_protocol
def test_thinning_meets_the_budget_and_keeps_totals_and_shares(push, history, receiver):
    rows = [*varied_rows(4000, unit="a.service"), *varied_rows(900, "worker", unit="a.service")]
    rows += [row("api;main;hot", 700, unit="a.service"), row("api;[lost]", 3, unit="a.service")]
    history.add([*rows, *varied_rows(500, "db")])
    push.once("--budget", "32K")

    assert 0.8 * 32768 < sum(profile.raw_bytes for profile in receiver.accepted) <= 32768
    assert receiver.totals() == {"a.service": 5603, "db": 500}
    sent = receiver.counts
    assert set(sent) <= set(history.counts), "a stack was invented"
    assert (sent["api;main;hot"], sent["api;[lost]"]) == (700, 3)
    assert sum(count for stack, count in sent.items() if stack.startswith("worker;")) == 900
    # No one stack with malloc is worth keeping, yet its share is. This allows six deviations.
    in_malloc = sum(count for stack, count in sent.items() if stack.endswith("malloc"))
    assert 0.08 < in_malloc / 5400 < 0.32
    assert push.status()["thinned_intervals"] == 1


def test_totals_go_even_when_they_alone_exceed_the_budget(push, history, receiver):
    history.add([row(f"service-{n};main;work", 50) for n in range(40)])
    assert "exceed --budget" in push.once("--budget", "4K")
    assert receiver.totals() == {f"service-{n}": 50 for n in range(40)}
    assert push.status()["over_budget_intervals"] == 1


def test_a_stack_too_deep_for_the_server_keeps_its_leaf_end(push, history, receiver):
    frames = [f"f{n}" for n in range(1200)]
    history.add([row(";".join(["deep", *frames])), row(";".join(["fits", *frames[:999]]))])
    push.once()
    assert set(receiver.counts) == {
        ";".join(["deep", "[truncated]", *frames[-998:]]),
        ";".join(["fits", *frames[:999]]),
    }


@each_protocol
def test_a_change_of_rate_starts_a_new_profile(push, history, receiver):
    history.add([row("a;f", 3)])
    history.add([row("a;f", 4)], period=SECOND // 49)
    push.once()
    assert [(one.period_ns, one.stacks.total()) for one in receiver.accepted] == [
        (PERIOD, 3),
        (SECOND // 49, 4),
    ]


def test_hosts_send_at_different_moments_of_the_interval(tmp_path, receiver):
    """Each host says how far into the next ten minutes it will send the last ten."""
    history = MadeHistory(tmp_path / "out")
    history.now_ns = time.time_ns() - 600 * SECOND
    history.add([row("a;f")], seconds=600)
    with ExitStack() as stack:
        pushes = [
            Push("otlp", receiver.url, history.directory, "--tenant", n).start(FLAMED_DEBUG=1)
            for n in range(10)
        ]
        due = [
            float(stack.enter_context(one).wait_for_output(r"due in (\S+) s")[1]) for one in pushes
        ]
    assert max(due) <= 600
    assert max(due) - min(due) > 60


@pytest.mark.root
def test_a_running_daemon_is_followed_by_both_protocols(namespace, public_path, build):
    daemon = Daemon(namespace, public_path, "--interval", "1s", "--exports", "none")
    namespace.start(build("spin.c"), 1000)
    with ExitStack() as stack:
        receivers = {name: stack.enter_context(Receiver().open()) for name in PATHS}
        for name, receiver in receivers.items():
            stack.enter_context(Push(name, receiver.url, daemon.output_dir).start())
        for receiver in receivers.values():
            wait_until(lambda r=receiver: len({p.time_ns for p in r.accepted}) > 1, "intervals")
        total = daemon.stop()
        by_comm: Counter[str] = Counter()
        for frames, count in stored(daemon.output_dir).counts.items():
            by_comm[frames[0]] += count
        for receiver in receivers.values():
            wait_until(lambda r=receiver: r.counts.total() >= total, "the last interval")
            sent = counts(row(text.split(";")[0], n) for text, n in receiver.counts.items())
            assert sent == by_comm
            assert any(text.startswith("spin;_start;") for text in receiver.counts)


@pytest.mark.root
def test_a_daemon_that_uses_lost_slot_numbers_again_is_followed(
    namespace, public_path, build, history, receiver
):
    """Numbers stay ahead of the clock for good once a daemon has started under a later date."""
    history.number = 10**14
    for _ in range(10):
        history.add_minute(row("api;main"))
    push = Push("otlp", receiver.url, history.directory)
    push.once()
    history.lose(9)
    daemon = Daemon(namespace, public_path, "--exports", "none")
    assert daemon.output_dir == history.directory
    namespace.start(build("spin.c"), 1000)
    daemon.wait_for_samples(10)
    daemon.stop()
    push.once()
    assert receiver.counts.total() == 9 + stored(history.directory).total
