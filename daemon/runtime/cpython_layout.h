/* The table of the CPython versions that can be read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "python_layout.h"

#define CPYTHON_SUPPORTED "3.8 to 3.14"

/* An alpha or a beta, during which the structures still change. */
static inline bool cpython_is_prerelease(uint32_t version)
{
	return (version & 0xf0) < 0xc0;
}

/* `version` is as PY_VERSION_HEX and `variant` holds enum cpython_variant. NULL if unknown. */
const struct python_layout *cpython_layout(uint32_t version, uint32_t variant);
