/* Where the profiles come from: a daemon, a daemon's output directory, or one file. Calls block. */
#pragma once

#include <jansson.h>

#include "cli/input.h"
#include "history/query.h"

struct origin {
	const char *input; /* NULL for a daemon */
	const char *socket; /* NULL for the default one */
	struct profile *file; /* unless the input is a directory */
	bool has_times; /* a range can be asked for */
};

/* Call it with the first two members set. Logs a failure and returns the exit status. */
int origin_open(struct origin *origin, const struct input_options *options);
void origin_release(struct origin *origin);

/* The times that it holds, which are 0 if it has none. */
int origin_span(const struct origin *origin, struct time_range *span, struct error *error);

/* With no range: a daemon's last minute, or all of an input. */
int origin_read(const struct origin *origin, const struct history_query *query,
		struct history_answer *answer, struct error *error);

/* A daemon's next `duration_ns`, a directory's last, or all of a file. */
int origin_sample(const struct origin *origin, const struct selection *selection,
		  uint64_t duration_ns, struct history_answer *answer, struct error *error);

/* As activity_describe(). With no range, over all that it holds. */
int origin_timeline(const struct origin *origin, const struct history_query *query,
		    const char *group_by, json_t **timeline, struct error *error);
