/*
 * Work that may block or take memory, done in a short-lived child so that the event loop never
 * waits. The child sees the daemon's memory as it was at the start, and dies with the daemon.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <systemd/sd-event.h>

struct job;

struct job_spec {
	const char *name; /* the child's comm */
	int keep_fds[2]; /* all others are closed in the child, but for standard error; -1 for none
			  */
	size_t result_size;
	/* In the child. `result` starts zeroed, and is shared with the daemon. */
	void (*run)(void *result, void *context);
	/* In the daemon, after which the job is gone. `whole` is false if the child died. */
	void (*done)(const void *result, bool whole, void *context);
	void *context;
};

int job_start(sd_event *loop, const struct job_spec *spec, struct job **out);

/* Kills the child, if `job` is not NULL, and never calls `done`. */
void job_abandon(struct job *job);
