"""flamed top in a real terminal, on a real daemon."""

import re
import signal

import pytest

from harness.processes import run, wait_until


class Screen:
    """A tmux server of our own that runs one command, and then shows its exit status."""

    def __init__(self, start, socket, *command, locale):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        start(*self._tmux, "-D", env={"LC_ALL": "C.UTF-8"})
        wait_until(socket.exists, "tmux")
        shell = ["sh", "-c", 'trap : INT; "$@"; echo "status $?"; read -r line', "sh"]
        self.tmux("new", "-d", "-x", 100, "-y", 40, *shell, "env", f"LC_ALL={locale}", *command)

    def tmux(self, *words):
        return run(*self._tmux, *words).stdout

    def press(self, *keys):
        self.tmux("send", *keys)

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.text, re.MULTILINE), pattern, 60)
        except TimeoutError:
            pytest.fail(f"no {pattern!r} in\n{self.text}")


@pytest.fixture
def start_daemon(flamed, namespace, public_path):
    def start_one():
        options = ["--output-dir", "history", "--socket", public_path / "socket"]
        daemon = namespace.start(flamed, "daemon", *options)
        daemon.wait_for_output("listening on")
        return daemon

    return start_one


@pytest.fixture
def top(flamed, start, public_path):
    def start_top(*options, locale="C.UTF-8"):
        command = [flamed, "top", "--socket", public_path / "socket", *options]
        return Screen(start, public_path / "tmux", *command, locale=locale)

    return start_top


@pytest.mark.needs("tmux")
def test_from_processes_down_to_callers_and_back(start_daemon, namespace, twins, top):
    start_daemon()
    alpha, _ = (namespace.start(program, 600) for program in twins())
    screen = top()
    screen.wait_for(r"CPU \d+% · \d+ samples")
    screen.wait_for(rf"% .* {alpha.inner_pid} alpha (?s:.*) in_alpha$")
    screen.wait_for(r" in_omega$")

    screen.press("/", "alph", "Enter", "Enter")
    screen.wait_for(rf"Only alpha \({alpha.inner_pid}\)\n.*▾SELF.*\n +(9\d|100)\.\d% .* in_alpha$")
    assert "in_omega" not in screen.text

    screen.press("Enter")
    screen.wait_for(r"CALLED FROM *\n +100\.0% .* outer$")
    screen.press("Enter")
    screen.wait_for(r"CALLED FROM *\n +100\.0% .* main$(?s:.*): outer → in_alpha$")
    screen.wait_for(r"CALLS.*\n.*\[its own code\]$")

    screen.press("Left", "Left", "Left", "s", "g")
    screen.wait_for(r"PROGRAM(?s:.*)▾TOTAL(?s:.*) in_omega$")
    screen.press("Space")
    screen.wait_for("PAUSED")
    screen.press("+")
    screen.wait_for(r"last 30 s +\d")

    for columns, rows in (2, 2), (40, 12):
        screen.tmux("resize-window", "-x", columns, "-y", rows)
    screen.wait_for(r"\A(.*\n){11} q quit")
    screen.press("q")
    screen.wait_for("^status 0")


@pytest.mark.needs("tmux")
def test_it_selects_and_outlasts_a_restart(start_daemon, namespace, twins, top):
    daemon = start_daemon()
    for program in twins():
        namespace.start(program, 600)
    screen = top("--comm", "om*", locale="C")
    screen.wait_for(r"#+ +in_omega$")
    assert "alpha" not in screen.text
    assert screen.text.isascii()

    daemon.stop(signal.SIGTERM)
    screen.wait_for("no daemon is listening(?s:.*)in_omega")
    start_daemon()
    screen.wait_for(r"CPU \d+% \| \d+ samples")
    screen.press("C-c")
    screen.wait_for("status 0")


def test_it_needs_a_daemon(flamed, public_path):
    result = run(flamed, "top", "--socket", public_path / "socket", status=1)
    assert "no daemon is listening" in result.stderr


def test_it_needs_a_terminal(flamed, start_daemon, public_path):
    start_daemon()
    result = run(flamed, "top", "--socket", public_path / "socket", status=2)
    assert "needs a terminal" in result.stderr
