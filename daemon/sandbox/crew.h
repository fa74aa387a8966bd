/*
 * What all workers share: the children that were given up on, the places that hung them, and the
 * questions that fail without being asked.
 */
#pragma once

#include <stdbool.h>
#include <systemd/sd-event.h>

#include "sandbox/question.h"

struct crew {
	sd_event *loop;
	uint64_t max_memory; /* the daemon's budget, or 0 */
	struct question_queue failing;
	sd_event_source *failing_source;

	LIST_HEAD(, abandoned_child) abandoned;
	size_t abandoned_count;
	VECTOR(struct place_aside) aside;

	uint64_t crashes, kills, stalls, overruns;
	uint64_t ended_cpu_ns;
};

int crew_init(struct crew *crew, sd_event *loop);
/* Gives the killed children a moment to end, so that their files are closed on return. */
void crew_release(struct crew *crew);

/* Answers the question with `failure`, from the event loop. */
void crew_fail(struct crew *crew, struct question *question, int failure);

/* Takes a killed child, which may not end for a long time. `place` hung it, or is 0. */
void crew_abandon(struct crew *crew, int pid_fd, uint64_t place);
/* A place stays aside for a minute, and as long as the child that it hung cannot end. */
bool crew_is_aside(struct crew *crew, uint64_t place);
