#include "view/flame_data.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/frame_label.h"
#include "view/markup.h"

/* For names that occur only in what the tree leaves out. */
#define UNSEEN_NAME_BYTES (2 << 20)

/* What lets a search account for the frames that the tree leaves out. */
struct name_weight {
	int64_t total; /* of the stacks that hold the name */
	int64_t unseen; /* of those that hold it only beyond the tree */
	uint32_t last_stack; /* plus one */
};

struct name_table {
	struct name_weight *weights[SIDE_COUNT]; /* by name */
	uint32_t *places; /* by name: in the written table, plus one */
	struct id_vector written;
	int64_t unlisted[SIDE_COUNT]; /* at most this much holds a name that is not written */
	bool partial;
};

static void name_table_release(struct name_table *table)
{
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		free(table->weights[side]);
	free(table->places);
	id_vector_release(&table->written);
}

static void list_name(struct name_table *table, uint32_t name)
{
	if (table->places[name])
		return;
	vector_push(&table->written, name);
	table->places[name] = table->written.count;
}

/* Visits every frame of the profile, so it goes through the stacks in the order of their memory. */
static void weigh_names(const struct call_tree *tree, struct name_table *table)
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

static int64_t total_of(const struct name_table *table, uint32_t name)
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

static void list_unseen_names(const struct stack_list *list, struct name_table *table)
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

static void choose_names(const struct flame_layout *layout, struct name_table *table)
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
	list_unseen_names(&layout->list, table);
}

/* There are hundreds of thousands of these, and fprintf would take most of the time. */
static void write_item(int64_t number, size_t index, FILE *out)
{
	char digits[24];
	char *next = digits + sizeof(digits);
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	do
		*--next = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--next = '-';
	if (index)
		*--next = ',';
	fwrite_unlocked(next, 1, digits + sizeof(digits) - next, out);
}

static void write_names(const struct stack_list *list, const struct name_table *table, FILE *out)
{
	AUTO(buffer) brief = {};
	fputs("\"names\":[", out);
	for (size_t i = 0; i < table->written.count; i++) {
		uint32_t name = table->written.items[i];
		const char *text = stack_list_text(list, name);
		brief.count = 0;
		size_t last_scope = frame_label_shorten(text, &brief);
		fprintf(out, "%s[%d,", i ? "," : "", list->names.items[name].kind);
		markup_write_json_string(text, out);
		if (!text_equal(buffer_text(&brief), text)) {
			putc(',', out);
			markup_write_json_string(brief.items, out);
		}
		if (last_scope) {
			putc(',', out);
			markup_write_json_string(brief.items + last_scope, out);
		}
		putc(']', out);
	}
	fputs("],\n\"kinds\":[", out);
	for (unsigned kind = 0; kind < NAME_KIND_COUNT; kind++)
		fprintf(out, "%s\"%s\"", kind ? "," : "", name_kind_text(kind));
	fputs("],\n", out);
}

static void write_shape(const struct flame_layout *layout, const struct name_table *table,
			FILE *out)
{
	const struct call_node *nodes = layout->tree.nodes.items;
	fputs("\"shape\":[", out);
	for (size_t i = 0; i < layout->places.count; i++) {
		const struct call_node *node = &nodes[layout->places.items[i].node];
		write_item(i ? (int64_t)table->places[node->name] - 1 : -1, i, out);
		write_item(node->open ? (int64_t)node->child_count : -1, 1, out);
	}
	fputs("],\n", out);
	if (!layout->comparison)
		return;

	fputs("\"changes\":[", out);
	for (size_t i = 0; i < layout->places.count; i++)
		fprintf(out, "%s\"%s\"", i ? "," : "",
			flame_change_class(layout->comparison,
					   &nodes[layout->places.items[i].node]));
	fputs("],\n", out);
}

static void write_side(const struct flame_layout *layout, const struct name_table *table,
		       unsigned side, FILE *out)
{
	fprintf(out, "{\"scale\":%.17g,\"values\":[",
		layout->comparison ? layout->comparison->scales[side] : layout->measure.scale);
	for (size_t i = 0; i < layout->places.count; i++)
		write_item(layout->tree.nodes.items[layout->places.items[i].node].values[side], i,
			   out);
	fputs("],\n\"byName\":[", out);
	for (size_t i = 0; table->partial && i < table->written.count; i++) {
		const struct name_weight *weight = &table->weights[side][table->written.items[i]];
		write_item(weight->total, i, out);
		write_item(weight->unseen, 1, out);
	}
	fprintf(out, "],\"unlisted\":%" PRId64 "}", table->unlisted[side]);
}

static void write_settings(const struct flame_layout *layout, FILE *out)
{
	const struct comparison *comparison = layout->comparison;
	const struct measure *measure = comparison ? &comparison->common : &layout->measure;
	fputs("\"unit\":", out);
	markup_write_json_string(measure->unit, out);
	fprintf(out,
		",\"nsPerUnit\":%.17g,\"perSecond\":%s,\"inverted\":%s,\"reverse\":%s,\"width\":%u,"
		"\"minPixels\":%g,\"minShare\":%g,\"frameLimit\":%zu",
		measure->ns / measure->scale,
		comparison && comparison->basis == BASIS_PER_SECOND ? "true" : "false",
		layout->options->inverted ? "true" : "false",
		layout->options->reverse ? "true" : "false", layout->options->width,
		layout->min_pixels, layout->min_share, layout->frame_limit);
}

void flame_data_write(const struct flame_layout *layout, FILE *out)
{
	AUTO(name_table) table = {};
	choose_names(layout, &table);

	putc('{', out);
	write_names(&layout->list, &table, out);
	write_shape(layout, &table, out);
	fputs("\"sides\":[", out);
	for (unsigned side = 0; side < layout->list.side_count; side++) {
		fputs(side ? "," : "", out);
		write_side(layout, &table, side, out);
	}
	fputs("],\n", out);
	write_settings(layout, out);
	putc('}', out);
}
