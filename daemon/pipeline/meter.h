/* One recording's readings of resources: of processes, of CPUs and, in a series, of devices. */
#pragma once

#include "pipeline/process_meter.h"

struct meter;

struct meter_options {
	const struct sources *sources;
	struct census *census;
	struct processes *processes;
	sd_event *loop;
	bool series; /* read several times a second, rather than only as a window ends */
};

/* Does the slow part of starting. */
struct meter *meter_new(const struct meter_options *options);
/* Before the windows that it still holds back. */
void meter_free(struct meter *meter);

/*
 * Closes the readings of the window that has just ended, if there is one, and goes on in `next`.
 * With NULL it stops. May drain the ring.
 */
void meter_move_to(struct meter *meter, struct window *next, bool with_processes);

/* See process_meter_label(). */
void meter_label(struct meter *meter, bool now);
/* A record from the ring. */
void meter_take(struct meter *meter, const struct usage_record *usage);

void meter_report(const struct meter *meter, gauge_fn *gauge, void *context);
