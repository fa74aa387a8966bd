"""Code that unwinders get wrong."""

import pytest

from harness.machine import ARM64, SIGNAL_RETURN
from harness.needs import need_tools
from harness.processes import run
from harness.shapes import (
    LIBC,
    MAIN,
    TRAMPOLINE,
    expect_huge_calls,
    expect_path,
    expect_whole,
    expect_whole_path,
)

SECONDS = 0.3
DEPTH_LIMIT = 1024
NO_EH_FRAME = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
PROTECTED_PLT = (
    ["-mbranch-protection=bti", "-no-pie", "-Wl,-z,pac-plt,-z,now"]
    if ARM64
    else ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"]
)
# Each setting hides processor features from OpenSSL, and so picks another hand-written routine.
FEATURES = "OPENSSL_armcap" if ARM64 else "OPENSSL_ia32cap"
FEATURE_SETS = (
    {"best": "0x11", "neon": "0x1", "plain": "0"}
    if ARM64
    else {"best": ":~0", "no-sha": ":~0x20000000", "no-avx2": ":~0x20000128"}
)


@pytest.fixture
def libc_calls(build):
    return lambda *flags: build("libc_calls.c", "-fno-builtin", *flags)


@pytest.mark.parametrize(
    ("mode", "interrupted"),
    [
        ("timer", "interrupted"),
        ("altstack", "interrupted"),
        ("nested", f"interrupted;{TRAMPOLINE};outer_handler;*raise|gsignal;..."),
        ("first-instruction", "faults_at_once"),
    ],
    ids=lambda value: value.partition(";")[0],
)
def test_signal_handler(stacks_of, build, mode, interrupted):
    stacks = stacks_of(build("signals.c"), SECONDS, mode)

    expect_whole_path(stacks, f"signals;{MAIN};{interrupted};{TRAMPOLINE};handler;busy")


def test_signal_trampoline_is_not_named_after_its_neighbour(stacks_of, build):
    stacks = stacks_of(build("signals.c", "-static"), SECONDS, "timer")

    expect_whole_path(stacks, f"signals;{MAIN};interrupted;{SIGNAL_RETURN};handler;busy")


def test_storm_of_signals(stacks_of, libc_calls):
    stacks = stacks_of(libc_calls("-static"), SECONDS, "raise")

    expect_whole(stacks)
    returning = stacks.through("*sys_rt_sigreturn_[k]").user()
    # For a few instructions, the kernel has one stack's pointer and the other's pc.
    returning = returning.excluding(f"libc_calls;[truncated];{SIGNAL_RETURN}")
    returning.expect(f"libc_calls;{MAIN};call_raise;*raise|gsignal;...", samples=5)
    assert [frame for frame in returning.frames if frame.startswith("[")] == []


def test_call_that_ends_its_function(stacks_of, build):
    packed = ["-fno-toplevel-reorder", "-fno-reorder-functions", "-falign-functions=1"]
    stacks = stacks_of(build("noreturn.c", *packed), SECONDS)

    expect_whole_path(stacks, f"noreturn;{MAIN};ends_in_a_call;never_returns")


@pytest.mark.parametrize(
    ("linker", "flags"),
    [
        ("bfd", ["-Wl,-z,lazy"]),
        ("bfd", PROTECTED_PLT),
        ("lld", []),
        ("mold", []),
    ],
    ids=["lazy", "protected", "lld", "mold"],
)
def test_calls_through_the_plt(record, libc_calls, linker, flags):
    need_tools(f"ld.{linker}")
    program = libc_calls(f"-fuse-ld={linker}", *flags)
    stacks = record(program, 0.5, "plt", options=["--no-inline", "-F", 4999]).stacks

    expect_whole(stacks)
    expect_path(stacks, f"libc_calls;{MAIN};call_plt;abs@plt", samples=5)


def test_lazy_binding(stacks_of, libc_calls):
    stacks = stacks_of(libc_calls("-Wl,-z,lazy"), SECONDS, "plt", env={"LD_BIND_NOT": 1})

    expect_whole(stacks)
    resolver = "_dl_runtime_resolve*|[ld-linux*]"
    stacks.expect(f"libc_calls;{MAIN};call_plt;{resolver};...", share=0.5)


def test_vdso(stacks_of, libc_calls):
    stacks = stacks_of(libc_calls(), SECONDS, "clock")

    expect_whole(stacks)
    in_vdso = stacks.user().through("call_clock;*;*")
    in_vdso.expect(f"libc_calls;{MAIN};call_clock;*clock_gettime*;*clock_gettime*;...", samples=100)
    assert not [frame for frame in in_vdso.frames if frame.startswith("[") and "vdso" in frame]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("mode", ["alloca", "aligned", "realigned"])
def test_frames_of_no_fixed_size(stacks_of, build, cc, mode):
    stacks = stacks_of(build("odd_frames.c", cc=cc), SECONDS, mode)

    expect_whole_path(stacks, f"odd_frames;{MAIN};with_{mode};leaf")


@pytest.mark.needs("openssl")
@pytest.mark.parametrize("mask", FEATURE_SETS.values(), ids=FEATURE_SETS)
def test_hand_written_assembly(record, mask):
    speed = ["openssl", "speed", "-seconds", 1, "-bytes", 16384, "sha256"]
    options = ["--no-inline", "-F", 2999]
    stacks = record(*speed, options=options, env={FEATURES: mask}).stacks

    expect_whole(stacks)
    stacks.through("EVP_Digest").expect(
        "openssl;*;__libc_start_main*;...;EVP_Digest;...;SHA256_Update;*;...",
        share=0.7,
        samples=300,
    )


def test_vfork_loop(stacks_of, libc_calls):
    stacks = stacks_of(libc_calls(), SECONDS, "vfork")

    expect_whole(stacks)
    expect_path(stacks, f"libc_calls;{MAIN};call_vfork;vfork|__vfork|__libc_vfork")


def test_posix_spawn_loop(stacks_of, libc_calls):
    stacks = stacks_of(libc_calls(), 0.1, "spawn")

    # A stripped program's entry point has no name, and a child in clone3 has no caller yet.
    expect_whole(stacks.user().excluding("true;[true+0x*]"), share=0.98)
    cloning = stacks.through("kernel_clone_[k]").user()
    cloning.expect(f"libc_calls;{MAIN};call_spawn;...;*clone*|{LIBC}", samples=10)


@pytest.mark.parametrize(
    "flags",
    [
        ["-static"],
        ["-static-pie"],
        ["-g", *NO_EH_FRAME],
        ["-fno-omit-frame-pointer", *NO_EH_FRAME],
    ],
    ids=["static", "static-pie", "debug-frame", "frame-pointers"],
)
def test_other_sources_of_rules(stacks_of, build, flags):
    stacks = stacks_of(build("spin.c", *flags), SECONDS)

    expect_whole_path(stacks, f"spin;{MAIN};outer;inner")


@pytest.mark.skipif(ARM64, reason="is x86-64 code")
def test_vast_code_with_only_frame_pointers(stacks_of, build, tmp_path):
    flags = ["vast_code.S", "-fno-omit-frame-pointer", "-fuse-ld=lld", *NO_EH_FRAME]
    program = build("spin.c", *flags, cc="clang")
    run("strip", "-o", tmp_path / "spin", program)
    symbols = [line.split() for line in run("nm", "--defined-only", program).stdout.splitlines()]
    starts = {name: f"[spin+{int(address, 16):#x}]" for address, _, name in symbols}

    stacks = stacks_of(tmp_path / "spin", SECONDS)
    path = ";".join(starts[name] for name in ("main", "outer", "inner"))
    expect_whole_path(stacks, f"spin;[spin+*];__libc_start_main*;*;{path}")


def test_static_musl(stacks_of, build):
    stacks = stacks_of(build("spin.c", "-static", cc="musl-gcc"), SECONDS)

    assert stacks.matching("...;inner").whole_share() >= 0.995
    # On arm64, its entry point jumps rather than calls.
    expect_path(stacks, f"spin;{'' if ARM64 else '_start;'}...;*libc_start_main*;main;outer;inner")


def test_no_rules_and_no_frame_pointers_invent_nothing(stacks_of, build):
    stacks = stacks_of(build("spin.c", *NO_EH_FRAME), SECONDS)

    stacks.matching("...;inner").expect("spin;[truncated];inner", f"spin;{MAIN};outer;inner")


def test_frame_of_a_mebibyte(stacks_of, build):
    stacks = stacks_of(build("odd_frames.c"), 1, "large")

    expect_whole_path(stacks, f"odd_frames;{MAIN};with_large;leaf")


@pytest.mark.parametrize("depth", [500, 1000])
def test_deep_recursion(stacks_of, build, depth):
    stacks = stacks_of(build("recursion.c"), SECONDS, depth)

    expect_whole_path(stacks, f"recursion;{MAIN};{'descend;' * depth}bottom")


def test_recursion_past_the_limit_keeps_the_leaf_end(stacks_of, build):
    stacks = stacks_of(build("recursion.c"), SECONDS, 5000).user().matching("...;bottom")

    stacks.expect(f"recursion;[truncated];{'descend;' * (DEPTH_LIMIT - 1)}bottom", samples=100)


@pytest.mark.parametrize("linker", ["lld", "mold"])
@pytest.mark.parametrize("layout", ["-pie", "-no-pie"])
def test_other_linkers(stacks_of, build, linker, layout):
    need_tools(f"ld.{linker}")
    stacks = stacks_of(build("spin.c", f"-fuse-ld={linker}", layout), SECONDS)

    expect_whole_path(stacks, f"spin;{MAIN};outer;inner")


def test_huge_library(stacks_of, build):
    library = build("huge_library.S", "-shared", "-DCOUNT=40000")
    stacks = stacks_of(build("huge_caller.c"), 1, library, 40000)

    expect_whole(stacks)
    expect_huge_calls(stacks)


def test_unknown_cfi_opcode_costs_only_its_function(stacks_of, build):
    library = build("huge_library.S", "-shared", "-DCOUNT=100", "-DDAMAGED")
    stacks = stacks_of(build("huge_caller.c"), 0.6, library, 100, "damaged", "after_damaged")

    stacks.through("damaged").expect("huge_caller;[truncated];damaged;...")
    others = stacks.excluding("...;damaged;...")
    expect_whole(others)
    expect_path(others, f"huge_caller;{MAIN};after_damaged;from_named")
    expect_huge_calls(others)
