/* Inside the inspector, for the files that ask its questions. */
#pragma once

#include "base/hash.h"
#include "sandbox/inspector.h"
#include "sandbox/worker.h"

/*
 * Files that a server stands behind have workers of their own, so that one which hangs neither
 * delays local files nor keeps them open. Their opener also runs the errands that can wait.
 */
enum worker_id {
	WORKER_OPENER,
	WORKER_RULES,
	WORKER_NAMES,
	WORKER_SLOW_OPENER,
	WORKER_SLOW_RULES,
	WORKER_SLOW_NAMES,
	WORKER_TEXT,
	WORKER_LISTER, /* the opener for probes, whose searches must not delay a sample */
	WORKER_PROBER,
	WORKER_COUNT,
};

/* What may be set aside, after it has hung a child. */
enum place_kind {
	PLACE_DEVICE,
	PLACE_PROCESS,
	PLACE_PATH,
	PLACE_TEMPORARY_FILES,
	PLACE_CONTAINER_STATE,
	PLACE_LISTING,
	PLACE_PROBING,
};

static inline uint64_t place_of(enum place_kind kind, uint64_t which)
{
	return hash_pair(kind, which) | 1;
}

struct file_table {
	VECTOR(struct opened_file *) files;
	struct hash_table by_id;
	uint64_t harmful[256]; /* a ring of the ids that crashed a reader */
	uint64_t harmful_count, opened, failed, reopened;
};

struct inspector {
	struct crew crew;
	struct worker workers[WORKER_COUNT];
	uint64_t last_handle;

	bool source_lines;
	struct buffer debug_dirs; /* absolute, each ended by a NUL */
	char *(*fetch)(const char *build_id, void *context);
	void *fetch_context;

	uint64_t refused_maps[16]; /* by pid: the start of the last process that was warned of */
	struct file_table files;
};
