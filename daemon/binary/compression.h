/* Debug sections, which may be compressed with zlib or zstd, and MiniDebugInfo's xz. */
#pragma once

#include "binary/elf_file.h"

enum packing { PACKING_NONE, PACKING_ZLIB, PACKING_ZSTD };

struct packed_section {
	struct extent stored;
	enum packing packing;
	uint64_t size; /* once unpacked; 0 if the section is missing or its packing unknown */
};

/* Finds `.debug_NAME`, or the older `.zdebug_NAME`. */
struct packed_section packed_section_find(struct elf_file *file, const char *name);
/* Fills `size` bytes at `to`, or fails. */
bool packed_section_unpack(const struct packed_section *section, uint8_t *to);

/* The caller frees the result. NULL if the data is damaged or unpacks to more than `limit`. */
void *xz_unpack(const struct extent *stored, size_t limit, size_t *size);
