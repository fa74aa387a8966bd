"""What differs between the processors that the tests run on."""

import platform

ARM64 = platform.machine() == "aarch64"

VDSO_CLOCK = "__kernel_clock_gettime" if ARM64 else "__vdso_clock_gettime"
# Where a signal handler returns to, with glibc.
SIGNAL_RETURN = "__kernel_rt_sigreturn" if ARM64 else "__restore_rt"
# The kernel's first frames in a system call.
SYSTEM_CALL = (
    "el0t_64_sync_[k];...;do_el0_svc_[k]"
    if ARM64
    else "entry_SYSCALL_64*_[k]|*fred*_[k];...;do_syscall_64_[k]"
)
