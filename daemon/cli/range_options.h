/* RANGE on the command line. Give both texts to time_range_parse(). */
#pragma once

#include "cli/options.h"
#include "history/range.h"

struct range_options {
	const char *since, *until; /* NULL if not given */
};

/* For an option_group whose target is a struct range_options. */
extern const struct option_spec range_option_specs[];
