/* Finds a binary's functions by name, and how far the one around an address extends. */
#pragma once

#include "binary/parts.h"

enum function_kind {
	FUNCTION_PLAIN,
	FUNCTION_PART, /* what the compiler split off, after inlining the start in some callers */
	FUNCTION_RESOLVER, /* an indirect function: it only chooses an implementation */
	FUNCTION_GO,
	FUNCTION_GO_ASSEMBLY,
};

struct function_entry {
	uint64_t start, size; /* the size is 0 if unknown */
	enum function_kind kind;
	bool is_exported;
};
DEFINE_VECTOR(function_entries, struct function_entry);

/* Unless one with its start is there. */
void function_entries_add(struct function_entries *entries, struct function_entry entry);

struct function_index {
	struct binary *binary;
	struct function_entries named; /* each once */
	struct function_entries sized; /* every symbol that has a size */
};

void function_index_read(struct function_index *index, struct binary *binary, const char *name);
void function_index_release(struct function_index *index);

/* False if neither Go's table, nor a symbol, nor the unwind information tells. */
bool function_index_range(const struct function_index *index, uint64_t address,
			  struct address_range *range);
