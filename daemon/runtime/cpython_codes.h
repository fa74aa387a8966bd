/*
 * The code objects that BPF has sent, by id, in two generations of bounded size.
 *
 * When the newer generation is full, the older one is dropped and the epoch changes. BPF must then
 * be told, and sends each code object again when it next meets it. Stacks that were sent before
 * that still find theirs in what is now the older generation.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "runtime/cpython_lines.h"

/* The name of a Python frame whose code object could not be read, or has been evicted. */
#define CPYTHON_UNKNOWN_NAME "[unknown]"

struct cpython_code {
	uint64_t id;
	char *name, *file; /* in UTF-8, but for the bytes of a path that were not valid in it */
	uint32_t first_line;
	struct line_runs lines;
	struct buffer table; /* the pieces so far of a line table that is still arriving */
};

struct cpython_generation {
	VECTOR(struct cpython_code) codes;
	struct hash_table by_id;
	size_t bytes;
};

/* Zeroed and given a cap, it is empty. */
struct cpython_codes {
	size_t generation_cap; /* in bytes */
	struct cpython_generation newer, older;
	uint64_t epoch;
	uint64_t evicted;
};

void cpython_codes_release(struct cpython_codes *codes);

/* Starts a new generation, full or not. */
void cpython_codes_age(struct cpython_codes *codes);

/* Takes in a RECORD_PYTHON_CODE, or ignores a malformed one. */
void cpython_codes_add(struct cpython_codes *codes, const void *record, size_t size);

/* NULL if unknown. Valid until the next cpython_codes_add(). */
const struct cpython_code *cpython_codes_find(const struct cpython_codes *codes, uint64_t id);

/* `instruction` is as in struct python_frame. 0 if it has no line. */
uint32_t cpython_code_line(const struct cpython_code *code, uint32_t instruction);
