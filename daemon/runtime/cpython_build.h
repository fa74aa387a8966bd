/* Recognises a CPython interpreter in an ELF file. Runs in the reader. */
#pragma once

#include <stdint.h>

#include "python_layout.h"

struct binary;

enum cpython_variant {
	CPYTHON_FREE_THREADED = 1,
	CPYTHON_TRACE_REFS = 2, /* every object has a longer header */
};

#define CPYTHON_EVAL_PARTS 4

/* Plain bytes that cross from the reader to the daemon, which must not trust them. */
struct cpython_build {
	uint32_t version; /* as PY_VERSION_HEX, with micro 0 before 3.11; 0 if it is no interpreter
			   */
	uint32_t variant; /* enum cpython_variant */
	uint64_t runtime; /* as in struct python_build */
	struct python_lists lists; /* zero unless the build states them */
	uint32_t padding;
	/* The eval loop and the parts that the compiler moved out of it, as offsets in the file. */
	struct cpython_range {
		uint64_t start, end;
	} eval[CPYTHON_EVAL_PARTS];
};

void cpython_detect(struct binary *binary, struct cpython_build *build);
