/* Wraps a fuzzer's bytes in a sound ELF file, so that they reach the parsers behind its headers. */
#pragma once

#include <assert.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "binary/binary.h"
#include "binary/machine.h"

#define PART_SIZE 4096
#define PARTS 4
#define PART_NAME_SIZE 16

struct part {
	char name[PART_NAME_SIZE];
	uint32_t type; /* of the section */
	uint32_t segment_type; /* if a segment points to it too */
	struct cursor bytes;
};

/* One segment loads it all, with addresses equal to offsets. The first part is the code. */
struct wrapped {
	Elf64_Ehdr header;
	Elf64_Phdr segments[1 + PARTS];
	Elf64_Shdr sections[2 + PARTS];
	char names[1 + PARTS][PART_NAME_SIZE];
	_Alignas(PART_SIZE) uint8_t parts[PARTS][PART_SIZE];
};

#define PART_ADDRESS(index) (offsetof(struct wrapped, parts) + (size_t)(index)*PART_SIZE)

static inline void wrap_part(struct wrapped *file, uint32_t index, struct part part)
{
	size_t size = part.bytes.left < PART_SIZE ? part.bytes.left : PART_SIZE;

	cursor_copy(&part.bytes, file->parts[index], size);
	memcpy(file->names[1 + index], part.name, PART_NAME_SIZE);
	file->sections[2 + index] = (Elf64_Shdr){
		.sh_name = (1 + index) * PART_NAME_SIZE,
		.sh_type = part.type ? part.type : SHT_PROGBITS,
		.sh_flags = index == 0 ? SHF_EXECINSTR : 0,
		.sh_addr = PART_ADDRESS(index),
		.sh_offset = PART_ADDRESS(index),
		.sh_size = size,
		.sh_link = 1,
	};
	file->segments[1 + index] = (Elf64_Phdr){
		.p_type = part.segment_type,
		.p_offset = PART_ADDRESS(index),
		.p_vaddr = PART_ADDRESS(index),
		.p_filesz = size,
	};
}

static inline struct binary *open_wrapped(const struct part parts[PARTS])
{
	static struct wrapped file;
	struct binary *binary = NULL;
	int fd = memfd_create("fuzz", 0);

	memset(&file, 0, sizeof(file));
	file.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_machine = machine_facts.elf_number,
		.e_entry = PART_ADDRESS(0) + 8,
		.e_phoff = offsetof(struct wrapped, segments),
		.e_phnum = ARRAY_SIZE(file.segments),
		.e_shoff = offsetof(struct wrapped, sections),
		.e_shnum = ARRAY_SIZE(file.sections),
		.e_shstrndx = 1,
	};
	file.segments[0] = (Elf64_Phdr){ PT_LOAD, PF_X, .p_filesz = sizeof(file) };
	file.sections[1] = (Elf64_Shdr){
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct wrapped, names),
		.sh_size = sizeof(file.names),
	};
	for (uint32_t i = 0; i < PARTS; i++)
		wrap_part(&file, i, parts[i]);
	if (write(fd, &file, sizeof(file)) != sizeof(file) || binary_open(fd, &binary) < 0)
		abort();
	return binary;
}

/* Asks about the code, and checks what binary.h promises of the answers. */
static inline void examine(struct binary *binary)
{
	AUTO(unwind_rows) rows = {};
	struct code_names names;

	binary_rules(binary, 0, &rows);
	assert(rows.count && rows.items[0].offset == 0);
	for (const struct unwind_row *row = rows.items + 1; row < rows.items + rows.count; row++) {
		assert(row->offset > row[-1].offset && row->offset < UNWIND_BLOCK_SIZE);
		assert(memcmp(&row->rule, &row[-1].rule, sizeof(row->rule)) != 0);
		assert(row->rule.kind != UNWIND_UNREADABLE &&
		       row->rule.cfa_register < ARCH_REGISTERS);
	}
	for (uint64_t offset = 0; offset < 64; offset += 21) {
		binary_names(binary, PART_ADDRESS(0) + offset, true, &names);
		assert(names.count >= 1 && names.count <= CODE_MAX_FRAMES);
		for (unsigned i = 1; i < names.count; i++)
			assert(strlen(names.frames[i].name) > 0);
	}
}
