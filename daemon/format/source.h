/* A stream of bytes with a window to look ahead through. Sources stack: see gzip.h and utf16.h. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/log.h"

struct source {
	/* The window: bytes that have been read and not yet skipped. Filling moves them. */
	const char *next;
	size_t left;
	bool ended; /* nothing follows the window */

	/* Gives up to `room` bytes, 0 at the end, or a negative errno with the reason. */
	ssize_t (*pull)(void *state, char *to, size_t room, struct error *error);
	void (*close)(void *state);
	void *state;
	struct buffer storage;
};

/* Neither takes ownership. `AUTO(source) source = source_from_fd(fd);` */
struct source source_from_fd(int fd);
struct source source_from_memory(const void *bytes, size_t size);
void source_release(struct source *source);

/* Reads until the window holds `wanted` bytes or the stream ends. */
int source_fill(struct source *source, size_t wanted, struct error *error);

static inline void source_skip(struct source *source, size_t size)
{
	source->next += size;
	source->left -= size;
}

static inline bool source_starts_with(const struct source *source, const char *bytes, size_t size)
{
	return source->left >= size && memcmp(source->next, bytes, size) == 0;
}
