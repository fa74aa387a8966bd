/* What a query string asks for, and the profiles that answer it. Parameters are named as flags. */
#pragma once

#include "cli/range_options.h"
#include "history/query.h"
#include "net/serve_exchange.h"
#include "view/comparison.h"
#include "view/flamegraph.h"
#include "view/focus.h"

/* The parameters that a route takes besides SELECT. */
enum { TAKES_RANGE = 1, TAKES_VIEW = 2, TAKES_FORMAT = 4, TAKES_SECONDS = 8, TAKES_GROUP = 16 };

struct question {
	struct selection selection;
	struct range_options range;
	const char *pairs[SIDE_COUNT]; /* before and after */
	bool shares;
	struct focus focus;
	struct spelling spelling;
	struct flamegraph_options flamegraph;
	const char *format, *group_by;
	uint64_t duration_ns;
	unsigned max_stacks;

	struct time_range ranges[SIDE_COUNT]; /* the texts above, parsed */
	unsigned side_count;
};
void question_release(struct question *question);

/* Returns 0, or -EINVAL naming the parameter. */
int question_parse(struct question *question, const struct parameters *parameters, unsigned takes,
		   struct error *error);

struct findings {
	struct history_answer sides[SIDE_COUNT];
	struct comparison comparison; /* if there are two */
};
void findings_release(struct findings *findings);

int question_ask(const struct question *question, const struct origin *origin,
		 struct findings *findings, struct error *error);

/* Appends each warning, and `separator` after it. */
void findings_list_warnings(const struct findings *findings, const char *separator,
			    struct buffer *text);
