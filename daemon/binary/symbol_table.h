/*
 * The code symbols of one .symtab or .dynsym, by address, at 16 bytes each. Their names stay in
 * the file until one is asked for.
 */
#pragma once

#include "binary/elf_file.h"
#include "binary/spans.h"

struct symbol_table;

/* NULL if there are no code symbols, or no memory for them. The file must outlive the table. */
struct symbol_table *symbol_table_read(struct elf_file *file, const struct extent *symbols,
				       const struct extent *strings);
/* The same for the file's .symtab. */
struct symbol_table *symbol_table_read_section(struct elf_file *file);
void symbol_table_free(struct symbol_table *table);
size_t symbol_table_memory(const struct symbol_table *table);

enum symbol_match {
	SYMBOL_COVERING, /* the innermost whose size takes in the address */
	SYMBOL_STARTING, /* one that starts at the address, with or without a size */
	SYMBOL_RESOLVER, /* an indirect function whose resolver starts at the address */
};

/* Replaces `name` with the best known of the aliases, still mangled but without a version. */
bool symbol_table_find(const struct symbol_table *table, uint64_t address, enum symbol_match match,
		       struct buffer *name, uint64_t *start);
