#include "view/flame_layout.h"

#include <errno.h>
#include <math.h>

#include "base/text.h"

#define DEFAULT_MIN_WIDTH "0.1"
/* What a browser opens in a second or two, and what it still opens when --min-width insists. */
#define FRAME_LIMIT 20000
#define INSISTED_FRAME_LIMIT 500000
/* The nodes that the script gets, to search and to show on zooming in. */
#define NODE_LIMIT 200000

int flame_parse_min_width(const char *text, double *pixels, double *share)
{
	size_t length = strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);
	bool is_share = text_equal(end, "%");
	if (!length || end != text + length || !isfinite(number) ||
	    (is_share ? number > 100 : *end && !text_equal(end, "px")))
		return -EINVAL;
	*pixels = is_share ? 0 : number;
	*share = is_share ? number / 100 : 0;
	return 0;
}

static int heavier_first(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;
	return (left < right) - (left > right);
}

/* Raises `least` until no more than the limit of frames are that heavy. */
static double least_drawn_weight(struct flame_layout *layout, double least)
{
	AUTO_FREE double *weights = xcalloc(layout->tree.nodes.count, sizeof(*weights));
	size_t count = 0;
	vector_for_each (node, &layout->tree.nodes)
		if (node->weight >= least)
			weights[count++] = node->weight;
	if (count <= layout->frame_limit)
		return least;

	layout->too_many = true;
	qsort(weights, count, sizeof(*weights), heavier_first);
	return nextafter(weights[layout->frame_limit], INFINITY);
}

static void place_rows(struct flame_layout *layout, double least)
{
	enum { AHEAD = 12 };
	const struct call_node *nodes = layout->tree.nodes.items;
	vector_reserve(&layout->places, layout->tree.nodes.count);
	vector_push(&layout->places, { .drawn = nodes[0].weight > 0 });

	for (size_t i = 0; i < layout->places.count; i++) {
		struct flame_place place = layout->places.items[i];
		const struct call_node *node = flame_node_at(layout, i);
		if (i + AHEAD < layout->places.count)
			__builtin_prefetch(
				&nodes[nodes[layout->places.items[i + AHEAD].node].first_child]);
		if (place.drawn) {
			layout->rows = node->depth + 1;
			layout->too_deep |= !node->open && node->depth == FLAME_DEPTH_LIMIT;
		}
		for (uint32_t child = node->first_child;
		     child < node->first_child + node->child_count; child++) {
			bool repeats =
				!memcmp(nodes[child].values, node->values, sizeof(node->values));
			vector_push(&layout->places, { child, nodes[child].weight >= least, repeats,
						       .start = place.start });
			place.start += nodes[child].weight;
		}
	}
}

static void weigh_off_cpu(struct flame_layout *layout)
{
	const struct call_tree *tree = &layout->tree;
	AUTO_FREE double *before = xcalloc(tree->order.count + 1, sizeof(*before));
	for (size_t i = 0; i < tree->order.count; i++) {
		const struct named_stack *stack = &layout->list.stacks.items[tree->order.items[i]];
		before[i + 1] = before[i] + (stack->off_cpu ? (double)stack->value : 0);
	}
	vector_for_each (place, &layout->places) {
		const struct call_node *node = &tree->nodes.items[place->node];
		double percent = percent_of(before[node->end] - before[node->begin], node->weight);
		place->off_cpu_percent = lround(fmin(percent, 100));
	}
}

void flame_layout_place(struct flame_layout *layout)
{
	const struct flamegraph_options *options = layout->options;
	flame_parse_min_width(options->min_width ?: DEFAULT_MIN_WIDTH, &layout->min_pixels,
			      &layout->min_share);
	layout->width = options->width ?: FLAME_DEFAULT_WIDTH;
	layout->frame_limit = options->min_width ? INSISTED_FRAME_LIMIT : FRAME_LIMIT;
	double inner_width = layout->width - 2 * FLAME_MARGIN;
	double share = layout->min_share + layout->min_pixels / inner_width;

	layout->tree = (struct call_tree){ &layout->list, options->reverse, { 1, 0 } };
	if (layout->comparison)
		memcpy(layout->tree.scales, layout->comparison->scales,
		       sizeof(layout->tree.scales));
	call_tree_grow(&layout->tree, &(struct call_tree_limits){
					      .nodes = NODE_LIMIT,
					      .needed_share = share,
					      .needed_nodes = NODE_LIMIT + 2 * layout->frame_limit,
					      .depth = FLAME_DEPTH_LIMIT,
				      });

	double total = layout->tree.nodes.items[0].weight;
	layout->pixels = total > 0 ? inner_width / total : 0;
	place_rows(layout, least_drawn_weight(layout, total * share));
	if (flame_shows_off_cpu(layout))
		weigh_off_cpu(layout);
}

void flame_layout_release(struct flame_layout *layout)
{
	free(layout->places.items);
	call_tree_release(&layout->tree);
	stack_list_release(&layout->list);
}

const char *flame_change_class(const struct comparison *comparison, const struct call_node *node)
{
	static const char *const grown[] = { "up1", "up2", "up3", "up4" };
	static const char *const shrunk[] = { "down1", "down2", "down3", "down4" };
	double before = comparison_amount(comparison, node->values, SIDE_BEFORE);
	double after = comparison_amount(comparison, node->values, SIDE_AFTER);
	bool noise = comparison_within_noise(comparison, node->values);

	if (before == 0)
		return noise ? "same new" : "up4 new";
	if (after == 0)
		return noise ? "same gone" : "down4 gone";
	double ratio = fmax(before, after) / fmin(before, after);
	if (noise || ratio < 1.0005)
		return "same";
	return (after > before ? grown : shrunk)[(ratio > 1.15) + (ratio > 1.5) + (ratio > 3)];
}
