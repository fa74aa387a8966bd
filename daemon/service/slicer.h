/* The daemon's own recording, cut into numbered slots. */
#pragma once

#include "service/engine.h"
#include "service/timeline.h"

struct slicer;

struct slicer_start {
	uint64_t first_slot;
	int64_t age_clock_ns;
	/* Once for each slot, in order. The window bears the stamp's times, and is only lent. */
	void (*deliver)(const struct profile *window, const struct slot_stamp *stamp, bool last,
			void *context);
	void *context;
};

int slicer_new(sd_event *loop, const struct settings *settings, const struct slicer_start *start,
	       struct slicer **out, struct error *error);
void slicer_free(struct slicer *slicer);

/* Whether it is still finishing the recording that an earlier change replaced. */
bool slicer_is_changing(const struct slicer *slicer);
/* Goes from `old` to `settings` without a gap, or fails and goes on as before. */
int slicer_change(struct slicer *slicer, const struct settings *old,
		  const struct settings *settings, struct error *error);

/* Ends the open slot, at once unless it has only just begun, and gives its number. */
uint64_t slicer_cut(struct slicer *slicer);
/* The last slot follows. */
void slicer_stop(struct slicer *slicer);
/* From now on no slot waits for names. */
void slicer_hurry(struct slicer *slicer);

const struct timeline *slicer_timeline(const struct slicer *slicer);
struct engine *slicer_engine(const struct slicer *slicer);

/* Since the daemon started. */
struct slicer_totals {
	uint64_t delivered_slot; /* the last one's number */
	uint64_t samples, cpu_ns;
	double recent_samples_per_second;
	const struct profile *counters;
};
struct slicer_totals slicer_totals(const struct slicer *slicer);
