/* The kernel's function names, from the text of /proc/kallsyms. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

/* A zeroed table is empty. */
struct kallsyms {
	VECTOR(struct kernel_symbol) symbols;
	struct buffer names;
	uint64_t text_start, text_end; /* the kernel's own code, which never changes */
};

/* Replaces the table. -EPERM if the addresses are hidden. */
int kallsyms_read(struct kallsyms *table, FILE *file);
void kallsyms_release(struct kallsyms *table);

/*
 * NULL if no function covers the address. kallsyms has no sizes, so outside the kernel's own code
 * the caller vouches that it is in a module or program which starts at `owner_start`, or gives 0.
 */
const char *kallsyms_find(const struct kallsyms *table, uint64_t address, uint64_t owner_start,
			  uint64_t *start);
