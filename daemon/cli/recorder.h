/* One recording from start to finish, for `record` and for the sampler that it runs under sudo. */
#pragma once

#include "cli/options.h"
#include "cli/span_setup.h"
#include "pipeline/pipeline.h"

#define RECORD_HZ 997

struct recorder_options {
	struct selection selection;
	unsigned hz;
	enum sampled_event event;
	const char *cpus;
	bool sample_times, no_inline, interpreter_frames, allow_unsafe_kernel;
	struct word_list debug_dirs;
	struct span_setup spans;
};
void recorder_options_release(struct recorder_options *options);

/* As --event spells it. */
const char *event_name(enum sampled_event event);

/* For an option_group whose target is a struct recorder_options. SELECT is a group of its own. */
extern const struct option_spec recorder_option_specs[];
/* Likewise, for a command that keeps the profile: what it holds. */
extern const struct option_spec recorder_content_specs[];

/* Zeroed, it has not started. */
struct recorder {
	sd_event *loop;
	struct pipeline *pipeline;
	struct recording *recording;
	struct profile *profile;
	const bool *impatient; /* or NULL: once it is true, finishing waits for no more names */
};

int recorder_start(struct recorder *recorder, sd_event *loop,
		   const struct recorder_options *options, struct error *error);
/* Stops sampling, and runs the loop until every sample is named. */
int recorder_finish(struct recorder *recorder, struct profile **out, struct error *error);
void recorder_release(struct recorder *recorder);
