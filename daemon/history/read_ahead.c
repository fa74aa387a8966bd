#include "history/read_ahead.h"

#include <malloc.h>

/* A smaller file is not worth a thread. */
#define LEAST_BODY_BYTES (64 << 10)

static void *load(void *context)
{
	struct read_ahead *ahead = context;
	catalog_load(ahead->dir_fd, &ahead->entry, &ahead->segment, NULL);
	return NULL;
}

static struct segment *finish(struct read_ahead *ahead)
{
	if (TAKE_LEAVING(ahead->started, false))
		pthread_join(ahead->thread, NULL);
	return TAKE(ahead->segment);
}

void read_ahead_release(struct read_ahead *ahead)
{
	segment_free(finish(ahead));
}

void read_ahead_start(struct read_ahead *ahead, int dir_fd, const struct catalog_entry *entry)
{
	read_ahead_release(ahead);
	/* Or each thread would keep the memory that the other could use next. */
	mallopt(M_ARENA_MAX, 1);
	ahead->dir_fd = dir_fd;
	ahead->entry = *entry;
	ahead->started = entry->header.body_size >= LEAST_BODY_BYTES &&
			 pthread_create(&ahead->thread, NULL, load, ahead) == 0;
}

int read_ahead_load(struct read_ahead *ahead, int dir_fd, const struct catalog_entry *entry,
		    struct segment **out, struct error *error)
{
	AUTO_PTR(segment) ready = finish(ahead);
	if (!ready || ahead->entry.first_slot != entry->first_slot ||
	    ahead->entry.last_slot != entry->last_slot)
		return catalog_load(dir_fd, entry, out, error);
	*out = TAKE(ready);
	return 0;
}
