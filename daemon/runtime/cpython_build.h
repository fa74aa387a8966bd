/* Recognises a CPython interpreter in an ELF file. Runs in the reader. */
#pragma once

#include <stdint.h>

struct binary;

/* Plain bytes that cross from the reader to the daemon, which must not trust them. */
struct cpython_build {
	uint32_t version; /* as PY_VERSION_HEX; 0 if the file holds no interpreter */
};

void cpython_detect(struct binary *binary, struct cpython_build *build);
