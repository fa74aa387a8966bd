/* INPUT: reading the files, standard input and daemon directories that a command names. */
#pragma once

#include "cli/options.h"
#include "profile/merge.h"

struct input_options {
	const char *sample_type; /* which of a pprof file's values is shown */
	const char *first_frame; /* of a collapsed line: "comm", "function", or NULL to guess */
	struct row_filter filter; /* SELECT and RANGE; the caller fills it in */
};

/* For an option_group whose target is a struct input_options. */
extern const struct option_spec input_option_specs[];

/*
 * Reads, filters and merges `count` INPUTs; with none, flamed.pb.gz. Logs warnings and the failure,
 * and returns the exit status. A filter that leaves no rows is no failure.
 */
int inputs_read(const char *const *paths, size_t count, const struct input_options *options,
		struct profile **out);

/* The same for one collapsed file with two counts on each line, as difffolded.pl writes. */
int input_read_differential(const char *path, const struct input_options *options,
			    struct profile **before, struct profile **after);
