#include "binary/extent.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

struct extent extent_of(struct byte_source *source, uint64_t offset, uint64_t size,
			uint64_t address)
{
	if (offset > source->size)
		return (struct extent){};
	return (struct extent){ source, offset, MIN(size, source->size - offset), address };
}

struct extent extent_slice(const struct extent *extent, uint64_t at, uint64_t size)
{
	if (at > extent->size)
		return (struct extent){};
	return (struct extent){ extent->source, extent->offset + at, MIN(size, extent->size - at),
				extent->address + at };
}

static bool source_read(struct byte_source *source, uint64_t offset, uint8_t *to, size_t size)
{
	if (source->bytes) {
		memcpy(to, source->bytes + offset, size);
		return true;
	}
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(source->fd, to + done, size - done, (off_t)(offset + done));
		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0) {
			source->failed = true;
			return false;
		}
		done += (size_t)got;
	}
	return true;
}

bool extent_read(const struct extent *extent, uint64_t at, void *to, size_t size)
{
	if (at > extent->size || size > extent->size - at)
		return false;
	return size == 0 || source_read(extent->source, extent->offset + at, to, size);
}

char *extent_string(const struct extent *extent, uint64_t at, struct buffer *text)
{
	enum { STEP = 256 };

	text->count = 0;
	while (at < extent->size && text->count < EXTENT_STRING_LIMIT) {
		size_t size = MIN(STEP, extent->size - at);
		char *piece = vector_extend(text, size);
		size_t length = extent_read(extent, at, piece, size) ? strnlen(piece, size) : 0;
		text->count -= size - length;
		if (length < size)
			break;
		at += size;
	}
	return buffer_text(text);
}

struct cursor window_at(struct window *window, uint64_t at, uint64_t size)
{
	const struct extent *extent = window->extent;
	const struct cursor failure = { .failed = true };

	if (at >= extent->size)
		return failure;
	size = MIN(size, extent->size - at);
	if (size > WINDOW_LIMIT)
		return failure;
	if (extent->source->bytes)
		return cursor_over(extent->source->bytes + extent->offset + at, size);

	struct buffer *held = &window->held;
	if (!held->count || at < window->start || at + size > window->start + held->count) {
		size_t wanted = MIN(MAX(size, window->read_ahead), extent->size - at);
		vector_reserve(held, wanted);
		held->count = 0;
		if (!extent_read(extent, at, held->items, wanted))
			return failure;
		held->count = wanted;
		window->start = at;
	}
	return cursor_over(held->items + (at - window->start), size);
}

void window_release(struct window *window)
{
	buffer_release(&window->held);
}
