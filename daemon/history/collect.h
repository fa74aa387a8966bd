/* The engine behind every query: finds the wanted slots, on disk and in memory, and sums them. */
#pragma once

#include "history/catalog.h"
#include "history/query.h"

struct history_source {
	int dir_fd; /* of the segment files; -1 for none */
	const struct segment_list *unsaved; /* later slots, in order; or NULL */
	uint64_t through_slot; /* the last slot that may be counted; 0 for no limit */
};

struct collection {
	struct segment *sum; /* one slot */
	uint64_t last_slot;
	struct buffer warnings; /* lines */
	struct damage_list damaged;
};
void collection_release(struct collection *collection);

/* Fails as history_read() does. A file that cannot be read is left out with a warning. */
int history_collect(const struct history_source *source, const struct history_query *query,
		    struct collection *collection, struct error *error);
