/* The part of VIEW that is about spans: --spans, --warmup, --during and --slowest. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"
#include "profile/profile.h"

/* Zeroed, these are the defaults. */
struct span_options {
	bool table;
	uint64_t warmup;
	struct word_list during;
	const char *scope;
	double slowest_share;

	/* Set by span_options_apply(), as in "the slowest 10 of 1,000 'request' spans". */
	struct buffer chosen;
};
void span_options_release(struct span_options *options);

/* For an option_group whose target is a struct span_options. */
extern const struct option_spec span_option_specs[];

/* Both log a failure and return the exit status. */
int span_options_check(const struct span_options *options, const struct command *command);
/* Applies --during and --slowest, and with them --warmup. */
int span_options_apply(struct span_options *options, struct profile **profile);
