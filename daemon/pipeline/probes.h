/* The pipeline's spans as a whole: finding probes, attaching them, and taking in what they say. */
#pragma once

#include "pipeline/probe_options.h"
#include "pipeline/sources.h"

struct pipeline;
struct probes;

/* Sets `*out` also on failure. The other functions accept NULL, and then do nothing. */
int probes_new(struct pipeline *pipeline, const struct probe_options *options, struct probes **out,
	       struct error *error);
/* After the inspector, and before the processes. */
void probes_free(struct probes *probes);

/* Call it whenever the pipeline works. */
void probes_work(struct probes *probes);
/* Call it every few seconds. */
void probes_sweep(struct probes *probes);
/* Whether every span that ended before this time is in its window. */
bool probes_have_drained(const struct probes *probes, uint64_t time_ns);
/* Before a recording's last window is sealed. */
void probes_finish(struct probes *probes);
void probes_report(const struct probes *probes, gauge_fn *gauge, void *context);
