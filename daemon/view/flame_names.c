#include "view/flame_names.h"

#include <math.h>

/* For names that occur only in what the tree leaves out. */
#define UNSEEN_NAME_BYTES (2 << 20)
/* The sample's size. With fewer draws than the least, an estimate would mislead. */
#define MOST_DRAWS 4000
#define LEAST_DRAWS 500
#define MOST_DRAWN_FRAMES 150000

void flame_names_release(struct flame_names *table)
{
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		free(table->weights[side]);
		id_vector_release(&table->draws[side]);
	}
	free(table->places);
	id_vector_release(&table->written);
}

static void list_name(struct flame_names *table, uint32_t name)
{
	if (table->places[name])
		return;
	vector_push(&table->written, name);
	table->places[name] = table->written.count;
}

/* Visits every frame of the profile, so it goes through the stacks in the order of their memory. */
static void weigh_names(const struct call_tree *tree, struct flame_names *table)
{
	const struct stack_list *list = tree->list;
	AUTO_FREE uint32_t *cut_at = xcalloc(list->stacks.count, sizeof(*cut_at));
	vector_for_each (node, &tree->nodes)
		for (uint32_t i = node->begin; !node->open && i < node->end; i++)
			cut_at[tree->order.items[i]] = node->depth;

	for (uint32_t i = 0; i < list->stacks.count; i++) {
		const struct named_stack stack = list->stacks.items[i];
		uint32_t seen_levels = cut_at[i] ?: stack.depth;
		struct name_weight *weights = table->weights[stack.side];
		for (uint32_t level = 0; stack.value > 0 && level < stack.depth; level++) {
			struct name_weight *weight = &weights[call_tree_name(tree, &stack, level)];
			if (weight->last_stack == i + 1)
				continue;
			weight->last_stack = i + 1;
			value_add(&weight->total, stack.value);
			value_add(&weight->unseen, level < seen_levels ? 0 : stack.value);
		}
	}
}

static const struct named_stack *stack_at(const struct call_tree *tree, uint32_t place)
{
	return &tree->list->stacks.items[tree->order.items[place]];
}

/* The value between one draw and the next, or 0 if too few draws would fit. */
static double draw_spacing(const struct call_tree *tree, unsigned side)
{
	double beyond = 0, frames = 0;
	vector_for_each (node, &tree->nodes) {
		for (uint32_t i = node->begin; !node->open && i < node->end; i++) {
			const struct named_stack *stack = stack_at(tree, i);
			double value = stack->side == side ? (double)stack->value : 0;
			beyond += value;
			frames += value * (stack->depth - node->depth);
		}
	}
	double spacing = fmax(beyond / MOST_DRAWS, frames / MOST_DRAWN_FRAMES);
	return spacing * LEAST_DRAWS <= beyond ? spacing : 0;
}

/* Lays the stacks end to end, and takes those that evenly spaced points fall in. */
static void draw_stacks(const struct flame_layout *layout, struct flame_names *table, unsigned side)
{
	const struct call_tree *tree = &layout->tree;
	struct id_vector *draws = &table->draws[side];
	double spacing = table->draw_values[side] = draw_spacing(tree, side);
	double passed = 0.5;

	for (uint32_t place = 0; spacing > 0 && place < layout->places.count; place++) {
		const struct call_node *node = &tree->nodes.items[layout->places.items[place].node];
		for (uint32_t i = node->begin; !node->open && i < node->end; i++) {
			const struct named_stack *stack = stack_at(tree, i);
			passed += stack->side == side ? (double)stack->value / spacing : 0;
			if (passed < 1)
				continue;
			uint32_t start[] = { place, (uint32_t)passed, stack->depth - node->depth };
			memcpy(vector_extend(draws, ARRAY_SIZE(start)), start, sizeof(start));
			passed -= floor(passed);
			for (uint32_t level = node->depth; level < stack->depth; level++) {
				uint32_t name = call_tree_name(tree, stack, level);
				list_name(table, name);
				vector_push(draws, table->places[name] - 1);
			}
		}
	}
}

static int64_t total_of(const struct flame_names *table, uint32_t name)
{
	return value_sum(table->weights[SIDE_BEFORE][name].total,
			 table->weights[SIDE_AFTER][name].total);
}

static int heavier_first(const void *left, const void *right, void *table)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int64_t first = total_of(table, a), second = total_of(table, b);
	return (first < second) - (first > second) ?: (a > b) - (a < b);
}

static void list_unseen_names(const struct stack_list *list, struct flame_names *table)
{
	AUTO(id_vector) unseen = {};
	for (uint32_t name = 0; name < list->names.count; name++)
		if (total_of(table, name) && !table->places[name])
			vector_push(&unseen, name);
	if (unseen.count)
		qsort_r(unseen.items, unseen.count, sizeof(uint32_t), heavier_first, table);

	size_t bytes = 0;
	vector_for_each (name, &unseen) {
		bytes += strlen(stack_list_text(list, *name)) + 16;
		if (bytes <= UNSEEN_NAME_BYTES) {
			list_name(table, *name);
			continue;
		}
		for (unsigned side = 0; side < SIDE_COUNT; side++)
			value_add(&table->unlisted[side], table->weights[side][*name].total);
	}
}

void flame_names_choose(struct flame_names *table, const struct flame_layout *layout)
{
	const struct call_tree *tree = &layout->tree;
	table->places = xcalloc(layout->list.names.count, sizeof(*table->places));
	vector_for_each (node, &tree->nodes) {
		if (node->depth)
			list_name(table, node->name);
		table->partial |= !node->open;
	}
	if (!table->partial)
		return;
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		table->weights[side] =
			xcalloc(layout->list.names.count, sizeof(struct name_weight));
	weigh_names(tree, table);
	for (unsigned side = 0; side < layout->list.side_count; side++)
		draw_stacks(layout, table, side);
	list_unseen_names(&layout->list, table);
}
