/* The part of VIEW that `report` and `diff` share. */
#pragma once

#include "cli/options.h"
#include "view/focus.h"
#include "view/function_table.h"

/* Zeroed, these are the defaults. */
struct view_options {
	enum function_order order;
	size_t limit; /* see view_options_limit() */
	struct focus focus;
	bool python_only;
	bool json;
};
void view_options_release(struct view_options *options);

/* For an option_group whose target is a struct view_options. */
extern const struct option_spec view_option_specs[];

/* The most rows to show. Without --limit, JSON has all and a table has `usual`. */
size_t view_options_limit(const struct view_options *options, size_t usual);

/* Applies --focus and --ignore, then --python-only, and returns the share that is left. */
double view_options_apply(const struct view_options *options, const struct spelling *spelling,
			  struct profile **profile);

/* A setter for a struct pattern. */
int option_pattern(void *field, const char *value, struct error *error);

/* Flushes the tables on standard output. Logs a failure and returns the exit status. */
int finish_tables(void);
