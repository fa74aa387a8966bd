"""Our stacks agree, frame for frame, with eu-stack's on the same process once it is stopped."""

import re
import signal
from pathlib import Path
from typing import NamedTuple

import pytest

pytestmark = pytest.mark.needs("eu-stack")

EU_STACK_FRAME = re.compile(
    r"^#\d+ +0x\w+ +(?:(\S+) )?- (\S+)\n +\[\w+\]@0x\w+\+0x(\w+)", re.MULTILINE
)


class TheirFrame(NamedTuple):
    name: str
    file: str
    offset: int


def their_stacks(namespace, process):
    """One stack for each thread, outermost frame first."""
    process.send(signal.SIGSTOP)
    command = ["eu-stack", "--module", "--build-id", "--pid", process.inner_pid]
    text = namespace.run(*command, env={"DEBUGINFOD_URLS": ""}).stdout
    return [
        [
            TheirFrame(name, Path(file).name, int(offset, 16))
            for name, file, offset in reversed(EU_STACK_FRAME.findall(thread))
        ]
        for thread in text.split("TID ")[1:]
    ]


def without_alias_marks(name):
    """glibc gives one function several symbols, and either tool may pick any."""
    return re.sub(r"^(_|GI_|libc_)*|(_impl)?([.@].*)?$", "", name).replace("gsignal", "raise")


def agree(ours, theirs):
    # We know the signal trampoline by its code; they need glibc's debug symbols for it.
    if ours == "__restore_rt" and not theirs.name:
        return theirs.file == "libc.so.6"
    unnamed = re.fullmatch(r"\[(.*)\+0x(\w+)\]", ours)
    if not unnamed:
        return without_alias_marks(ours) == without_alias_marks(theirs.name)
    start = int(unnamed[2], 16)
    return not theirs.name and unnamed[1] == theirs.file and start <= theirs.offset


def sample_and_compare(namespace, recorder, process, least_depth):
    recording = recorder("--no-inline", "-p", process.inner_pid)
    process.wait_for_cpu(0.3)
    stacks = recording.stop().stacks.user()
    [(stack, count)] = stacks.heaviest(1)
    theirs = their_stacks(namespace, process)[-1]

    assert count >= 0.95 * stacks.total, stacks
    assert len(stack[1:]) == len(theirs) >= least_depth, (stack, theirs)
    assert [pair for pair in zip(stack[1:], theirs, strict=True) if not agree(*pair)] == []


@pytest.mark.parametrize(
    ("cc", "flags"), [("gcc", []), ("gcc", ["-static"]), ("gcc", ["-s"]), ("clang", ["-O3"])]
)
def test_thread_with_callbacks_and_a_signal(namespace, recorder, build, cc, flags):
    process = namespace.start(build("tangle.c", *flags, cc=cc))
    process.wait_for_output("arrived")

    sample_and_compare(namespace, recorder, process, least_depth=13)
