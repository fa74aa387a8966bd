/* Pairs what the probes report into spans, and adds them to every recording. */
#pragma once

#include "capture/span_program.h"
#include "pipeline/open_spans.h"
#include "pipeline/span_function.h"
#include "pipeline/window.h"

struct pipeline;

struct span_intake {
	struct pipeline *pipeline;
	const struct span_functions *functions;
	const struct selection *units; /* NULL unless this is the daemon */
	struct span_program *program; /* NULL until something is to be probed */
	sd_event_source *ring_watch;
	uint64_t drained_ns; /* every record before this has left the ring */

	struct open_spans open;
	uint64_t shed, ring_full; /* how much of BPF's counts is in the windows */
	uint64_t taken, dropped, evicted;
	struct thread_labels {
		uint64_t key;
		uint32_t id;
		bool wanted;
	} labels[256];
};

void span_intake_init(struct span_intake *intake, struct pipeline *pipeline,
		      const struct span_functions *functions, const struct selection *units);
void span_intake_release(struct span_intake *intake);

/* Loads the program, unless that has been done. */
int span_intake_start(struct span_intake *intake, struct error *error);
void span_intake_drain(struct span_intake *intake);
/* Adds to a counter of every recording. */
void span_intake_count(struct span_intake *intake, const char *counter, uint64_t count);
/* Gives up on the spans of processes that have ended. Call it every few seconds. */
void span_intake_sweep(struct span_intake *intake);
/* Before the last window of `record` is delivered: spans that are still open go in as unmatched. */
void span_intake_finish(struct span_intake *intake);
void span_intake_report(const struct span_intake *intake, gauge_fn *gauge, void *context);
