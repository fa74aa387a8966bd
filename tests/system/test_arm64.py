"""The link register and pointer authentication. `make test-arm64` runs these under emulation."""

import pytest

from harness.machine import ARM64
from harness.shapes import MAIN, TRAMPOLINE, expect_path, expect_whole_path

pytestmark = pytest.mark.skipif(not ARM64, reason="needs arm64: see `make test-arm64`")

NO_CFI = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
PATH = f"main;outer;*raise|gsignal;...;{TRAMPOLINE}|__restore*;handler;leaf"


@pytest.mark.parametrize("rules", [[], NO_CFI], ids=["cfi", "instructions"])
@pytest.mark.parametrize("protection", ["none", "standard", "pac-ret+leaf+b-key"])
def test_leaf_under_signed_frames(record, build, protection, rules):
    program = build("signed.c", f"-mbranch-protection={protection}", *rules)
    recording = record(program, 0.3, options=["--no-inline"])
    if protection != "none" and recording.stdout != "signed\n":
        pytest.skip("needs a processor with pointer authentication")

    expect_whole_path(recording.stacks, f"signed;{MAIN.removesuffix('main')}{PATH}")


def test_leaf_under_musls_signal_trampoline(stacks_of, build):
    stacks = stacks_of(build("signed.c", "-static", cc="musl-gcc"), 0.3)

    assert stacks.through("leaf").whole_share() >= 0.995
    expect_path(stacks, f"signed;...;*libc_start_main*;{PATH}")


@pytest.mark.parametrize(
    ("cc", "flags"),
    [
        ("gcc", ["-mbranch-protection=standard"]),
        ("gcc", NO_CFI),
        ("clang", []),
        ("clang", ["-fno-omit-frame-pointer"]),
    ],
    ids=["gcc", "gcc-without-cfi", "clang", "clang-with-frame-pointers"],
)
def test_every_instruction_of_a_prologue_and_an_epilogue(stacks_of, build, cc, flags):
    stacks = stacks_of(build("short_calls.c", *flags, cc=cc), 1)

    for calls in ("first", "first;second", "first;second;third"):
        expect_whole_path(stacks, f"short_calls;{MAIN};{calls}")
