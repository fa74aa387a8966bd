/*
 * The part of a file that libdw gets to see: an ELF image in memory with only the sections that
 * lines and inlining need, already unpacked. libdw thus never learns of another file to open, and
 * reads zstd sections whatever its version.
 */
#pragma once

#include "binary/elf_file.h"

struct dwarf_image;

/* NULL if the file has no DWARF, or if it is damaged or unpacks to more than `limit` bytes. */
struct dwarf_image *dwarf_image_build(struct elf_file *file, size_t limit);
void dwarf_image_free(struct dwarf_image *image);

Elf *dwarf_image_elf(const struct dwarf_image *image);
/* The bytes of the unpacked sections. The others are mapped from the file. */
size_t dwarf_image_memory(const struct dwarf_image *image);
/* Gives back the pages that have been read from the file. */
void dwarf_image_drop_pages(const struct dwarf_image *image);
