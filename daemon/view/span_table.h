/* What `report --spans` says: for each name, how long its spans took and where that time went. */
#pragma once

#include <jansson.h>

#include "view/distribution.h"
#include "view/table_text.h"

/* The spans of one name inside those of another, or the time from one event to the next. */
struct span_part {
	const char *name; /* or the earlier event; NULL for the begin of the span around it */
	const char *next; /* the later event; NULL for the end of that span */
	struct distribution lengths;
};
DEFINE_VECTOR(span_parts, struct span_part);

struct span_row {
	const char *name;
	struct distribution calls; /* all, or all after the warm-up if one was asked for */
	struct distribution warmup, steady; /* the first in each process, and the others */
	const struct profile_span *first; /* NULL if it is not known */
	uint64_t unmatched_begins, unmatched_ends;

	/* The breakdown covers those of `calls` that were kept one by one. */
	uint64_t kept, kept_ns;
	uint64_t self_ns; /* outside every nested span */
	struct span_parts nested; /* the longest in all first */
	struct span_parts phases; /* in the order that they first ran */
};

struct event_row {
	const char *name;
	uint64_t count;
};

/* Its strings are the profile's. */
struct span_table {
	const struct profile *profile;
	uint64_t warmup;
	VECTOR(struct span_row) rows; /* the longest in all first */
	VECTOR(struct event_row) events; /* the most frequent first */
	struct span_parts gaps; /* between events outside every span, of one id or else thread */
	uint64_t dropped, paused_ms;
};

/*
 * `warmup` is how many calls of each name to set apart in each process, or 0. `is_part` says that
 * the profile has only some of a recording's spans, so that no call is known to be a first one.
 */
void span_table_build(struct span_table *table, const struct profile *profile, uint64_t warmup,
		      bool is_part);
void span_table_release(struct span_table *table);

/* One line for each of the first `limit` names. */
void span_table_print_overview(const struct span_table *table, const struct printer *printer,
			       size_t limit);
/* That, and each name's histogram and breakdown, and the events. */
void span_table_print(const struct span_table *table, const struct printer *printer, size_t limit);
void span_table_add_json(const struct span_table *table, json_t *root, size_t limit);
