/* Which spans --during, --slowest and --warmup mean. */
#pragma once

#include "profile/span_tree.h"

struct span_query {
	/* Globs. With none: the one name whose spans are repeated and lie in no repeated span. */
	const char *const *names;
	size_t name_count;
	double slowest_share; /* of the spans of each name, rounded up; 0 for all */
	uint64_t warmup; /* first calls to leave out, in each process */
};

struct span_choice {
	struct id_vector spans; /* whole ones, and at least one */
	struct id_vector names;
	uint64_t candidates; /* of which they are the slowest */
	uint64_t tallied; /* spans of those names that have no times, and so were left out */
	uint64_t shortest_ns;
	bool has_first_call;
};
void span_choice_release(struct span_choice *choice);

/* Fills a zeroed `choice`. -ENOENT if a name has no span to choose, -EINVAL if a name is needed. */
int spans_choose(const struct span_tree *tree, const struct span_query *query,
		 struct span_choice *choice, struct error *error);
