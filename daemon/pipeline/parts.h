/* The pipeline's own state, for pipeline.c, recording.c and budget.c. */
#pragma once

#include "capture/events.h"
#include "capture/waits.h"
#include "pipeline/backlog.h"
#include "pipeline/meter.h"
#include "pipeline/pipeline.h"
#include "pipeline/probes.h"

/* Running totals. */
struct spending {
	uint64_t time_ns, cpu_ns, profile_bytes, overflows;
};

struct pipeline {
	struct sources sources;
	sd_event_source *ring_watch, *timer;
	struct cpus cpus;
	struct raw_sample *gathering; /* for each CPU */
	uint64_t drained_ns; /* every sample before this has left the ring */
	uint64_t regular_ns, swept_ns, aged_ns; /* when each chore was last done */

	struct files files;
	struct processes processes;
	struct sites sites;
	struct backlog backlog;
	struct jit_notices jit_notices;
	struct meter_options metering;
	struct probes *probes; /* or NULL */
	bool times_threads; /* see struct window */

	struct recording *recordings[RECORDING_SLOTS];
	uint32_t recordings_started;
	uint64_t windows_started;
	uint64_t bpf_ns;
	bool names_due;
	enum urgency name_urgency;
	bool met_fleeting; /* a new process, or JIT code: what names them may soon change */

	uint64_t max_memory;
	struct governor governor;
	struct spending spending; /* at the governor's last step; zero without a budget */
	uint64_t charged_ns;
	uint64_t budgeted_bytes, budgeted_overflows; /* of the windows delivered; of the ring */
};

/* Sets the regular drain to suit the recordings that are running. */
void pipeline_set_timer(struct pipeline *pipeline);

struct recording {
	struct pipeline *pipeline;
	uint32_t id;
	struct recording_options options;
	uint64_t period_ns, started_ns;
	struct events *events; /* NULL once stopped */
	struct waits *waits; /* for EVENT_WALL, until it is stopped */
	struct meter *meter;
	unsigned cpu_count;
	struct window *oldest, *newest;
	uint64_t sample_count;
	struct recording_counts counted; /* how much of BPF's counts is in our windows */
};

/* NULL if that recording has ended. */
struct recording *recording_find(const struct pipeline *pipeline, uint32_t id);
struct window *recording_window(const struct recording *recording, uint64_t time_ns);

/* Moves BPF's counts of what it lost into the windows. */
void recordings_count_losses(struct pipeline *pipeline);
/* Whether some window has ended and is yet to be delivered. */
bool recordings_are_due(const struct pipeline *pipeline);
void recordings_deliver(struct pipeline *pipeline);
void recording_free(struct recording *recording);

/* Call it with each regular drain. */
void budget_review(struct pipeline *pipeline);
/* Tells BPF what share of the recording's ticks get a stack. */
void budget_apply(const struct recording *recording);
