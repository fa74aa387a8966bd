/* A growable run of bytes, for building messages and files. A zeroed buffer is empty. */
#pragma once

#include <stdio.h>

#include "base/vector.h"

DEFINE_VECTOR(buffer, char);

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(vector_extend(buffer, size), bytes, size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
	vector_reserve(buffer, buffer->count + 10);
	char *next = buffer->items + buffer->count;
	for (; value >= 0x80; value >>= 7)
		*next++ = (char)(value | 0x80);
	*next++ = (char)value;
	buffer->count = next - buffer->items;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The contents with a NUL after them, which `count` leaves out. Valid until the next change. */
char *buffer_text(struct buffer *buffer);

/* A stream that appends to the buffer when it is flushed. Unlike open_memstream's, it grows in
 * place. */
FILE *buffer_stream(struct buffer *buffer);

/* Appends the rest of `fd`. Returns 0, -EFBIG once the buffer exceeds `limit`, or read's error. */
int buffer_read_fd(struct buffer *buffer, int fd, size_t limit);
int buffer_read_file(struct buffer *buffer, int dir_fd, const char *path, size_t limit);
