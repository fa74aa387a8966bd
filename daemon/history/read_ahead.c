#include "history/read_ahead.h"

/* A smaller file is not worth a thread. */
#define LEAST_BODY_BYTES (64 << 10)

static void load(void *context)
{
	struct read_ahead *ahead = context;
	catalog_load(ahead->dir_fd, &ahead->entry, &ahead->segment, NULL);
}

static struct segment *finish(struct read_ahead *ahead)
{
	errand_release(&ahead->errand);
	return TAKE(ahead->segment);
}

void read_ahead_release(struct read_ahead *ahead)
{
	segment_free(finish(ahead));
}

void read_ahead_start(struct read_ahead *ahead, int dir_fd, const struct catalog_entry *entry)
{
	read_ahead_release(ahead);
	ahead->dir_fd = dir_fd;
	ahead->entry = *entry;
	if (entry->header.body_size >= LEAST_BODY_BYTES)
		errand_start(&ahead->errand, load, ahead);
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
