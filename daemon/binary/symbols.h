/* All the symbol tables of a binary, each read when the ones before it have no answer. */
#pragma once

#include "binary/symbol_table.h"

enum symbol_source {
	SYMBOLS_FULL,
	SYMBOLS_DEBUG_FILE,
	SYMBOLS_EXPORTED,
	SYMBOLS_MINI_DEBUG_INFO,
	SYMBOL_SOURCES,
};

struct symbols {
	struct symbol_table *tables[SYMBOL_SOURCES];
	bool tried[SYMBOL_SOURCES];
	struct elf_file *mini_debug_info;
};

struct binary;

/* As symbol_table_find. */
bool symbols_find(struct binary *binary, uint64_t address, enum symbol_match match,
		  struct buffer *name, uint64_t *start);
/* Makes the next question read that source again. */
void symbols_forget(struct symbols *symbols, enum symbol_source source);
void symbols_release(struct symbols *symbols);
size_t symbols_memory(const struct symbols *symbols);
