/*
 * Runs of bytes in a foreign file. They are read with pread rather than mapped, so that they take
 * no memory between questions and a file that shrinks gives an error instead of SIGBUS.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* An open file, or an image in memory. */
struct byte_source {
	int fd;
	const uint8_t *bytes; /* if set, `fd` is not used */
	uint64_t size;
	bool failed; /* a read within `size` came up short: nothing derived from it can be trusted
		      */
};

/* A zeroed extent is empty. */
struct extent {
	struct byte_source *source;
	uint64_t offset, size;
	uint64_t address; /* where its first byte was linked */
};

/* Cut to what the source holds. */
struct extent extent_of(struct byte_source *source, uint64_t offset, uint64_t size,
			uint64_t address);
/* The part from `at` on, cut to what the extent holds. */
struct extent extent_slice(const struct extent *extent, uint64_t at, uint64_t size);

bool extent_read(const struct extent *extent, uint64_t at, void *to, size_t size);
/* Replaces `text` with the string at `at`, cut to EXTENT_STRING_LIMIT; "" if there is none. */
char *extent_string(const struct extent *extent, uint64_t at, struct buffer *text);
#define EXTENT_STRING_LIMIT 8192

/* Reads ahead in an extent, for parsers that move mostly forward. */
struct window {
	const struct extent *extent;
	size_t read_ahead;
	uint64_t start;
	struct buffer held;
};

#define WINDOW_LIMIT (16u << 20)

/*
 * `size` bytes from `at`, or as many as the extent has left. Valid until the next call. A failed
 * cursor if they cannot be read or are more than WINDOW_LIMIT.
 */
struct cursor window_at(struct window *window, uint64_t at, uint64_t size);
void window_release(struct window *window);
