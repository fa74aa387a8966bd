/* What a binary consists of. Private to binary/. */
#pragma once

#include <limits.h>

#include "binary/binary.h"
#include "binary/cfi_table.h"
#include "binary/dwarf_index.h"
#include "binary/dynamic.h"
#include "binary/gaps.h"
#include "binary/go_table.h"
#include "binary/symbols.h"

enum cfi_source { CFI_EH_FRAME, CFI_DEBUG_FRAME, CFI_DEBUG_FILE, CFI_SOURCES };

struct binary {
	struct elf_file *file;
	struct elf_file *debug_file, *shared_debug_file; /* or NULL */
	char debuglink[NAME_MAX + 1];
	uint32_t debuglink_crc;
	struct dynamic_tables dynamic;

	struct cfi_table *cfi[CFI_SOURCES];
	bool cfi_tried[CFI_SOURCES];
	struct gaps gaps;
	struct symbols symbols;

	struct go_table go_table;
	bool is_go, go_tried;
	struct dwarf_index *dwarf;
	bool dwarf_tried;

	VECTOR(char *) strings; /* of the last answer */
};

/* Opened on first use; NULL if there is none. */
struct cfi_table *binary_cfi(struct binary *binary, enum cfi_source source);

const struct go_table *binary_go_table(struct binary *binary);
/* The file to look for DWARF in. */
struct elf_file *binary_dwarf_file(const struct binary *binary);

/* Takes `text`, which may be NULL, and keeps it until the next answer begins. */
const char *binary_keep(struct binary *binary, char *text);
void binary_begin_answer(struct binary *binary);

/* Lets go of a debug file that has changed. True if so: what it just said must be asked again. */
bool binary_drop_stale_debug_file(struct binary *binary);

/* Where the function around an address starts, as far as the unwind information tells. */
bool binary_function_start(struct binary *binary, uint64_t address, uint64_t *start);
