/*
 * Names kernel addresses by asking the kernel, which takes microseconds. Reading /proc/kallsyms
 * takes 70 ms and megabytes, and is out of date whenever a module or a BPF program is loaded.
 */
#pragma once

#include "capture/sampler.h"

struct kernel_names {
	struct sampler *sampler;
	uint64_t checked_ns;
	bool hidden; /* by kernel.kptr_restrict, or for want of CAP_SYSLOG */
};

struct kernel_name {
	char text[KERNEL_SYMBOL_SIZE];
	bool is_lasting; /* modules and BPF programs come and go */
};

/* -ENOENT if no function covers the address; -EPERM if the kernel hides its addresses from us. */
int kernel_names_find(struct kernel_names *names, uint64_t address, struct kernel_name *name);
