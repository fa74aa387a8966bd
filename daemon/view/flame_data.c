#include "view/flame_data.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/frame_label.h"
#include "view/markup.h"

/* For names that occur only in what the tree leaves out. */
#define UNSEEN_NAME_BYTES (2 << 20)

/* What lets a search account for the frames that the tree leaves out. */
struct name_weight {
	int64_t total[SIDE_COUNT]; /* of the stacks that hold the name */
	int64_t unseen[SIDE_COUNT]; /* of those that hold it only beyond the tree */
	size_t last_stack; /* plus one */
	uint32_t place; /* in the written table, plus one */
};

struct name_table {
	struct name_weight *weights; /* by name */
	struct id_vector written;
	int64_t unlisted[SIDE_COUNT]; /* at most this much holds a name that is not written */
	bool partial;
};

static void name_table_release(struct name_table *table)
{
	free(table->weights);
	id_vector_release(&table->written);
}

static void list_name(struct name_table *table, uint32_t name)
{
	if (table->weights[name].place)
		return;
	vector_push(&table->written, name);
	table->weights[name].place = table->written.count;
}

static void weigh_names(const struct call_tree *tree, struct name_table *table)
{
	AUTO_FREE uint32_t *cut_at = xcalloc(tree->order.count, sizeof(*cut_at));
	for (size_t id = 0; id < tree->nodes.count; id++) {
		const struct call_node *node = &tree->nodes.items[id];
		for (uint32_t i = node->begin; !node->open && i < node->end; i++)
			cut_at[i] = node->depth;
	}

	for (size_t i = 0; i < tree->order.count; i++) {
		const struct named_stack *stack = &tree->list->stacks.items[tree->order.items[i]];
		uint32_t seen_levels = cut_at[i] ?: stack->depth;
		for (uint32_t level = 0; level < stack->depth; level++) {
			struct name_weight *weight =
				&table->weights[call_tree_name(tree, stack, level)];
			int64_t value = weight->last_stack == i + 1 ? 0 : stack->value;
			weight->last_stack = i + 1;
			value_add(&weight->total[stack->side], value);
			value_add(&weight->unseen[stack->side], level < seen_levels ? 0 : value);
		}
	}
}

static int heavier_first(const void *a, const void *b, void *weights)
{
	uint32_t ids[] = { *(const uint32_t *)a, *(const uint32_t *)b };
	double sums[2];
	for (unsigned i = 0; i < 2; i++) {
		const int64_t *total = ((const struct name_weight *)weights)[ids[i]].total;
		sums[i] = (double)total[SIDE_BEFORE] + (double)total[SIDE_AFTER];
	}
	return (sums[0] < sums[1]) - (sums[0] > sums[1]) ?: (ids[0] > ids[1]) - (ids[0] < ids[1]);
}

static void list_unseen_names(const struct stack_list *list, struct name_table *table)
{
	AUTO(id_vector) unseen = {};
	for (uint32_t name = 0; name < list->names.count; name++)
		if (table->weights[name].last_stack && !table->weights[name].place)
			vector_push(&unseen, name);
	if (unseen.count)
		qsort_r(unseen.items, unseen.count, sizeof(uint32_t), heavier_first,
			table->weights);

	size_t bytes = 0;
	vector_for_each (name, &unseen) {
		bytes += strlen(stack_list_text(list, *name)) + 16;
		if (bytes <= UNSEEN_NAME_BYTES) {
			list_name(table, *name);
			continue;
		}
		for (unsigned side = 0; side < SIDE_COUNT; side++)
			value_add(&table->unlisted[side], table->weights[*name].total[side]);
	}
}

static void choose_names(const struct flame_layout *layout, struct name_table *table)
{
	const struct call_tree *tree = &layout->tree;
	table->weights = xcalloc(layout->list.names.count, sizeof(*table->weights));
	for (size_t id = 0; id < tree->nodes.count; id++) {
		const struct call_node *node = &tree->nodes.items[id];
		if (node->depth)
			list_name(table, node->name);
		table->partial |= !node->open;
	}
	if (!table->partial)
		return;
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
		frame_label_shorten(text, &brief);
		fprintf(out, "%s[%d,", i ? "," : "", list->names.items[name].kind);
		markup_write_json_string(text, out);
		if (!text_equal(buffer_text(&brief), text)) {
			putc(',', out);
			markup_write_json_string(brief.items, out);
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
		write_item(i ? (int64_t)table->weights[node->name].place - 1 : -1, i, out);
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
		const struct name_weight *weight = &table->weights[table->written.items[i]];
		write_item(weight->total[side], i, out);
		write_item(weight->unseen[side], 1, out);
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
