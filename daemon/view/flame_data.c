#include "view/flame_data.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/flame_names.h"
#include "view/frame_label.h"
#include "view/markup.h"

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
	while (next < digits + sizeof(digits))
		putc_unlocked(*next++, out);
}

static void write_names(const struct stack_list *list, const struct flame_names *table, FILE *out)
{
	AUTO(buffer) brief = {};
	fputs("\"names\":[", out);
	for (size_t i = 0; i < table->written.count; i++) {
		uint32_t name = table->written.items[i];
		const char *text = stack_list_text(list, name);
		brief.count = 0;
		size_t last_scope = frame_label_shorten(text, &brief);
		fputs_unlocked(i ? ",[" : "[", out);
		write_item(list->names.items[name].kind, 0, out);
		putc_unlocked(',', out);
		markup_write_json_string(text, out);
		if (!text_equal(buffer_text(&brief), text)) {
			putc_unlocked(',', out);
			markup_write_json_string(brief.items, out);
		}
		if (last_scope) {
			putc_unlocked(',', out);
			markup_write_json_string(brief.items + last_scope, out);
		}
		putc_unlocked(']', out);
	}
	fputs("],\n\"kinds\":[", out);
	for (unsigned kind = 0; kind < NAME_KIND_COUNT; kind++)
		fprintf(out, "%s\"%s\"", kind ? "," : "", name_kind_text(kind));
	fputs("],\n", out);
}

static void write_shape(const struct flame_layout *layout, const struct flame_names *table,
			FILE *out)
{
	fputs("\"shape\":[", out);
	for (size_t i = 0; i < layout->places.count; i++) {
		const struct call_node *node = flame_node_at(layout, i);
		write_item(i ? (int64_t)table->places[node->name] - 1 : -1, i, out);
		write_item(node->open ? (int64_t)node->child_count : -1, 1, out);
	}
	fputs("],\n", out);
	if (!layout->comparison)
		return;

	fputs("\"changes\":[", out);
	for (size_t i = 0; i < layout->places.count; i++)
		fprintf(out, "%s\"%s\"", i ? "," : "",
			flame_change_class(layout->comparison, flame_node_at(layout, i)));
	fputs("],\n", out);
}

static void write_off_cpu(const struct flame_layout *layout, FILE *out)
{
	fprintf(out, "\"waitingPercent\":%d,\"offCpu\":[", FLAME_WAITING_PERCENT);
	for (size_t i = 0; i < layout->places.count; i++)
		write_item(layout->places.items[i].off_cpu_percent, i, out);
	fputs("],\n", out);
}

static void write_side(const struct flame_layout *layout, const struct flame_names *table,
		       unsigned side, FILE *out)
{
	fprintf(out, "{\"scale\":%.17g,\"values\":[",
		layout->comparison ? layout->comparison->scales[side] : layout->measure.scale);
	for (size_t i = 0; i < layout->places.count; i++)
		write_item(flame_node_at(layout, i)->values[side], i, out);
	fputs("],\n\"byName\":[", out);
	for (size_t i = 0; table->partial && i < table->written.count; i++) {
		const struct name_weight *weight = &table->weights[side][table->written.items[i]];
		write_item(weight->total, i, out);
		write_item(weight->unseen, 1, out);
	}
	fputs("],\n\"draws\":[", out);
	for (size_t i = 0; i < table->draws[side].count; i++)
		write_item(table->draws[side].items[i], i, out);
	fprintf(out, "],\"drawValue\":%.17g,\"unlisted\":%" PRId64 "}", table->draw_values[side],
		table->unlisted[side]);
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
	AUTO(flame_names) table = {};
	flame_names_choose(&table, layout);

	putc_unlocked('{', out);
	write_names(&layout->list, &table, out);
	write_shape(layout, &table, out);
	if (flame_shows_off_cpu(layout))
		write_off_cpu(layout, out);
	fputs("\"sides\":[", out);
	for (unsigned side = 0; side < layout->list.side_count; side++) {
		fputs(side ? "," : "", out);
		write_side(layout, &table, side, out);
	}
	fputs("],\n", out);
	write_settings(layout, out);
	putc_unlocked('}', out);
}
