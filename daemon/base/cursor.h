/*
 * The bounds-checked reader that every parser goes through. A read past the end sets `failed`,
 * empties the cursor and gives zero, so a parser may check once, after a run of reads.
 * Integers are in the host's byte order, which is little-endian on every supported machine.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *next;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .next = bytes, .left = size };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->left = 0;
	cursor->failed = true;
}

/* Steps over `size` bytes and gives them, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
	if (size > cursor->left) {
		cursor_fail(cursor);
		return NULL;
	}
	const uint8_t *bytes = cursor->next;
	if (size)
		cursor->next += size;
	cursor->left -= size;
	return bytes;
}

static inline bool cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *bytes = cursor_take(cursor, size);
	if (bytes)
		memcpy(to, bytes, size);
	return !cursor->failed;
}

/* The next `size` bytes as a cursor of their own. */
static inline struct cursor cursor_split(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor_take(cursor, size);
	return (struct cursor){ .next = bytes, .left = bytes ? size : 0, .failed = cursor->failed };
}

/* A new cursor that starts `offset` bytes into this one. */
static inline struct cursor cursor_at(struct cursor cursor, size_t offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

#define CURSOR_INTEGER(name, type)                                                                 \
	static inline type cursor_##name(struct cursor *cursor)                                    \
	{                                                                                          \
		type value = 0;                                                                    \
		cursor_copy(cursor, &value, sizeof(value));                                        \
		return value;                                                                      \
	}
CURSOR_INTEGER(u8, uint8_t)
CURSOR_INTEGER(u16, uint16_t)
CURSOR_INTEGER(u32, uint32_t)
CURSOR_INTEGER(u64, uint64_t)

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
		uint8_t byte = *cursor->next++;
		cursor->left--;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

/* The same, for long runs of numbers whose sizes the processor cannot predict. */
static inline uint64_t cursor_varint_mixed(struct cursor *cursor)
{
	uint32_t word = UINT32_MAX;
	if (cursor->left >= sizeof(word))
		memcpy(&word, cursor->next, sizeof(word));
	uint32_t ends = ~word & 0x80808080;
	if (__builtin_expect(!ends, false))
		return cursor_varint(cursor);

	size_t size = (unsigned)__builtin_ctz(ends) / 8 + 1;
	cursor->next += size;
	cursor->left -= size;
	word &= ends ^ (ends - 1);
	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	return (word & 0x3fff) | (word >> 16) << 14;
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* A NUL-terminated string; "" if it has no end. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = cursor->left ? memchr(cursor->next, 0, cursor->left) : NULL;
	if (!end) {
		cursor_fail(cursor);
		return "";
	}
	return cursor_take(cursor, (size_t)(end - cursor->next) + 1);
}
