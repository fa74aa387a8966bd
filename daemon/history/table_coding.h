/* A segment's tables as bytes. */
#pragma once

#include "base/cursor.h"
#include "history/tables.h"

void tables_encode(const struct tables *tables, struct buffer *body);
/* Into freshly initialised tables. If it succeeds, every reference in them is sound. */
bool tables_decode(struct cursor *body, struct tables *tables);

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
