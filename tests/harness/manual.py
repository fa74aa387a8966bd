"""What `--help` says that flamed offers."""

import functools
import re
from dataclasses import dataclass

from harness.paths import FLAMED
from harness.processes import run


@dataclass(frozen=True)
class Option:
    name: str  # with its dashes
    letter: str  # with its dash, or ""


@functools.cache
def commands() -> list[str]:
    found = re.findall(r"^  (\w+)  ", run(FLAMED, "--help").stdout, re.MULTILINE)
    assert "record" in found
    return found


@functools.cache
def options(command: str) -> set[Option]:
    text = run(FLAMED, command, "--help").stdout
    found = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", text, re.MULTILINE)
    assert found, text
    return {Option(name, letter) for letter, name in found}
