/* Decodes a query's next file on another thread, while the present one is summed. */
#pragma once

#include "base/errand.h"
#include "history/catalog.h"

/* Zeroed, it is idle. It must not move meanwhile. */
struct read_ahead {
	struct errand errand;
	int dir_fd;
	struct catalog_entry entry;
	struct segment *segment; /* NULL if loading failed */
};
void read_ahead_release(struct read_ahead *ahead);

/* Only a hint. */
void read_ahead_start(struct read_ahead *ahead, int dir_fd, const struct catalog_entry *entry);

/* As catalog_load(). */
int read_ahead_load(struct read_ahead *ahead, int dir_fd, const struct catalog_entry *entry,
		    struct segment **out, struct error *error);
