/* From a linker's symbol to the name that the programmer wrote. */
#pragma once

#include "base/buffer.h"

#define DEMANGLED_LIMIT 2048

/*
 * Appends the name to `to`: C++ and Rust demangled, without parameter lists, ABI tags, hashes or
 * the suffixes of a compiler's clones. It is cut to DEMANGLED_LIMIT bytes.
 */
void demangle(const char *symbol, struct buffer *to);
