#include "cli/view_options.h"

#include <errno.h>
#include <limits.h>

#include "base/atomic_file.h"
#include "base/text.h"
#include "base/units.h"
#include "view/python_view.h"

static int option_order(void *field, const char *value, struct error *error)
{
	if (!text_equal(value, "self") && !text_equal(value, "total"))
		return error_set(error, -EINVAL, "'%s' is neither self nor total", value);
	*(enum function_order *)field = text_equal(value, "self") ? ORDER_BY_SELF : ORDER_BY_TOTAL;
	return 0;
}

static int option_limit(void *field, const char *value, struct error *error)
{
	uint64_t rows;
	int r = parse_unsigned(value, 0, INT_MAX, &rows, error);
	if (r == 0)
		*(size_t *)field = rows ?: SIZE_MAX;
	return r;
}

int option_pattern(void *field, const char *value, struct error *error)
{
	return pattern_add(field, value, error);
}

#define FIELD(name) offsetof(struct view_options, name)

const struct option_spec view_option_specs[] = {
	{ "sort", 0, "self|total", "the column that orders the rows (self)", option_order,
	  FIELD(order) },
	{ "limit", 0, "N", "show at most N rows; 0 shows all", option_limit, FIELD(limit) },
	{ "focus", 0, "REGEX", "keep only stacks with a frame that matches", option_pattern,
	  FIELD(focus.wanted) },
	{ "ignore", 0, "REGEX", "drop stacks with a frame that matches", option_pattern,
	  FIELD(focus.ignored) },
	{ "python-only", 0, NULL, "count native code towards the Python function that called it",
	  option_flag, FIELD(python_only) },
	{ "json", 0, NULL, "print JSON in place of tables", option_flag, FIELD(json) },
	{},
};

void view_options_release(struct view_options *options)
{
	focus_release(&options->focus);
}

size_t view_options_limit(const struct view_options *options, size_t usual)
{
	return options->limit ?: (options->json ? SIZE_MAX : usual);
}

double view_options_apply(const struct view_options *options, const struct spelling *spelling,
			  struct profile **profile)
{
	int64_t all = profile_total(*profile, (*profile)->shown_value);
	focus_apply(&options->focus, spelling, profile);
	if (options->python_only) {
		AUTO_PTR(profile) mixed = *profile;
		*profile = python_view_of(mixed);
	}
	return all ? (double)profile_total(*profile, (*profile)->shown_value) / (double)all : 1;
}

int finish_tables(void)
{
	int r = stream_flush(stdout);
	if (r < 0)
		log_error("cannot write to standard output: %s", strerror(-r));
	return r < 0 ? EXIT_FAILED : EXIT_OK;
}
