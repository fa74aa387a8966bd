/* What `flamed report` says of one profile, as tables or as JSON. */
#pragma once

#include "view/group_table.h"
#include "view/line_table.h"
#include "view/pattern.h"
#include "view/resource_table.h"
#include "view/span_table.h"

struct report_options {
	struct spelling spelling;
	enum function_order order;
	size_t limit; /* of the rows in each table */
	const char *group_by;
	struct pattern callers, callees, annotate;
	const char *const *source_dirs;
	size_t source_dir_count;
	int64_t recorded_ns; /* stands in for the start of a profile that has none; or 0 */
	bool spans, resources;
	uint64_t warmup;
	const char *during; /* describes the spans that the profile was cut down to; or NULL */
};

struct report {
	const struct profile *profile;
	const struct report_options *options;
	struct measure measure;
	struct function_table functions;
	struct group_table groups;
	struct function_rows called, calling; /* those that --callers and --callees ask about */
	struct line_table lines;
	struct span_table spans;
	struct resource_table resources;
};

/* Returns 0, -EINVAL for an unknown label, or -ENOENT if a pattern matches no function. */
int report_build(struct report *report, const struct profile *profile,
		 const struct report_options *options, struct error *error);
void report_release(struct report *report);

/* Both log a warning for each source file that is missing or has changed. */
void report_print(const struct report *report, FILE *out);
void report_print_json(const struct report *report, FILE *out);

/* The `count` hottest functions, or of a Python program its Python functions; then its spans. */
void report_print_hottest(const struct profile *profile, size_t count, FILE *out);
