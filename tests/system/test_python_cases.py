"""Python programs that are hard on an unwinder."""

import pytest

from harness.pythons import SCRIPTS, each, need_python, only_python, parse_frame

# One version for each way that CPython has had of linking its frames.
STYLES = ["3.8", "3.11", "3.14"]


@pytest.fixture
def case(record):
    def record_case(python, *arguments, options=(), **more):
        command = [python.path, SCRIPTS / "cases.py", *arguments]
        return record(*command, options=["--no-inline", *options], **more)

    return record_case


@each(["3.10", "3.12"])
def test_zlib_in_a_worker_thread_shows_python_native_and_kernel(case, python):
    stacks = case(python, "inflate").stacks.of("busy").through("*work (*)")
    in_zlib = (
        "busy;...;*_bootstrap (*threading.py);...;*work (*);repeat (*);*<lambda> (*);...;inflate"
    )
    stacks.through("inflate").expect(f"{in_zlib};...", samples=100)
    assert stacks.matching(f"{in_zlib};...;*page_fault*_[k];...").total, stacks


def test_thread_among_a_thousand(case):
    stacks = case(need_python(), "crowd").stacks.of("crowd")
    stacks.expect("crowd;...;*<lambda> (*);plain (*);repeat (*);...", share=0.95, samples=100)


def test_scripts_that_live_50_ms(record):
    script = "import phases; phases.enter('short'); phases.repeat(int, 0.04); phases.enter('done')"
    loop = '"$1" -c "import phases; phases.warm_up()"; for i in $(seq 15); do "$1" -Sc "$2"; done'
    recording = record(
        "sh", "-c", loop, "-", need_python().path, script, env={"PYTHONPATH": SCRIPTS}
    )
    recording.stacks.of("short").expect("short;_start;...;<module> (<string>);...", share=0.99)


@each(STYLES)
def test_recursion_within_the_limit_keeps_every_python_frame(case, python):
    stacks = only_python(case(python, "deep", 990, options=["-F", 299]).stacks).of("deep")
    descent = ";".join(["descend (*)"] * 991)
    stacks.expect(f"deep;<module> (*);deep (*);{descent};...", share=0.95)


@each(["3.10", "3.13"])
def test_recursion_past_the_limit_keeps_the_leaf_end(case, python):
    stacks = case(python, "deep", 3000, options=["-F", 299]).stacks.of("deep")
    stacks.expect("deep;[truncated];descend (*);...;descend (*);plain (*);...", share=0.95)


@each(STYLES)
def test_python_frames_show_where_the_native_stack_is_cut(case, python):
    stacks = case(python, "machine_code").stacks.of("busy")
    stacks.expect("busy;[truncated];<module> (*);machine_code (*);repeat (*);...", share=0.8)


@each(STYLES)
def test_reused_addresses_never_give_a_stale_name_or_line(case, python):
    recording = case(python, "reuse", options=["--line-numbers", "-F", 3999])
    assert int(recording.stdout) > 100, "the addresses were not reused"

    frames = [parse_frame(frame) for frame in recording.stacks.matching("*;...;f*;...").frames]
    made = [frame for frame in filter(None, frames) if frame[1].startswith("m")]
    made = [(name, file, line) for name, file, line in made if name != "<module>"]
    assert len({name for name, _, _ in made}) > 200
    for name, file, line in made:
        assert file == f"m{name[1:]}.py"
        assert line in (0, 1, 2 + int(name[1:]) % 7)


@each(["3.8"])
def test_long_lived_code_keeps_its_lines_and_passes_nothing_on(case, python):
    stacks = case(python, "succession", options=["--line-numbers"]).stacks
    for number in (1, 2):
        inside = stacks.of(f"phase{number}").through("f* (m*)")
        inside.expect(f"*;...;f{number} (m{number}.py:{number + 2});...", share=0.98)


@each(["3.9", "3.10", "3.13"])
def test_long_line_table(case, python):
    stacks = case(python, "long_function", options=["--line-numbers"]).stacks.through("long (*)")
    stacks.expect("*;...;long (long.py:12002);...", share=0.95)


def test_names_stay_right_while_the_cache_evicts(case):
    recording = case(need_python(), "many_functions", options=["-F", 4999])
    assert recording.counters["python.codes_evicted"] > 0
    assert (
        recording.counters["python.code_bytes"] < 1.01 * recording.counters["python.code_bytes_cap"]
    )
    stacks = only_python(recording.stacks).of("busy")
    stacks.expect("busy;<module> (*);many_functions (*);...", share=0.99)
    assert not stacks.through("[unknown]*").total


@each(["3.8", "3.12", "3.14t"])
def test_names_in_any_script_come_out_as_utf8(case, python):
    names = {"café": "größe.py", "計算": "模块.py", "go🔥": "🐍/é.py"}
    arguments = [text for pair in names.items() for text in pair]
    stacks = case(python, "unicode_names", *arguments, env={"PYTHONUTF8": 1}).stacks
    assert {f"{name} ({file})" for name, file in names.items()} <= stacks.frames


@each(["3.9", "3.11", "3.12", "3.14"])
def test_subinterpreter_runs_under_its_caller(case, python):
    stacks = only_python(case(python, "subinterpreter").stacks).of("inner")
    stacks.expect(
        "inner;<module> (*cases.py);subinterpreter (*);<module> (*);inner (*)", share=0.95
    )


def test_plumbing_is_shown_when_asked_for(case):
    stacks = case(need_python(version="3.9"), "plain", options=["--interpreter-frames"]).stacks
    stacks.of("busy").expect("busy;...;plain (*);...;*all*;...;repeat (*);...", share=0.98)
