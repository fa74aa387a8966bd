/* Samples on their way into a window. Most pass straight through; some wait for rules or names. */
#pragma once

#include "pipeline/stack.h"

DEFINE_VECTOR(sample_queue, struct sample *);

struct backlog {
	struct files *files;
	struct stack_builder builder;
	struct sample_queue unwinding, naming; /* oldest first */
	size_t bytes, max_bytes;
	uint64_t hurried;
};

/* Drops the samples that still wait. */
void backlog_release(struct backlog *backlog);

/* Takes over the contents of `raw`, and leaves it zeroed. */
void backlog_add(struct backlog *backlog, struct raw_sample *raw, struct process *process,
		 struct window *window);
/* Moves on the samples whose answers have come, and hurries those that have waited too long. */
void backlog_advance(struct backlog *backlog);
/* Whether names should be asked for now, rather than at the next regular time. */
bool backlog_is_filling(const struct backlog *backlog);
void backlog_report(const struct backlog *backlog, gauge_fn *gauge, void *context);
