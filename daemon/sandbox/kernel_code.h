/* Where the kernel's modules and BPF programs lie. kallsyms is slow to read, and has no sizes. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

struct kernel_extent {
	uint64_t start, size;
	uint64_t identity; /* differs for whatever is loaded there next */
};

/* By rising address. */
DEFINE_VECTOR(kernel_code, struct kernel_extent);

/* Replaces `code` with what is loaded now. BPF programs show only with CAP_SYS_ADMIN. */
void kernel_code_survey(struct kernel_code *code);

/* NULL if no module or program holds the address. */
const struct kernel_extent *kernel_code_find(const struct kernel_code *code, uint64_t address);
