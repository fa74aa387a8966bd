/* The names that a flame graph's script gets, and what lets it search beyond the tree's end. */
#pragma once

#include "view/flame_layout.h"

struct name_weight {
	int64_t total; /* of the stacks that hold the name */
	int64_t unseen; /* of those that hold it only beyond the tree */
	uint32_t last_stack; /* plus one */
};

struct flame_names {
	struct id_vector written; /* names of the stack list */
	uint32_t *places; /* by name: in `written`, plus one */

	/* The rest is set only if the tree leaves nodes out. */
	bool partial;
	struct name_weight *weights[SIDE_COUNT]; /* by name */
	int64_t unlisted[SIDE_COUNT]; /* at most this much holds a name that is not written */
	/* A sample of the stacks that go beyond the tree, as flame_tree.js describes it. */
	struct id_vector draws[SIDE_COUNT];
	double draw_values[SIDE_COUNT];
};

void flame_names_choose(struct flame_names *table, const struct flame_layout *layout);
void flame_names_release(struct flame_names *table);
