"""What whole stacks look like, as patterns for harness.stacks.matches."""

from harness.machine import SIGNAL_RETURN
from harness.stacks import LOST, TRUNCATED, Stacks

# glibc's own functions have names only where its debug package is installed.
LIBC = "[libc.so.6+0x*]"
MAIN = f"_start;__libc_start_main*;__libc_start_call_main|{LIBC};main"
THREAD = f"*clone*|thread_start|{LIBC};start_thread|{LIBC}"
TRAMPOLINE = f"{SIGNAL_RETURN}|{LIBC}"

ENTRY_POINTS = (
    "*",  # inside execve and exit there may be no user stack
    "*;_start|_dl_start_user|[ld-linux*];...",
    "*;[*+0x*];__libc_start_main*;...",
    "*;thread_start|clone|clone3|__clone*|__GI___clone*;...",
    f"*;{LIBC};{LIBC};...",
)


def expect_whole(stacks: Stacks, share: float = 0.995, samples: int = 100) -> None:
    """That share of the samples reach an entry point. Lacking `[truncated]` is not enough."""
    stacks.user().expect(*ENTRY_POINTS, share=share, samples=samples)


def expect_path(stacks: Stacks, path: str, samples: int = 50) -> None:
    """Every uncut sample in the last function of `comm;outermost;...;function` got there so."""
    function = path.rpartition(";")[2]
    uncut = stacks.excluding(f"*;{TRUNCATED}|{LOST};...")
    assert uncut.through(function).total >= samples, f"too few samples in {function}: {stacks}"
    uncut.through(function).expect(f"{path};...", samples=samples)


def expect_whole_path(stacks: Stacks, path: str) -> None:
    """The process at the start of the path has whole stacks, and runs along that path."""
    expect_whole(stacks.matching(path.partition(";")[0] + ";..."))
    expect_path(stacks, path)


def expect_huge_calls(stacks: Stacks) -> None:
    """In tests/workloads/huge_caller.c, each callback is under a function of its own parity."""
    for callback, digits in {"from_even": "02468", "from_odd": "13579"}.items():
        callers = "|".join(f"huge_*{digit}" for digit in digits)
        expect_path(stacks, f"huge_caller;{MAIN};{callers};{callback}", samples=20)


def expect_twins(stacks: Stacks) -> None:
    """The `twins` builds of spin.c are both whole, and neither has the other's names."""
    for name in ("alpha", "omega"):
        expect_whole_path(stacks, f"{name};{MAIN};outer;in_{name}")
