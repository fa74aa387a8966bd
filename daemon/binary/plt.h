/* Procedure linkage tables, which have no symbols, and no CFI from some linkers. */
#pragma once

#include "binary/parts.h"

/* Adds rules for the stubs within `wanted`. */
void plt_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans);

/*
 * False unless the address is in a stub. Replaces `symbol` with the mangled name of the function
 * that it leads to, or empties it.
 */
bool plt_find(struct binary *binary, uint64_t address, struct buffer *symbol, uint64_t *start);

bool plt_is_section(const struct elf_file *file, const Elf64_Shdr *section);
