/* Questions to a stored history. They need no privilege, and are safe beside a running daemon. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"
#include "history/range.h"
#include "profile/profile.h"
#include "profile/select.h"

#define QUERY_DEFAULT_MAX_STACKS 200000

struct activity;

/* What an answer holds of the readings and spans. */
enum query_sides {
	SIDES_IN_TIME,
	SIDES_SUMMED, /* one reading of each series */
	SIDES_NONE,
};

/* Zeroed, it asks for everything. */
struct history_query {
	struct time_range range; /* a slot belongs to the range that holds its middle */
	uint64_t after_slot; /* a cursor: only slots with a higher number */
	const struct selection *selection; /* or NULL */
	unsigned max_stacks; /* beyond this, detail is dropped and totals kept; 0 for the default */
	enum query_sides sides;
	struct activity *activity; /* if set, it gets the rows and the answer has none */
};

struct history_answer {
	struct profile *profile; /* its start and end are the range, moved to the edges of slots */
	uint64_t last_slot; /* the next query's cursor */
	char *warnings; /* lines about damaged files and missing detail; or NULL */
};
void history_answer_release(struct history_answer *answer);

/* Whether `path` is a daemon's output directory, or the history within one. */
bool history_exists(const char *path);

/* Returns -ERANGE, naming the history's span, if the range lies wholly outside it. */
int history_read(const char *path, const struct history_query *query, struct history_answer *answer,
		 struct error *error);

/* Tells the user the range, how much of it was covered ("212 of 300 s"), and the warnings. */
void history_answer_log(const struct history_answer *answer);
