/*
 * The writer's side of a history. All of its state is in its files, each of which appears whole or
 * not at all, so it may be killed at any moment. Every call may block on the disk.
 *
 * Ages are measured on the age clock, which the writer passes in and each file records. It runs
 * at the pace of the real clock and ignores its steps, so that a wrong date expires nothing.
 */
#pragma once

#include "history/catalog.h"
#include "history/disk.h"

struct history_limits {
	uint64_t max_age_ns, max_bytes;
	uint64_t keep_exports_ns;
	unsigned keep_free_percent;
	uint64_t max_memory; /* see base/memory_budget.h */
};

/* Plain data, which a child process can hand back. */
struct history {
	int output_fd, segments_fd; /* the second holds the lock */
	struct file_owner owner; /* of the directory of segments, and so of what root writes */
	const struct disk *disk;
	struct history_limits limits;
	uint64_t ceiling_bytes; /* our size when the disk last had enough free */
	struct damage_list damaged;
};

/*
 * Creates the directories if need be, and takes the lock; -EBUSY if another writer has it.
 * `history` starts with its disk and limits set.
 */
int history_open(struct history *history, const char *path, struct error *error);
void history_close(struct history *history);
/* False once the directory has been deleted or moved. */
bool history_is_at(const struct history *history, const char *path);

int history_save(const struct history *history, const struct segment *segment,
		 enum compression level, struct error *error);

/* One step of expiry, thinning or compaction. Returns 1 after a step, 0 if none is due. */
int history_tidy(struct history *history, int64_t age_clock_ns, struct error *error);

struct history_summary {
	int64_t start_ns, end_ns; /* 0 if it is empty */
	uint64_t covered_ns, thinned_ns;
	uint64_t bytes, export_bytes, allowed_bytes;
	uint64_t reach_ns, full_detail_reach_ns; /* at the present rate; 0 if unknown */
	unsigned files, unreadable_files;
	bool disk_is_low;
	uint64_t last_slot;
	int64_t newest_end_ns, newest_age_clock_ns;
};
int history_summarize(struct history *history, struct history_summary *summary,
		      struct error *error);

/* What the age clock reads when a writer starts at `now_ns`. */
int64_t history_resume_age_clock(const struct history_summary *summary, int64_t now_ns);
