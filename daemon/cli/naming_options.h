/* --debug-dir and --debuginfod: naming a stored profile's frames before it is shown. */
#pragma once

#include "cli/options.h"
#include "profile/profile.h"

struct naming_options {
	struct word_list debug_dirs;
	const char *debuginfod;
};
void naming_options_release(struct naming_options *options);

/* For an option_group whose target is a struct naming_options. */
extern const struct option_spec naming_option_specs[];

/* Replaces `*profile` if either option was given. Logs a failure and returns the exit status. */
int naming_options_apply(const struct naming_options *options, struct profile **profile);
