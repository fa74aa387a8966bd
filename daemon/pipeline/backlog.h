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
	uint64_t file_answers, name_answers; /* how many there were when we last looked */
};

/* Drops the samples that still wait. */
void backlog_release(struct backlog *backlog);

/* Takes over the contents of `raw`, and leaves it zeroed. */
void backlog_add(struct backlog *backlog, struct raw_sample *raw, struct process *process,
		 struct window *window);
/* Drops the samples of a window that will never be delivered. */
void backlog_drop(struct backlog *backlog, const struct window *window);
/* Moves on the samples whose answers have come. With `all`, looks at every one of them. */
void backlog_advance(struct backlog *backlog, bool all);
/* Whether names should be asked for now, rather than be put off. */
bool backlog_is_filling(const struct backlog *backlog);
void backlog_report(const struct backlog *backlog, gauge_fn *gauge, void *context);
