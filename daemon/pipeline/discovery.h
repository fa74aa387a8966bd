/* Finds the files that the wanted processes run, from the start and as they map more. */
#pragma once

#include "capture/mapping_watch.h"
#include "pipeline/probed_files.h"

struct discovery {
	struct probed_files *files;
	const struct selection *selection, *units; /* the latter may be NULL */
	struct mapping_watch *watch;
	sd_event_source *news_source;
	bool missed_news;

	struct id_vector waiting; /* pids, of which the first `taken` have been asked about */
	size_t taken;
	struct hash_table waiting_index;
	struct keyed_table
		recent; /* by mapped_inode(): files just listed, and the news put off since */
	LIST_HEAD(, listing) listings;
	unsigned listing_count;
};

/* The members up to `units` are set. */
int discovery_start(struct discovery *discovery, sd_event *loop, struct error *error);
void discovery_release(struct discovery *discovery);

/* Looks at every wanted process but this one, which may be 0. */
void discovery_scan(struct discovery *discovery, pid_t except);
/* Looks at a file that the process is about to run. */
void discovery_expect(struct discovery *discovery, pid_t pid, const char *path);
/* Looks at one process at once, and then sets `*done`. False if it is not wanted. */
bool discovery_visit(struct discovery *discovery, pid_t pid, bool *done);

bool discovery_is_busy(const struct discovery *discovery);
/* Call it every few seconds. */
void discovery_sweep(struct discovery *discovery);
