/*
 * Kernels that sampling can lock up.
 *
 * From 5.19, with CONFIG_HARDENED_USERCOPY, reading user memory from a perf interrupt may wait for
 * a spinlock that the interrupted code holds. Commit d319f344561d, "mm: Fix
 * copy_from_user_nofault()", mends that in 6.4, 6.3.10 and 6.1.36. No probe can ask for the fix
 * without risking the fault, so this is the one place that goes by version.
 */
#pragma once

#include <stdbool.h>
#include <sys/utsname.h>

#include "base/log.h"

struct kernel_version {
	unsigned major, minor, patch;
};

/*
 * The upstream release that a kernel was built from, which Debian's and Ubuntu's `uname -r` hide.
 * `signature` is the text of Ubuntu's /proc/version_signature, or "". All zeros if unreadable.
 */
struct kernel_version kernel_upstream_version(const struct utsname *name, const char *signature);

bool kernel_version_before(struct kernel_version version, struct kernel_version other);

/* Returns 0, or -ENOTSUP with a message that names the kernel and --allow-unsafe-kernel. */
int kernel_check_safe(const struct utsname *name, const char *signature, struct error *error);

/* The same two for the running kernel. */
struct kernel_version kernel_running_version(void);
int kernel_check_running(struct error *error);
