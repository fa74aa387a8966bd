#include "format/source.h"

#include <errno.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache. */
#define READ_SIZE ((size_t)128 * 1024)

static ssize_t pull_fd(void *state, char *to, size_t room, struct error *error)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(*(int *)state, to, room));
	return got < 0 ? error_set(error, -errno, "%s", strerror(errno)) : got;
}

struct source source_from_fd(int fd)
{
	return (struct source){ .pull = pull_fd, .close = free, .state = xmemdup(&fd, sizeof(fd)) };
}

struct source source_from_memory(const void *bytes, size_t size)
{
	return (struct source){ .next = size ? bytes : "", .left = size, .ended = true };
}

void source_release(struct source *source)
{
	if (source->close)
		source->close(source->state);
	buffer_release(&source->storage);
	*source = (struct source){};
}

int source_fill(struct source *source, size_t wanted, struct error *error)
{
	if (source->ended || source->left >= wanted)
		return 0;

	struct buffer *storage = &source->storage;
	if (source->left)
		memmove(storage->items, source->next, source->left);
	while (!source->ended && source->left < wanted) {
		vector_reserve(storage, source->left + READ_SIZE);
		source->next = storage->items;
		ssize_t got = source->pull(source->state, storage->items + source->left, READ_SIZE,
					   error);
		if (got < 0)
			return (int)got;
		source->left += got;
		source->ended = got == 0;
	}
	return 0;
}
