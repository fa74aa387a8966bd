/*
 * One ELF file: its unwind rules, symbols and lines, each read on first use.
 *
 * The file may be hostile, so only the reader calls this. Offsets are positions in the file, as a
 * mapping gives them; addresses are those of the file as it was linked.
 */
#pragma once

#include <libelf.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/vector.h"
#include "unwind_rule.h"

struct binary;

#define BUILD_ID_TEXT_SIZE 129

/* Takes `fd`, also on failure. -ENOEXEC if it is not a 64-bit ELF file for this machine. */
int binary_open(int fd, struct binary **out);
void binary_free(struct binary *binary);
DEFINE_AUTO_PTR(binary);

/* In hexadecimal; "" if there is none. */
const char *binary_build_id(const struct binary *binary);
/* The file name in .gnu_debuglink; "" if there is none. */
const char *binary_debuglink(const struct binary *binary);
/* Takes `fd`. -ESTALE, and nothing changes, unless the build-id or the debuglink's CRC matches. */
int binary_attach_debug_file(struct binary *binary, int fd);
/*
 * The build-id of the file that dwz has moved part of the DWARF to, where the names of inlined
 * functions then are. False if there is none. Ask after attaching the debug file.
 */
bool binary_shared_debug_id(const struct binary *binary, char build_id[BUILD_ID_TEXT_SIZE]);
/* Where the build put that file: untrusted, and perhaps relative. */
bool binary_shared_debug_path(const struct binary *binary, char path[PATH_MAX]);
/* Takes `fd`. -ESTALE, and nothing changes, unless it has that build-id. */
int binary_attach_shared_debug_file(struct binary *binary, int fd);

/* About how many bytes of heap it holds. */
size_t binary_memory(const struct binary *binary);
/* Gives back the pages that reading DWARF has mapped. Cheap: call it after each batch of names. */
void binary_drop_pages(struct binary *binary);
/* Frees all that it holds for lines. They are read again if they are asked for. */
void binary_drop_lines(struct binary *binary);

DEFINE_VECTOR(unwind_rows, struct unwind_row);

/*
 * Replaces `rows` with the rules for the offsets from block << UNWIND_BLOCK_BITS on. The first row
 * is at 0, offsets rise, and neighbours differ.
 */
void binary_rules(struct binary *binary, uint64_t block, struct unwind_rows *rows);

struct source_frame {
	const char *name; /* demangled; NULL if no symbol covers the address */
	const char *file; /* NULL if unknown */
	uint32_t line, start_line; /* 0 if unknown */
};

#define CODE_MAX_FRAMES 32

struct code_names {
	uint64_t address;
	uint64_t function_start; /* from the symbol or else the CFI; else the address itself */
	unsigned count; /* at least 1 */
	struct source_frame frames[CODE_MAX_FRAMES]; /* the function, then what it inlines there */
};

/* False if no executable segment holds the offset. */
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);

/*
 * Reads DWARF only if `lines` is set. The strings are valid until the next call on `binary`.
 * After its last call, the caller must check that the file has not changed.
 */
void binary_names(struct binary *binary, uint64_t address, bool lines, struct code_names *names);

/* For the runtimes' detectors. */
Elf *binary_elf(const struct binary *binary);
/* Looks among the exported symbols alone, which is cheap. */
bool binary_find_export(struct binary *binary, const char *name, uint64_t *address, uint64_t *size);
/* Copies what the file holds at a linked address. */
bool binary_read(struct binary *binary, uint64_t address, void *to, size_t size);
