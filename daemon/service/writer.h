/* One round of work on the disk: save, export, tidy. It blocks, so a job runs it. */
#pragma once

#include "history/history.h"

struct finished_interval {
	int64_t start_ns, age_clock_ns;
	uint64_t after_slot, through_slot;
};
DEFINE_VECTOR(interval_list, struct finished_interval);

struct writer_task {
	const char *path;
	struct history history;
	struct segment_list unsaved;
	struct interval_list unexported;
	unsigned export_formats;
	int64_t age_clock_ns;
	bool skip_tidying;
};

/* Kept up to date as the work goes on, in case it is killed. */
struct writer_result {
	size_t saved; /* how many of the segments */
	uint64_t cpu_ns;
	bool directory_replaced, more_to_tidy, summarized;
	struct history history;
	struct history_summary summary;
	struct error failure; /* "" if there was none */
};

void writer_run(const struct writer_task *task, struct writer_result *result);
