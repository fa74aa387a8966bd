"""Python stacks are right on every version and kind of build."""

import itertools
import shutil
from collections import Counter

import pytest

from harness.processes import run
from harness.pythons import (
    SCRIPTS,
    each,
    need_headers,
    need_python,
    only_python,
    parse_frame,
    python_frames,
)
from harness.stacks import Stacks

LINES = ["--line-numbers", "--no-inline", "-F", 1999]
PLAIN = "busy;_start;...;<module> (*);plain (*cases.py);repeat (*);..."


def impossible_calls(stack, calls):
    for caller, callee in itertools.pairwise(python_frames(stack)):
        name, file, _ = parse_frame(callee)
        if f"{caller};{name} ({file})" not in calls:
            yield caller, callee


def check_churn(recording):
    stacks = recording.stacks.of("churn").user()
    calls = set(recording.stdout.splitlines())
    stacks.expect("churn;_start;...;<module> (*churn.py:*);...", share=0.99, samples=300)
    assert not stacks.where(lambda stack: any(impossible_calls(stack, calls))).total
    assert stacks.share("_PyEval_EvalFrameDefault*") < 0.02

    # The C library's frame stays between the two Python frames that it joins, and nowhere else.
    stacks.through("compare (*)").expect(
        "*;...;search (*);...;lfind;...;compare (*);...", samples=5
    )
    stacks.through("lfind").expect(
        "*;...;round_ (*);search (*);...;ffi_call*;...;lfind;...", samples=5
    )
    stacks.through("fib (*);...;fib (*)").expect("*;...;fib (*);fib (*);...", samples=5)


@each(every_origin=True)
def test_stacks_agree_with_traceback(record, python):
    recording = record(python.path, SCRIPTS / "points.py", options=LINES)

    tracebacks = recording.stdout.splitlines()
    assert len(tracebacks) == 12
    points = only_python(recording.stacks).of(*(line.split(";")[0] for line in tracebacks))
    assert len(points.comms) == len(tracebacks)
    points.expect(*(f"{line};point (*points.py:*)" for line in tracebacks), share=0.99, samples=300)
    assert recording.stacks.of(*points.comms).whole_share() >= 0.99


@each(every_origin=True)
def test_no_stack_is_impossible_while_frames_come_and_go(record, python):
    check_churn(record(python.path, SCRIPTS / "churn.py", 0.5, options=LINES))


@pytest.mark.needs("nm", "strip")
def test_stripped_build_with_a_cold_part(record, tmp_path):
    python = need_python("conda", "3.9")
    assert "_PyEval_EvalFrameDefault.cold" in run("nm", python.path).stdout
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(python.prefix / "lib")
    run("strip", "-o", tmp_path / "bin/python", python.path)

    check_churn(record(tmp_path / "bin/python", SCRIPTS / "churn.py", 1, options=LINES))


@pytest.mark.needs("py-spy", "chrt")
@pytest.mark.parametrize(("job", "function"), [("numbers", "fib"), ("julia", "escape_time")])
def test_hot_lines_agree_with_py_spy(record, tmp_path, job, function):
    def shares(stacks):
        leaves = Counter()
        for stack, count in only_python(stacks).through(f"{job} (*)").counts.items():
            name, _, line = parse_frame(stack[-1])
            leaves[name, line] += count
        assert leaves.total() > 1500
        return Counter({leaf: count / leaves.total() for leaf, count in leaves.items()})

    spy = ["py-spy", "record", "--rate", 1000, "--format", "raw", "--output", "spy.txt", "--"]
    # py-spy also counts time spent waiting for a CPU, so the script should not wait.
    if run("chrt", 1, "true", status=None).returncode == 0:
        spy = ["chrt", 1, *spy]
    script = [need_python().path, SCRIPTS / "hot_lines.py", job, 3]
    # py-spy's status depends on whether it or its child is first to see the other's end.
    ours = shares(record("sh", "-c", '"$@"; true', "-", *spy, *script, options=LINES).stacks)
    theirs = shares(Stacks.read(tmp_path / "spy.txt"))

    print("flamed", ours.most_common(4), "py-spy", theirs.most_common(4))
    assert ours.most_common(1)[0][0][0] == function
    for leaf, _ in ours.most_common(3) + theirs.most_common(3):
        assert ours[leaf] == pytest.approx(theirs[leaf], abs=0.05)


def test_virtual_environment_with_a_copied_interpreter(record, tmp_path):
    run(need_python().path, "-m", "venv", "--copies", "--without-pip", tmp_path / "venv")
    recording = record(tmp_path / "venv/bin/python", SCRIPTS / "cases.py", "plain")
    recording.stacks.of("busy").expect(PLAIN, share=0.98)


def test_interpreter_that_exists_only_in_a_container(record, tmp_path):
    python = need_python("system")
    (tmp_path / "opt").mkdir()
    inside = 'mount -t tmpfs none opt && cp "$1" opt/python && exec opt/python "$2" plain'
    container = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", inside, "-"]
    recording = record(*container, python.path, SCRIPTS / "cases.py")
    recording.stacks.of("busy").expect(PLAIN, share=0.98)


def test_embedded_libpython(record, build):
    python = need_python("system")
    need_headers(python)
    flags = [f"-I{python.headers}", "-fno-pie", "-no-pie", f"-lpython{python.version}"]
    source = "import phases; phases.warm_up(); phases.enter('busy'); phases.repeat(int, 0.2)"

    recording = record(
        build("python/embed.c", *flags),
        f"{source}; phases.enter('done')",
        env={"PYTHONPATH": SCRIPTS},
    )
    recording.stacks.of("busy").without("_[i]").expect(
        "busy;_start;...;main;run_plugin*;...;<module> (plugin.py);repeat (*);...", share=0.98
    )


@pytest.mark.needs("gdb")
def test_unknown_version_gets_native_frames_and_one_notice(record, tmp_path):
    python = need_python("system")
    if python.minor < 11:
        pytest.skip("needs a system Python with Py_Version")
    future = shutil.copy(python.path, tmp_path / "python")
    run("gdb", "-batch", "--write", "-ex", "set *(int *)&Py_Version = 0x036300f0", future)

    script = [future, SCRIPTS / "cases.py", "plain"]
    recording = record("sh", "-c", '"$@" && "$@"', "-", *script)
    assert recording.stderr.count("is Python 3.99, and gets native frames only") == 1
    assert not only_python(recording.stacks).frames
    recording.stacks.of("busy").expect("busy;_start;...;_PyEval_EvalFrameDefault;...", share=0.98)
