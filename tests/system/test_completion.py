"""Completion in real, interactive shells."""

import shutil
from pathlib import Path

import pytest

from harness import manual
from harness.needs import need_tools
from harness.paths import FLAMED, ROOT
from harness.processes import Process
from harness.terminal import Terminal

COMPLETIONS = ROOT / "packaging/completion"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# In each shell, Ctrl-T puts every match on the line, and Ctrl-R reports the line and clears it.
BASH_SETUP = rf"""
    . {BASH_COMPLETION}
    . {COMPLETIONS}/flamed.bash
    report() {{ printf '<%s<%s>%s>' '' "$READLINE_LINE" ''; READLINE_LINE=; }}
    bind '"\C-t": insert-completions'
    bind -x '"\C-r": report'
"""
ZSH_SETUP = r"""
    fpath=($HOME $fpath)
    autoload -U compinit && compinit -D -u
    zle -C all-matches complete-word _generic
    zstyle ':completion:all-matches::::' completer _all_matches _complete
    zstyle ':completion:all-matches:*' insert true
    report() { printf '<%s<%s>%s>' '' "$BUFFER" ''; BUFFER=; zle reset-prompt }
    zle -N report
    bindkey -e '^T' all-matches '^R' report
"""


def complete(terminal: Terminal, line: str) -> set[str]:
    """The words that could take the place of the line's last."""
    seen = len(terminal.text)
    terminal.type(f"{line}\x14\x12")
    words = terminal.wait_for(rf"(?s)\A.{{{seen}}}.*<<(.*)>>.*ready ")[1].split()
    return {word.rstrip("=/") for word in words[line.count(" ") :]}


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, tmp_path_factory):
    need_tools(request.param)
    if request.param == "bash" and not BASH_COMPLETION.exists():
        pytest.skip("needs bash-completion")
    home = tmp_path_factory.mktemp("home")
    (home / "saved.pb.gz").touch()
    (home / "saved-folder").mkdir()
    (home / ".bashrc").write_text(BASH_SETUP + "PS1='ready '")
    (home / ".zshrc").write_text(ZSH_SETUP + "PS1='ready '")
    shutil.copy(COMPLETIONS / "flamed.zsh", home / "_flamed")
    clean = ["env", "-i", f"HOME={home}", f"PATH={FLAMED.parent}:/usr/bin:/bin", "TERM=vt100"]
    with Terminal() as terminal, Process(*clean, request.param, cwd=home, **terminal.options):
        terminal.wait_for("ready ")
        yield terminal


def test_commands(shell):
    assert complete(shell, "flamed ") == set(manual.commands())


def test_every_option_of_every_command(shell):
    for command in manual.commands():
        expected = {option.name for option in manual.options(command)} | {"--help"}
        assert complete(shell, f"flamed {command} --") == expected, command


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("flamed record --format p", {"pprof", "pstats"}),
        ("flamed record --format sp", {"speedscope"}),
        ("flamed report --sort ", {"self", "total"}),
        ("flamed report --group-by u", {"unit"}),
        ("flamed report --group-by p", {"process", "pid", "pod"}),
        ("flamed record --event ", {"cpu", "wall", "page-faults"}),
        ("flamed report saved.", {"saved.pb.gz"}),
        ("flamed record -o saved.", {"saved.pb.gz"}),
        ("flamed daemon --output-dir sav", {"saved-folder"}),
        ("flamed record -F 99 -- sha256s", {"sha256sum"}),
    ],
)
def test_values(shell, line, expected):
    assert complete(shell, line) == expected
