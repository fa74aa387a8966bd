/* A segment's tables as bytes. */
#pragma once

#include "base/cursor.h"
#include "history/tables.h"

void tables_encode(const struct tables *tables, struct buffer *body);

/* Stacks and series, which are most of a file, wait until it is known how many are needed. */
struct waiting_tables {
	struct waiting_table {
		uint32_t count; /* with entry 0 */
		struct cursor columns[TABLE_MAX_WIDTH];
	} tables[TABLE_COUNT];
};

/* All the other tables, into freshly initialised ones. */
bool tables_decode_names(struct cursor *body, struct tables *tables,
			 struct waiting_tables *waiting);
/* The first `count` series, at least one, and their stacks. If both succeed, every reference is
 * sound. */
bool tables_decode_series(struct waiting_tables *waiting, struct tables *tables, uint64_t count);

/* A difference of either sign as a small number, and back. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

/* A count of things that take at least a byte each. */
static inline size_t decode_count(struct cursor *body)
{
	uint64_t count = cursor_varint(body);
	if (count > body->left)
		cursor_fail(body);
	return body->failed ? 0 : count;
}
