/* The headers of an ELF file: its segments, sections and notes. */
#pragma once

#include <libelf.h>
#include <time.h>

#include "base/cleanup.h"
#include "binary/binary.h"
#include "binary/extent.h"

struct elf_file {
	struct byte_source source;
	void *image; /* what `source` points to, for a file in memory */
	struct timespec modified;
	Elf *elf;
	const Elf64_Ehdr *header;
	const Elf64_Phdr *segments;
	size_t segment_count;
	char build_id[BUILD_ID_TEXT_SIZE];
};

/* Both take their first argument, also on failure. -ENOEXEC if it is not ELF for this machine. */
int elf_file_open(int fd, struct elf_file **out);
int elf_file_open_image(void *image, size_t size, struct elf_file **out);
void elf_file_free(struct elf_file *file);
DEFINE_AUTO_PTR(elf_file);

/* False once a read has failed, or the file's size or time has changed. */
bool elf_file_intact(struct elf_file *file);

/* The first of a type, or NULL. */
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
/* The executable segment that holds an address, or NULL. */
const Elf64_Phdr *elf_file_code_segment(const struct elf_file *file, uint64_t address);
/* From a linked address to the end of its segment's bytes in the file. */
struct extent elf_file_at(struct elf_file *file, uint64_t address);

/* These give NULL if there is no such section with bytes in the file. */
const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name);
const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const Elf64_Shdr *elf_file_section_by_index(const struct elf_file *file, size_t index);
const Elf64_Shdr *elf_file_code_section(const struct elf_file *file, uint64_t address);
const char *elf_file_section_name(const struct elf_file *file, const Elf64_Shdr *section);

/* As stored, so perhaps compressed. Empty if `section` is NULL. */
struct extent elf_file_contents(struct elf_file *file, const Elf64_Shdr *section);

/* Writes the bytes in hexadecimal, or "" if they are too many. */
void build_id_format(struct cursor bytes, char text[BUILD_ID_TEXT_SIZE]);
