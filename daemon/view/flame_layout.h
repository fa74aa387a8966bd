/* Where each frame of a flame graph goes. Shared by the parts that write the SVG. */
#pragma once

#include "view/call_tree.h"
#include "view/comparison.h"
#include "view/flamegraph.h"

#define FLAME_DEFAULT_WIDTH 1200
#define FLAME_MARGIN 16
#define FLAME_DEPTH_LIMIT 2000
/* A frame with at least this percentage of its time off the CPU is coloured as waiting. */
#define FLAME_WAITING_PERCENT 75

struct flame_place {
	uint32_t node;
	bool drawn;
	bool repeats_parent; /* its figures are the same, so its label need not give them */
	uint8_t off_cpu_percent; /* 0 in a comparison */
	double start; /* the weight to its left */
};

struct flame_layout {
	const struct flamegraph_options *options;
	const struct comparison *comparison; /* NULL for one profile */
	struct measure measure; /* of the one profile */

	struct stack_list list;
	struct call_tree tree;
	VECTOR(struct flame_place) places; /* every node, row by row from the root */
	unsigned width; /* of the picture */
	double pixels; /* for a weight of 1 */
	double min_pixels, min_share; /* as asked for; one of them is 0 */
	size_t frame_limit;
	uint32_t rows; /* that have a frame drawn */
	bool too_deep, too_many; /* frames wide enough were left out */
};

/* Pixels, or a percentage with %. Returns 0 or -EINVAL. */
int flame_parse_min_width(const char *text, double *pixels, double *share);

/* Call with the first three members set and the list filled. */
void flame_layout_place(struct flame_layout *layout);
void flame_layout_release(struct flame_layout *layout);

/* For going through the places in order, in which their nodes lie scattered. */
static inline const struct call_node *flame_node_at(const struct flame_layout *layout, size_t place)
{
	enum { AHEAD = 24 };
	const struct call_node *nodes = layout->tree.nodes.items;
	if (place + AHEAD < layout->places.count) {
		__builtin_prefetch(&nodes[layout->places.items[place + AHEAD].node].values);
		__builtin_prefetch(&nodes[layout->places.items[place + AHEAD].node].open);
	}
	return &nodes[layout->places.items[place].node];
}

static inline bool flame_shows_off_cpu(const struct flame_layout *layout)
{
	return layout->list.has_off_cpu && !layout->comparison;
}

/* The class that colours a frame of a comparison: "same", "up1" to "up4", "gone" and so on. */
const char *flame_change_class(const struct comparison *comparison, const struct call_node *node);
