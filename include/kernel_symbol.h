/* A question to the kernel's own table of symbols, and then its answer. */
#pragma once

#include <linux/types.h>

#define KERNEL_SYMBOL_SIZE 640

struct kernel_symbol {
	__u64 address; /* 0 to ask where `text` is */
	char text[KERNEL_SYMBOL_SIZE]; /* for an address, as "name+0x10/0x80 [module]" */
};
