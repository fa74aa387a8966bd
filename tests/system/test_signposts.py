"""flamed/signpost.h: finding signposts, pairing them, and what a flood or a loss does."""

import itertools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.cgroups import in_cgroup
from harness.daemon import Daemon
from harness.processes import Process, run, wait_until
from harness.spans import INCLUDE, SpanRecorder, Spans, record_spans


@pytest.fixture
def program(build) -> Path:
    return build("signposts.c", INCLUDE)


@pytest.fixture
def plugin(build) -> Path:
    return build("signposts_plugin.cc", INCLUDE, "-shared", "-fPIC", name="libplugin.so")


def serving(namespace, *command) -> Process:
    process = namespace.start(*command, stdin=subprocess.PIPE)
    process.wait_for_output("ready")
    return process


def ask(process: Process, pattern: str, wait: bool = True) -> None:
    done = process.stdout.count("done")
    os.write(process.popen.stdin.fileno(), f"{pattern}\n".encode())
    if wait:
        process.wait_for_output(f"done {done + 1}$")


def has_breakpoints(process: Process) -> bool:
    """Whether every signpost in its program has one."""
    program = Path(f"/proc/{process.pid}/exe")
    notes = run("readelf", "--notes", program).stdout
    # The program is position-independent, and the first thing mapped.
    base = int(Path(f"/proc/{process.pid}/maps").read_text().partition("-")[0], 16)
    with program.open("rb") as file, Path(f"/proc/{process.pid}/mem").open("rb") as memory:
        addresses = [int(found, 16) for found in re.findall(r"Location: (\w+)", notes)]
        return all(
            os.pread(memory.fileno(), 4, base + address) != os.pread(file.fileno(), 4, address)
            for address in addresses
        )


@pytest.mark.parametrize(
    "compiler",
    [
        ["gcc", "-std=c89", "-Wstrict-prototypes", "-Wc++-compat", "-Wmissing-prototypes"],
        ["clang", "-std=c11", "-Wmissing-variable-declarations", "-O2"],
        ["g++", "-xc++", "-std=c++98", "-Wold-style-cast", "-O2"],
        ["clang++", "-xc++", "-std=c++20", "-Wzero-as-null-pointer-constant"],
        ["gcc", "-DFLAMED_NO_SIGNPOSTS"],
    ],
    ids=lambda words: "".join(words[:3]),
)
def test_the_header_builds_without_a_warning(compiler, tmp_path):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    source = '#include <flamed/signpost.h>\nint main(void) { FLAMED_EVENT("a", 1); return 0; }\n'
    (tmp_path / "main.c").write_text(source)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
    run(*compiler, *strict, INCLUDE, "main.c", "-o", "main", cwd=tmp_path)
    # Nobody listens at this name, and the program must not wait.
    run(tmp_path / "main", env={"FLAMED_SIGNPOSTS": "0" * 16})
    notes = run("readelf", "--notes", tmp_path / "main").stdout
    assert notes.count("Provider: flamed") == ("-DFLAMED_NO_SIGNPOSTS" not in compiler)


@pytest.mark.parametrize(
    ("cc", "flags"),
    [
        ("gcc", []),
        ("gcc", ["-static", "-ffunction-sections", "-Wl,--gc-sections", "-w"]),
        ("clang", ["-O0", "-s", "-fuse-ld=lld"]),
    ],
    ids=["plain", "static", "stripped-by-lld"],
)
def test_none_is_missed_and_times_agree_with_the_program(namespace, build, cc, flags):
    program = build("signposts.c", INCLUDE, *flags, cc=cc)
    spans, recording = record_spans(namespace, "--", program, "nested", 50)
    assert spans.counts() == {"request": 50, "query": 50}
    assert spans.report()["events"] == [{"name": "parsed", "count": 50}]
    within_ns, around_ns = map(int, recording.stdout.split())
    assert within_ns < spans.by_name()["request"]["total_ns"] < around_ns
    assert "100 spans, 50 events, 0 unmatched, 0 dropped" in recording.stderr


def test_descendants_and_libraries_loaded_later(namespace, program, plugin):
    script = f"{program} plugin 7 {plugin}; {program} forked 5 & {program} plugin 1 {plugin}; wait"
    spans, _ = record_spans(namespace, "--", "sh", "-c", script)
    assert spans.counts() == {"load": 2, "plugin": 8, "step": 20}


def test_one_file_under_several_mounts_counts_once(namespace, program, tmp_path):
    (tmp_path / "empty").mkdir()
    views = [tmp_path / "a", tmp_path / "b"]
    for view in views:
        view.mkdir()
        layers = f"lowerdir={program.parent}:{tmp_path / 'empty'}"
        if namespace.run("mount", "-t", "overlay", "-o", layers, "x", view, status=None).returncode:
            pytest.skip("needs overlayfs")
    script = "; ".join(f"{folder}/signposts flood 3" for folder in [*views, program.parent])
    spans, _ = record_spans(namespace, "--", "sh", "-c", script)
    assert spans.counts() == {"tick": 9}


def test_a_file_that_is_touched_or_linked_still_counts_once(namespace, program, tmp_path):
    shutil.copy(program, tmp_path / "a")
    script = "./a flood 1; ln a b; ./b flood 2; touch a; ./a flood 4"
    spans, _ = record_spans(namespace, "--", "sh", "-c", script)
    assert spans.counts() == {"tick": 7}


def test_a_prober_that_is_killed_is_replaced_and_the_gap_is_told(namespace, program):
    process = serving(namespace, program, "serve", 3)
    recorder = SpanRecorder(namespace, "-p", process.inner_pid).wait_until_sampling()
    process.wait_for(lambda: has_breakpoints(process), "its probes")
    children = Path(f"/proc/{recorder.process.pid}/task/{recorder.process.pid}/children")
    names = {Path(f"/proc/{pid}/comm").read_text(): pid for pid in children.read_text().split()}
    os.kill(int(names["flamed-prober\n"]), signal.SIGKILL)
    process.wait_for(lambda: not has_breakpoints(process), "its probes to go")
    process.wait_for(lambda: has_breakpoints(process), "its probes to return")
    ask(process, "flood")
    assert recorder.stop().counters["spans_paused_ms"] > 0
    assert recorder.spans.marks_accounted_for() == 6


def test_a_span_may_end_on_another_thread(namespace, program):
    spans, _ = record_spans(namespace, "--", program, "handed_over", 300)
    assert spans.counts() == {"queued": 300}
    ids = {int(each["args"]["id"], 0) for each in spans.timeline() if "id" in each.get("args", {})}
    assert ids == set(range(2**64 - 300, 2**64))


def test_threads_that_share_a_name_and_an_id_keep_their_own_nesting(namespace, program):
    spans, _ = record_spans(namespace, "--", program, "same_id", 100)
    timeline = sorted(spans.timeline(), key=lambda each: (each["tid"], each["ts"]))
    assert len(timeline) == 800
    for outer, inner in zip(timeline[::2], timeline[1::2], strict=True):
        assert outer["tid"] == inner["tid"]
        assert inner["ts"] + inner["dur"] < outer["ts"] + outer["dur"]


def test_strings_of_every_sort_and_unmatched_marks(namespace, program):
    spans, recording = record_spans(namespace, "--", program, "texts")
    assert recording.stdout == "1\n"
    assert spans.counts() == {
        "made at run time": 1,
        "never ends": (0, 1, 0),
        "never began": (0, 0, 1),
    }
    found = {each["name"]: each["args"] for each in spans.timeline()}
    assert found["made at run time"] == {"id": "0", "message": "héllo", "end_message": "bye"}
    assert found["paged in"] == {"id": "7"}
    assert found["[unnamed]"] == {"id": "0"}
    assert found["x" * 127]["message"] == "x" * 191


def test_a_running_program_is_found_and_its_twin_left_out(namespace, program):
    wanted, other = (serving(namespace, program, "serve", 9) for _ in range(2))
    recorder = SpanRecorder(namespace, "-p", wanted.inner_pid).wait_until_sampling()
    wanted.wait_for(lambda: has_breakpoints(wanted), "its probes")
    ask(other, "nested")
    ask(wanted, "flood")
    recorder.stop()
    assert recorder.spans.counts() == {"tick": 9}
    ask(wanted, "nested")


def test_a_program_that_starts_during_a_recording_is_found(namespace, program):
    recorder = SpanRecorder(namespace).wait_until_sampling()
    process = serving(namespace, program, "serve", 9)
    process.wait_for(lambda: has_breakpoints(process), "its probes")
    ask(process, "flood")
    recorder.stop()
    assert recorder.spans.counts() == {"tick": 9}


def test_every_lost_mark_is_counted_and_no_span_is_made_of_two(namespace, program):
    process = serving(namespace, program, "serve", 5000)
    env = {"FLAMED_TEST_SMALL_MAPS": 1}
    recorder = SpanRecorder(namespace, "-p", process.inner_pid, env=env).wait_until_sampling()
    process.wait_for(lambda: has_breakpoints(process), "its probes")
    # The ring fills at one parity, and then at the other.
    for extra in ("", "texts"):
        with recorder.process.paused():
            ask(process, extra)
            ask(process, "flood")
    recording = recorder.stop()

    assert recording.counters["spans_dropped.flood"] > 15000
    assert recorder.spans.marks_accounted_for() == 20007
    ticks = [each for each in recorder.spans.timeline() if each["name"] == "tick"]
    ticks.sort(key=lambda each: each["ts"])
    assert ticks
    assert all(a["ts"] + a["dur"] < b["ts"] for a, b in itertools.pairwise(ticks))


def test_a_file_that_is_written_over_loses_its_probes(namespace, program, build, tmp_path):
    path = Path(shutil.copy(program, tmp_path))
    recorder = SpanRecorder(namespace).wait_until_sampling()
    first = serving(namespace, path, "serve", 1)
    first.wait_for(lambda: has_breakpoints(first), "its probes")
    first.kill()

    shutil.copyfile(build("signposts.c", INCLUDE, "-O0"), path)
    second = serving(namespace, path, "serve", 4)
    second.wait_for(lambda: has_breakpoints(second), "its probes")
    for pattern in ("same_id", "nested", "flood"):
        ask(second, pattern)
    recorder.stop()
    assert recorder.spans.marks_accounted_for() == 4 * (16 + 5 + 2)


def wait_for_probes(daemon: Daemon) -> None:
    wait_until(lambda: gauge(daemon, "probes.attached"), "the daemon to attach")


def gauge(daemon: Daemon, name: str) -> int:
    return daemon.status()["pipeline"][name]


def test_the_daemon_times_the_units_that_it_is_told_to(cgroups, namespace, program, public_path):
    other = serving(namespace, *in_cgroup(cgroups / "other.service", program, "serve", 3))
    daemon = Daemon(namespace, public_path, config="signposts = web, infer*\n")
    wanted = serving(namespace, *in_cgroup(cgroups / "inference.service", program, "serve", 20))
    wait_for_probes(daemon)
    ask(other, "flood")
    ask(wanted, "nested")
    # The probes outlast a restart, so its first spans are seen.
    wanted.kill()
    namespace.run(*in_cgroup(cgroups / "inference.service", program, "nested", 5))
    daemon.stop()
    assert Spans(daemon.directory).counts() == {"request": 25, "query": 25}


def test_the_daemon_sheds_a_flood_and_then_takes_its_probes_out(
    cgroups, namespace, program, public_path
):
    daemon = Daemon(namespace, public_path, "--signposts", "flood")
    # Unprobed it takes a moment, and probed most of an hour.
    process = serving(namespace, *in_cgroup(cgroups / "flood.service", program, "serve", 10**9))
    wait_for_probes(daemon)
    ask(process, "flood")
    daemon.process.wait_for_output("fire too often, and are taken out")
    assert gauge(daemon, "probes.pauses") == 1
    daemon.stop()
    report = Spans(daemon.directory).report()
    assert 0 < 2 * report["spans"][0]["count"] < report["spans_dropped"] < 10**8
