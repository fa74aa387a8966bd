/* What the dynamic loader reads, found without section headers: exports and relocations. */
#pragma once

#include "binary/elf_file.h"

/* Each may be empty. */
struct dynamic_tables {
	struct extent symbols, strings;
	struct extent gnu_hash, sysv_hash;
	struct extent plt_relocations;
	struct extent all_relocations; /* the others */
	struct extent relocations; /* those, without the leading relative ones */
};

void dynamic_tables_read(struct elf_file *file, struct dynamic_tables *tables);

/* Only symbols that the file defines. */
bool dynamic_find_export(const struct dynamic_tables *tables, const char *name, Elf64_Sym *symbol);
/* The relocation that fills a slot: in one table, or for a slot of the GOT. */
bool relocations_find(const struct extent *table, uint64_t slot, Elf64_Rela *relocation);
bool dynamic_find_relocation(const struct dynamic_tables *tables, uint64_t slot,
			     Elf64_Rela *relocation);
