/* Finds the FDEs for an address, in one .eh_frame or .debug_frame. */
#pragma once

#include "binary/elf_file.h"
#include "binary/spans.h"

struct cfi_table;

/* NULL if the file has no such section. The file must outlive the table. */
struct cfi_table *cfi_table_open_eh_frame(struct elf_file *file);
struct cfi_table *cfi_table_open_debug_frame(struct elf_file *file);
void cfi_table_free(struct cfi_table *table);
size_t cfi_table_memory(const struct cfi_table *table);

/* Adds the rules within `wanted`, and leaves holes where no FDE applies. */
void cfi_table_rules(struct cfi_table *table, struct address_range wanted,
		     struct rule_spans *spans);

/* True, with its range, if an FDE covers the address; else false, with the gap between FDEs. */
bool cfi_table_function(struct cfi_table *table, uint64_t address, struct address_range *range);
