/* From an address to the DWARF of its compilation unit and function, reading as little as it can.
 */
#pragma once

#include <elfutils/libdw.h>
#include <setjmp.h>

#include "binary/elf_file.h"

struct dwarf_index;

/*
 * NULL if the file has no DWARF that fits in memory. `shared` is the file that dwz has moved common
 * entries to, or NULL. Both must outlive the index.
 */
struct dwarf_index *dwarf_index_open(struct elf_file *file, struct elf_file *shared);
void dwarf_index_free(struct dwarf_index *index);
size_t dwarf_index_memory(const struct dwarf_index *index);
void dwarf_index_drop_pages(struct dwarf_index *index);

/*
 * When memory runs out, in libdw or here, the current call jumps to this. The caller sets it before
 * each question, and may only free the index after a jump.
 */
extern jmp_buf dwarf_out_of_memory;

/* The entries are valid until the next call of dwarf_index_unit. */
bool dwarf_index_unit(struct dwarf_index *index, uint64_t address, Dwarf_Die *unit);
bool dwarf_index_function(struct dwarf_index *index, Dwarf_Die *unit, uint64_t address,
			  Dwarf_Die *function);
