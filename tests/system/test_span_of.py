"""`record --span-of`: exact counts for functions of every shape, and no harm to the program."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.gopher import build_gopher
from harness.paths import FLAMED
from harness.processes import run
from harness.shapes import MAIN
from harness.spans import INCLUDE, SpanRecorder, record_spans

TURNS = 8
# For each turn of the workload. One call in four throws, and so has a begin and no end.
CALLS = {
    "empty": TURNS,
    "shapes::overloaded": 2 * TURNS,
    "shapes::generic": TURNS,
    "recursive": 3 * TURNS,
    "switched": TURNS,
    "tail_calls": TURNS,
    "leaves_the_file": 2 * TURNS,
    "leaves_by_pointer": TURNS,
    "has_cold_part": TURNS,
    "throws": (TURNS * 3 // 4, TURNS // 4, 0),
    "catches": TURNS,
    "loops_at_entry": TURNS,
}


def span_of(*functions) -> list[str]:
    return [f"--span-of={function}" for function in functions]


@pytest.fixture
def program(build) -> Path:
    return build("calls.cc")


@pytest.fixture
def plugin(build) -> Path:
    flags = ["-DFLAMED_NO_SIGNPOSTS", "-shared", "-fPIC"]
    return build("signposts_plugin.cc", INCLUDE, *flags, name="libplugin.so.1")


@pytest.mark.parametrize(
    ("cc", "flags"),
    [("g++", []), ("g++", ["-O0", "-no-pie"]), ("clang++", ["-Os"])],
    ids=["gcc", "unoptimised", "clang-small"],
)
def test_every_call_is_counted_once(namespace, build, cc, flags):
    program = build("calls.cc", *flags, cc=cc)
    spans, recording = record_spans(namespace, *span_of(*CALLS), "--", program, TURNS)
    assert recording.stdout == run(program, TURNS).stdout
    assert spans.counts() == CALLS
    # These sleep for 200 µs, in the function that they jump to.
    for name in ("tail_calls", "leaves_the_file", "leaves_by_pointer"):
        assert spans.by_name()[name]["min_ns"] > 200_000


def test_a_program_behind_wrappers_and_its_forks(namespace, program):
    command = ["env", "A=1", "sh", "-c", f"true; {program} {TURNS} fork"]
    spans, recording = record_spans(
        namespace, *span_of("switched", "calls:switched"), "--", *command
    )
    assert spans.counts() == {"switched": 2 * TURNS}
    assert "may be missing" not in recording.stderr


@pytest.mark.parametrize("library", ["plugin", "libplugin.so", "./libplugin.so.1"])
def test_a_library_that_is_loaded_later(namespace, build, plugin, tmp_path, library):
    host = build("signposts.c", INCLUDE, "-DFLAMED_NO_SIGNPOSTS")
    shutil.copy(plugin, tmp_path)
    command = [host, "plugin", 5, "./libplugin.so.1"]
    spans, _ = record_spans(
        namespace, *span_of(f"{library}:plugin_work", "plugin:serve"), "--", *command
    )
    assert spans.counts() == {"plugin_work": 1, "serve": 5}


def test_a_running_program_alone_is_probed(namespace, program):
    wanted, other = (namespace.start(program, TURNS, "serve", stdin=subprocess.PIPE) for _ in "ab")
    for process in (wanted, other):
        process.wait_for_output("ready")
    options = [*span_of("recursive", "libc:usleep"), "-p", wanted.inner_pid]
    recorder = SpanRecorder(namespace, *options).wait_until_sampling()
    for process in (wanted, other):
        os.write(process.popen.stdin.fileno(), b".")
        process.wait_for_output("sum")
    recorder.stop()
    assert recorder.spans.counts() == {"recursive": 3 * TURNS, "usleep": 5 * TURNS + 1}
    has_trapped = ["[uprobes]" in Path(f"/proc/{p.pid}/maps").read_text() for p in (wanted, other)]
    assert has_trapped == [True, False]


@pytest.mark.needs("go")
def test_go_with_moving_stacks_and_panics(namespace, tmp_path):
    program = build_gopher(tmp_path, "-s", "-w", cgo=False, package="./calls")
    functions = span_of("main.descend", "main.survive")
    spans, recording = record_spans(namespace, *functions, "--", program)
    assert recording.stdout == run(program).stdout
    assert spans.counts() == {"main.descend": 1000, "main.survive": 20}


def test_samples_taken_within_a_probe_keep_their_stacks(namespace, build):
    program = build("probe_cost.c", INCLUDE)
    _, recording = record_spans(namespace, *span_of("tiny"), "--", program, "call", 10000)
    assert "JIT" not in recording.stderr
    in_main = recording.stacks.matching("...;main;...").total
    assert in_main > 10
    assert recording.stacks.matching(f"probe_cost;{MAIN};...").total >= in_main
    assert recording.closing.truncated <= 0.03 * recording.closing.samples + 2


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        ("holds_data", "middle of an instruction|holds data"),
        ("hidden_callers", "tail call to usleep"),
        ("libc:memcpy", "only chooses an implementation"),
        ("_start", "never returns"),
    ],
)
def test_what_cannot_be_followed_is_refused_before_the_start(namespace, program, function, reason):
    command = [FLAMED, "record", *span_of(function), "--", program, 1]
    result = namespace.run(*command, status=1)
    assert f"cannot time {function.removeprefix('libc:')} in /" in result.stderr
    assert any(each in result.stderr for each in reason.split("|"))
    assert not result.stdout
    assert not list(namespace.cwd.iterdir())


def test_a_function_that_never_turns_up_fails_and_the_profile_is_kept(namespace, program):
    functions = span_of("swiched", "empty")
    spans, recording = record_spans(namespace, *functions, "--", program, TURNS, status=1)
    assert "no file that ran has a function swiched" in recording.stderr
    assert spans.counts() == {"empty": TURNS}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is not FUNCTION or LIB:FUNCTION"),
        ("libc:", "is not FUNCTION or LIB:FUNCTION"),
        ("parse(int)", "without its parameters"),
        ("./missing.so:parse", "./missing.so: No such file"),
    ],
)
def test_a_wrong_call(flamed, tmp_path, text, complaint):
    result = run(flamed, "record", "--span-of", text, "--", "true", status=2, cwd=tmp_path)
    assert complaint in result.stderr
