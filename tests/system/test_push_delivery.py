"""What `flamed push` does when the server, the history or push itself fails."""

import itertools
import json
import shutil
import signal
from contextlib import ExitStack

import pytest
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

from harness.made_history import SECOND, MadeHistory, row
from harness.paths import ROOT
from harness.pushed import PATHS
from harness.receiver import CUT, HANG, Answer, Push, Receiver

# How Pyroscope's OTLP receiver says that it is starting, stopping or over its rate.
PYROSCOPE_BUSY = Answer(500, b"failed to make a GRPC request: service is unavailable\n")
WEB_PAGE = Answer(200, b"<html>Sign in</html>", {"Content-Type": "text/html"})

pytest_plugins = ["harness.push_fixtures"]


@pytest.fixture(autouse=True)
def history(made_history):
    """Two intervals, with a profile of 3 samples and then one of 5."""
    made_history.add_minute(row("api;main;first", 3))
    made_history.add_minute(row("api;main;second", 5))
    return made_history


def outcome(push: Push) -> tuple[int, ...]:
    status = push.status()
    names = ["sent_samples", "refused_samples", "too_old_samples", "unknown_outcomes"]
    return tuple(status[name] for name in names)


@pytest.mark.parametrize(
    ("protocol", "answer", "unknown", "message"),
    [
        ("pyroscope", 401, 0, "answered 401. Check the credentials and the tenant"),
        ("pyroscope", 404, 0, "Check the URL"),
        ("pyroscope", 500, 0, "answered 500"),
        ("otlp", PYROSCOPE_BUSY, 0, "service is unavailable"),
        ("otlp", 502, 1, "answered 502"),
        ("otlp", 504, 1, "answered 504"),
        *(
            (protocol, *case)
            for protocol in PATHS
            for case in [
                (429, 0, "answered 429"),
                (503, 0, "answered 503"),
                (HANG, 1, "timed out"),
                (CUT, 1, "cannot send to"),
                (Answer(307, headers={"Location": "/elsewhere"}), 0, "Redirects are not followed"),
                (WEB_PAGE, 0, "a web page"),
            ]
        ),
    ],
)
def test_a_passing_fault_is_followed_by_the_same_bytes(
    push, history, receiver, answer, unknown, message
):
    receiver.script.append(answer)
    assert message in push.once("--timeout", "3s" if answer == HANG else "100s", status=1)
    assert message in push.status()["problem"]
    push.once("--label", "changed=meanwhile")

    assert len(receiver.requests) == 3
    assert receiver.requests[0].body == receiver.requests[1].body
    assert receiver.counts == history.counts
    assert outcome(push) == (8, 0, 0, unknown)
    assert push.status()["problem"] is None


def partly_rejected() -> Answer:
    response = profiles_service_pb2.ExportProfilesServiceResponse()
    response.partial_success.rejected_profiles = 1
    response.partial_success.error_message = "no such unit"
    return Answer(200, response.SerializeToString())


@pytest.mark.parametrize(
    ("protocol", "answer", "message"),
    [
        ("pyroscope", Answer(400, b"bad \x1b[31mlabel\n"), "400 (bad ?[31mlabel)"),
        ("pyroscope", 413, "Lower --max-profile-size"),
        ("otlp", Answer(400, b"\x08\x03\x12\x09bad label"), "400 (bad label)"),
        ("otlp", partly_rejected(), "200 (no such unit)"),
        ("otlp", 401, "Check the credentials"),
        ("otlp", 500, "answered 500"),
    ],
)
def test_a_refused_profile_is_counted_and_never_repeated(push, receiver, answer, message):
    receiver.script.append(answer)
    said = push.once(status=1)
    assert message in said
    assert "A profile of 3 samples is dropped" in said
    push.once()
    assert [request.profile.stacks.total() for request in receiver.requests] == [3, 5]
    assert outcome(push) == (5, 3, 0, 0)


def test_a_running_push_backs_off_honours_retry_after_and_catches_up(history):
    scripts = {
        "pyroscope": [503, CUT],
        "otlp": [Answer(429, headers={"Retry-After": "2"})],
    }
    with ExitStack() as stack:
        receivers = {protocol: stack.enter_context(Receiver()) for protocol in scripts}
        running = {}
        for protocol, receiver in receivers.items():
            receiver.script += scripts[protocol]
            push = Push(protocol, receiver.open().url, history.directory)
            running[protocol] = stack.enter_context(push.start())
        for protocol, receiver in receivers.items():
            running[protocol].wait_for(lambda r=receiver: r.counts == history.counts, "all")
            assert running[protocol].stop() == 0
            assert "sending works again" in running[protocol].stderr

    def pauses(protocol):
        return [b.at - a.at for a, b in itertools.pairwise(receivers[protocol].requests)]

    assert pauses("pyroscope")[0] >= 0.5
    assert pauses("pyroscope")[1] >= 1
    assert pauses("otlp")[0] >= 2


def test_a_server_that_is_down_costs_nothing_even_across_a_compaction(history):
    with Receiver() as receiver:
        push = Push("otlp", receiver.url, history.directory)
        assert "cannot send to" in push.once(status=1)
        history.add_minute(row("api;main;third", 7))
        history.compact()
        receiver.open()
        push.once()
        push.once()
    assert receiver.counts == history.counts
    assert outcome(push) == (15, 0, 0, 0)
    assert push.status()["missing_seconds"] == 0


@pytest.mark.parametrize("protocol", PATHS)
def test_a_kill_in_mid_interval_repeats_only_what_was_unanswered(push, history, receiver):
    push.once()
    history.add([row(f"service-{n};main", n) for n in range(1, 21)])
    receiver.script += [200]
    receiver.usual = HANG
    with push.start("--timeout", "10m") as process:
        process.wait_for(lambda: len(receiver.requests) == 2 + 1 + 8, "eight requests at once")
        assert "another push" in push.once(status=1)
        assert push.status()["running"]
        process.stop(signal.SIGKILL)
    unanswered = {request.body for request in receiver.requests[3:]}
    receiver.usual = 200
    push.once("--service", "renamed-meanwhile")

    assert receiver.counts == history.counts
    assert unanswered <= {request.body for request in receiver.requests[11:]}
    assert outcome(push) == (8 + 210, 0, 0, 8)


def test_a_request_that_a_reused_connection_swallows_counts_as_unknown(push, history, receiver):
    push.once()
    history.add([row("a;main", 1), row("b;main", 2)])
    receiver.script += [200, CUT]
    push.once(status=None)
    push.once()
    assert receiver.counts == history.counts
    assert outcome(push) == (11, 0, 0, 1)


def test_what_an_outage_makes_too_old_is_counted(push, history, receiver):
    receiver.script.append(503)
    push.once(status=1)
    history.now_ns += 15 * 60 * SECOND
    history.add_minute(row("api;main;recent", 7))
    assert "5 samples of" in push.once("--max-age", "10m")
    assert receiver.counts == {"api;main;recent": 7}
    assert outcome(push) == (7, 0, 8, 0)


def test_a_first_run_starts_at_max_age_and_says_so(push, history, receiver):
    history.now_ns += 15 * 60 * SECOND
    history.add_minute(row("api;main;recent", 7))
    history.compact()
    assert "is older than --max-age" in push.once("--max-age", "10m")
    assert receiver.counts == {"api;main;recent": 7}


@pytest.mark.parametrize("fault", ["expired", "damaged"])
def test_history_that_is_gone_before_its_turn_is_counted(push, history, receiver, fault):
    push.once()
    history.add_minute(row("api;main;gone", 100))
    history.add_minute(row("api;main;after", 7))
    if fault == "damaged":
        gone = history.files()[2]
        gone.write_bytes(gone.read_bytes()[:-3])
    else:
        for file in history.files()[:3]:
            file.unlink()
    assert "no longer holds" in push.once()
    assert receiver.counts.total() == 15
    assert push.status()["missing_seconds"] == 119


def test_a_restart_of_the_daemon_is_no_loss(push, history, receiver):
    push.once()
    history.number += 90_000
    history.add_minute(row("api;main;after", 7))
    push.once()
    assert receiver.counts == history.counts
    assert push.status()["missing_seconds"] == 0


def test_files_that_vanish_between_two_that_remain_are_counted(push, history, receiver):
    push.once()
    history.add(*[[row("api;main;gone")]] * 6, seconds=10)
    history.files()[-1].unlink()
    history.add_minute(row("api;main;after", 7))
    assert "no longer holds" in push.once()
    assert (receiver.counts.total(), push.status()["missing_seconds"]) == (15, 119)


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize("new_slots", [1, 3, 6], ids=["below", "at", "past"])
@pytest.mark.parametrize(("clock_step", "missing"), [(0, 59), (-900, 0)])
def test_slot_numbers_that_are_used_again_are_sent(
    push, history, receiver, compacted, new_slots, clock_step, missing
):
    """A daemon whose clock is behind its numbers goes on from the last that the history holds."""
    for n in range(4):
        history.add_minute(row(f"api;main;lost_{n}"))
    push.once()
    expected = history.counts
    history.lose(4)
    history.number += 1
    history.now_ns += clock_step * SECOND
    for n in range(new_slots):
        history.add_minute(row(f"api;main;new_{n}"))
    if compacted:
        history.compact()

    assert "replaced or cut short" in push.once()
    history.add_minute(row("api;main;later", 7))
    assert "replaced or cut short" not in push.once()
    assert receiver.counts == expected | history.counts
    assert push.status()["missing_seconds"] == missing


@pytest.mark.parametrize("clock_step", [0, -300])
def test_a_history_that_starts_again_with_lower_numbers_is_sent(
    push, history, receiver, clock_step
):
    push.once()
    expected = history.counts
    history.lose(2)
    history.number = 10
    history.now_ns += clock_step * SECOND
    history.add_minute(row("api;main;anew"))
    assert "replaced or cut short" in push.once()
    history.add_minute(row("api;main;later", 7))
    push.once()
    assert receiver.counts == expected + history.counts


def test_files_that_go_and_come_back_are_not_sent_again(push, history, receiver):
    push.once()
    newest = history.files()[-1]
    aside = newest.rename(history.directory / "aside")
    push.once()
    aside.rename(newest)
    push.once()
    assert receiver.counts == history.counts


@pytest.mark.parametrize("why", ["first run", "state without a trail"])
def test_a_loss_does_not_bring_back_what_was_passed(push, history, receiver, why):
    push.once(*(["--max-age", "1m"] if why == "first run" else []))
    if why != "first run":
        [path] = history.directory.glob("push/*.json")
        state = json.loads(path.read_text())
        del state["trail"]
        path.write_text(json.dumps(state))
    before = receiver.counts
    history.lose(1)
    history.add_minute(row("api;main;new", 7))
    push.once()
    assert receiver.counts - before == {"api;main;new": 7}


def test_each_destination_and_history_has_its_own_cursor(tmp_path, history, receiver):
    shutil.copytree(history.directory, tmp_path / "copy")
    directories = [history.directory, tmp_path / "copy"]
    for directory, protocol in [*itertools.product(directories, PATHS)] * 2:
        Push(protocol, receiver.url, directory, "--state-dir", tmp_path / "a/b").once()
    assert receiver.counts.total() == 4 * 8


def test_damaged_state_is_named_and_never_guessed_at(push, history, receiver):
    receiver.script.append(503)
    push.once(status=1)
    [outbox] = history.directory.glob("push/*.outbox")
    outbox.write_bytes(outbox.read_bytes()[:-1])
    assert f"{outbox} is damaged" in push.once()
    assert receiver.counts == history.counts

    [state] = history.directory.glob("push/*.json")
    state.write_text(state.read_text()[:40])
    assert f"{state} is damaged" in push.once(status=1)
    assert receiver.counts == history.counts


def test_the_first_release_s_state_resumes(tmp_path, receiver):
    """It was stored with the second of three profiles unanswered, and the third not yet tried."""
    history = MadeHistory(tmp_path / "out")
    push = Push("pyroscope", receiver.url, history.directory, "--max-age", "36500d")
    push.once()
    [state] = history.directory.glob("push/*.json")
    for stored in (ROOT / "tests/data/push-v1").iterdir():
        shutil.copy(stored, state.with_suffix(stored.suffix))
    push.once()
    assert receiver.totals() == {"b": 2, "c": 3}
    assert outcome(push) == (10 + 6, 0, 0, 1)
