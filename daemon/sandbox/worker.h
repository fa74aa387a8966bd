/*
 * A queue of questions, and the child that answers them, started on demand and replaced when it
 * dies or hangs. Besides the child's own results, a question may get those below.
 */
#pragma once

#include <errno.h>

#include "sandbox/child.h"
#include "sandbox/crew.h"
#include "sandbox/watchdog.h"

#define RESULT_CRASHED (-ECONNABORTED)
#define RESULT_OVERRAN (-ETIME) /* it took too much CPU time */
#define RESULT_HUNG (-ETIMEDOUT) /* its place is set aside */
#define RESULT_NO_CHILD (-ECHILD) /* none could be started, or kept alive */

struct worker_kind {
	const char *role; /* as `flamed sandbox` takes it */
	bool reader;
	bool retires; /* when it has long been idle, and `files` is 0 */
	struct watchdog_limits limits;
};

struct worker {
	const struct worker_kind *kind;
	struct crew *crew;
	size_t files;

	struct child child;
	bool greeted;
	uint64_t next_start_ns;
	sd_event_source *socket_source, *end_source, *timer;
	bool watching;
	struct watchdog watchdog;

	struct question_queue unsent, sent;
	size_t sent_count;
	size_t bytes_sent; /* of the first unsent question */
	struct buffer input;
};

void worker_init(struct worker *worker, struct crew *crew, const struct worker_kind *kind);
/* Drops its questions unanswered. */
void worker_release(struct worker *worker);

/* Starts the child ahead of the first question. */
int worker_start(struct worker *worker);
/* Takes the question until it is answered. */
void worker_ask(struct worker *worker, struct question *question);
