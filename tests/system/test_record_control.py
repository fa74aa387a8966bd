"""How `flamed record` starts, ends and treats its command."""

import signal

import pytest

from harness.processes import wait_until
from harness.recording import Closing, Recorder
from harness.shapes import MAIN, expect_path
from harness.stacks import Stacks
from harness.terminal import Terminal

SPIN = f"spin;{MAIN};outer;inner"
CTRL_C = "\x03"
# A progress line that counts at least a hundred samples.
PROGRESS = r"\r[^\n]*\d,?\d\d samples"


def test_duration(namespace, recorder, build):
    namespace.start(build("spin.c"), 1000).wait_for_cpu(0.02)
    recording = recorder("--no-inline", "-d", "1500ms").finish()

    assert recording.closing.seconds >= 1.45
    expect_path(recording.stacks, SPIN, samples=20)
    assert "\r" not in recording.stderr
    assert "\x1b" not in recording.stderr
    assert recording.stdout == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_writes_what_was_collected(namespace, recorder, build, number):
    recording = recorder("--no-inline", "-d", "1h")
    namespace.run(build("spin.c"), 0.2)

    expect_path(recording.stop(number).stacks, SPIN, samples=170)


def test_progress_and_ctrl_c_on_a_terminal(namespace, flamed, build, tmp_path):
    namespace.start(build("spin.c"), 1000)
    with Terminal() as terminal:
        command = [flamed, "record", "--no-inline", "-o", "out.folded"]
        process = namespace.start(*command, **terminal.options)
        terminal.wait_for(PROGRESS)
        terminal.type(CTRL_C)

        assert process.wait() == 0
        closing = Closing.parse(terminal.text)
    assert Stacks.read(tmp_path / "out.folded").total == closing.samples >= 100


def test_ctrl_c_reaches_the_command_once(namespace, flamed, build, tmp_path):
    script = (
        f"trap 'echo interrupted' INT; {build('spin.c')} 0.2; echo ready; "
        "read line; sleep 0.3; exit 7"
    )
    with Terminal() as terminal:
        command = [flamed, "record", "--no-inline", "-o", "out.folded", "--", "sh", "-c", script]
        process = namespace.start(*command, **terminal.options)
        terminal.wait_for("ready")
        terminal.type(CTRL_C)
        terminal.wait_for("interrupted")
        terminal.type("\n")

        assert process.wait() == 7
        assert terminal.text.count("interrupted") == 1
    expect_path(Stacks.read(tmp_path / "out.folded"), SPIN)


def test_sigterm_ends_the_command_and_writes_the_profile(namespace, build):
    script = f"{build('spin.c')} 0.2; echo ready; exec sleep 1000"
    recorder = Recorder(namespace, "--no-inline", "--", "sh", "-c", script)
    recorder.process.wait_for_output("^ready")
    recorder.process.send(signal.SIGTERM)

    expect_path(recorder.finish(128 + signal.SIGTERM).stacks, SPIN)


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -KILL $$", 128 + signal.SIGKILL)]
)
def test_status_of_the_command_is_passed_on(record, build, script, status):
    command = ["sh", "-c", f"{build('spin.c')} 0.1; {script}"]

    expect_path(record(*command, options=["--no-inline"], status=status).stacks, SPIN)


def test_command_inherits_what_it_would_without_us(namespace, record, tmp_path):
    script = "cat; echo $WORD; pwd; umask; ls /proc/$$/fd; ulimit -a"
    (tmp_path / "input").write_text("from standard input\n")

    for command in (["sh", "-c", script], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]):
        with (tmp_path / "input").open() as first, (tmp_path / "input").open() as second:
            alone = namespace.run(*command, stdin=first, env={"WORD": "kept"})
            recorded = record(*command, stdin=second, env={"WORD": "kept"})
        assert recorded.stdout == alone.stdout != ""


def test_killing_us_leaves_no_helper_and_no_file(namespace, recorder, build, tmp_path):
    recording = recorder()
    namespace.run(build("spin.c"), 0.2)
    recording.process.stop(signal.SIGKILL)

    def others():
        return set(namespace.run("ps", "-e", "-o", "comm=").stdout.split()) - {"cat", "ps"}

    wait_until(lambda: not others(), "flamed's helpers to end")
    assert list(tmp_path.iterdir()) == []
