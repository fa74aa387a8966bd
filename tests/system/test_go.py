"""Go programs: named from their own table, and whole wherever the runtime changes stacks."""

import functools
import shutil
from pathlib import Path

import pytest

from harness.gopher import build_gopher
from harness.machine import SIGNAL_RETURN
from harness.paths import WORKLOADS
from harness.sources import position

pytestmark = pytest.mark.needs("go", "gcc")

SOURCE = WORKLOADS / "go" / "main.go"
MAIN = "gopher;runtime.goexit;runtime.main;main.main;main.repeat"
ROOTS = "runtime.goexit|runtime.mstart|runtime.mcall|runtime.morestack|runtime.rt0_go|gogo"
# A sample that misses the cache of rules is finished from a copy of one stack, and so cannot
# follow Go to another. That costs a few samples at the start.
WHOLE = 0.9


@pytest.fixture(scope="module")
def gopher(tmp_path_factory):
    """gopher(*linker_flags, mode="pie", cgo=False) builds the workload."""

    @functools.cache
    def build(*flags: str, mode: str = "exe", cgo: bool = True) -> Path:
        return build_gopher(tmp_path_factory.mktemp("go"), *flags, mode=mode, cgo=cgo)

    return build


@pytest.mark.parametrize(
    ("flags", "mode", "cgo"),
    [
        (["-s", "-w"], "exe", False),
        (["-s", "-w"], "exe", True),
        (["-s", "-w", "-extldflags=-fuse-ld=lld"], "pie", True),
    ],
    ids=["pure", "cgo", "pie-by-lld"],
)
def test_stripped_go_has_names_lines_and_inlined_calls(gopher, record, flags, mode, cgo):
    if mode == "pie" and not shutil.which("ld.lld"):
        pytest.skip("needs ld.lld")
    program = gopher(*flags, mode=mode, cgo=cgo)
    stacks = record(program, 0.2, "compute", options=["--line-numbers"]).stacks.user()
    stacks.through("main.mix (*)_[i]").expect(
        "gopher;runtime.goexit (*);runtime.main (*);main.main (*);main.repeat (*);"
        f"main.compute {position(SOURCE, 'the calling line')};"
        f"main.mix {position(SOURCE, 'the inlined line')}_[i];...",
        share=WHOLE,
    )


def test_a_busy_collector(gopher, stacks_of):
    stacks = stacks_of(gopher("-s", "-w"), 1, "collect").user()
    stacks.expect(f"gopher;{ROOTS};...", share=WHOLE)
    stacks.through("main.grow").expect(f"{MAIN};main.collect;...", share=0.98)
    stacks.through("runtime.gcDrain").expect(
        "gopher;runtime.goexit;...;runtime.systemstack;...;runtime.gcDrain;...", share=0.8
    )


@pytest.mark.parametrize(
    ("mode", "leaf", "pattern"),
    [
        ("clock", "time.now", f"{MAIN};main.clock;time.Now;..."),
        ("signals", SIGNAL_RETURN, f"{MAIN};main.signals;syscall.Tgkill;...;{SIGNAL_RETURN};..."),
        ("switch", "runtime.schedule", "gopher;runtime.mcall|runtime.mstart;..."),
        (
            "cgo",
            "c_inner",
            f"{MAIN};main.callC;*;runtime.cgocall;runtime.asmcgocall;c_outer;c_inner;...",
        ),
        (
            "callback",
            "main.compute",
            "gopher;runtime.goexit;...;main.callThroughC;*;runtime.cgocall;runtime.asmcgocall;"
            "c_outer;goCallback;crosscall2;runtime.cgocallback;...;main.goCallback;main.compute;...",
        ),
    ],
    ids=["vdso", "signals", "scheduler", "cgo", "callback-that-moves-the-stack"],
)
def test_stacks_are_whole_across(gopher, stacks_of, mode, leaf, pattern):
    stacks = stacks_of(gopher("-w"), 0.6, mode).user().through(leaf)
    stacks.expect(pattern, share=0.8)
    stacks.expect(pattern, "gopher;[truncated];...", share=0.97)
