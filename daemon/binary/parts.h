/* What a binary consists of. Private to binary/. */
#pragma once

#include <limits.h>

#include "binary/binary.h"
#include "binary/cfi_table.h"
#include "binary/dynamic.h"
#include "binary/gaps.h"
#include "binary/symbols.h"

enum cfi_source { CFI_EH_FRAME, CFI_DEBUG_FRAME, CFI_DEBUG_FILE, CFI_SOURCES };

struct binary {
	struct elf_file *file;
	struct elf_file *debug_file; /* or NULL */
	char debuglink[NAME_MAX + 1];
	uint32_t debuglink_crc;
	struct dynamic_tables dynamic;

	struct cfi_table *cfi[CFI_SOURCES];
	bool cfi_tried[CFI_SOURCES];
	struct gaps gaps;
	struct symbols symbols;

	struct buffer name; /* of the last answer */
};

/* Opened on first use; NULL if there is none. */
struct cfi_table *binary_cfi(struct binary *binary, enum cfi_source source);

/* Lets go of a debug file that has changed. True if so: what it just said must be asked again. */
bool binary_drop_stale_debug_file(struct binary *binary);

/* Where the function around an address starts, as far as the unwind information tells. */
bool binary_function_start(struct binary *binary, uint64_t address, uint64_t *start);
