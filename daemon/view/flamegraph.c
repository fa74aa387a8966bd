#include "view/flamegraph.h"

#include <errno.h>
#include <math.h>

#include "view/flame_assets.h"
#include "view/flame_data.h"
#include "view/flame_heading.h"
#include "view/frame_label.h"
#include "view/markup.h"

/* flame_frames.js draws frames in the same way, with the same numbers. */
#define ROW_HEIGHT 18
#define BASELINE 12.5
#define LABEL_PADDING 4
#define CHARACTER_WIDTH 6.65
#define SHARE_COLUMNS 7
#define SHADE_COUNT 4

#define MIN_PICTURE_WIDTH 100
#define MAX_PICTURE_WIDTH 100000

int flamegraph_check(const struct flamegraph_options *options, struct error *error)
{
	double pixels, share;
	if (options->min_width && flame_parse_min_width(options->min_width, &pixels, &share) < 0)
		return error_set(
			error, -EINVAL,
			"--min-width: '%s' is neither pixels (0.5) nor a percentage (0.1%%)",
			options->min_width);
	if (options->width &&
	    (options->width < MIN_PICTURE_WIDTH || options->width > MAX_PICTURE_WIDTH))
		return error_set(error, -EINVAL, "--width: %u is not between %d and %d pixels",
				 options->width, MIN_PICTURE_WIDTH, MAX_PICTURE_WIDTH);
	return 0;
}

/* FNV-1a, so that a name keeps its shade from one graph to the next. */
static unsigned shade_of(const char *name)
{
	uint32_t hash = 2166136261U;
	for (; *name; name++)
		hash = (hash ^ (uint8_t)*name) * 16777619U;
	return (hash >> 16) % SHADE_COUNT;
}

/* With fprintf, the numbers of the frames take half of the time for the whole file. */
static void write_after(const char *text, double number, unsigned decimals, FILE *out)
{
	fputs_unlocked(text, out);
	write_fixed(number, decimals, out);
}

static void write_amounts(const struct flame_layout *layout, const struct flame_place *place,
			  FILE *out)
{
	const struct call_node *node = &layout->tree.nodes.items[place->node];
	const struct comparison *comparison = layout->comparison;
	const struct measure *measure = comparison ? &comparison->common : &layout->measure;
	enum side side = comparison ? SIDE_AFTER : SIDE_BEFORE;
	double value = (double)node->values[side];
	double amount = value * (comparison ? comparison->scales[side] : measure->scale);

	fputs_unlocked(" (", out);
	fputs_unlocked(format_number(amount).text, out);
	putc_unlocked(' ', out);
	markup_write_text(measure->unit, out);
	write_after(", ", percent_of(value, (double)layout->tree.nodes.items[0].values[side]), 2,
		    out);
	putc_unlocked('%', out);
	if (comparison) {
		double before = comparison_amount(comparison, node->values, SIDE_BEFORE);
		fprintf(out, "; was %s, %s", format_number(before).text,
			format_growth(before, amount).text);
	}
	if (place->off_cpu_percent)
		fprintf(out, "; %u%% off CPU", place->off_cpu_percent);
	putc(')', out);
}

/* What a wide frame says after its name: its share, or in a comparison its growth. */
static struct short_text aside_of(const struct flame_layout *layout, const struct call_node *node)
{
	const struct comparison *comparison = layout->comparison;
	if (comparison)
		return format_growth(comparison_amount(comparison, node->values, SIDE_BEFORE),
				     comparison_amount(comparison, node->values, SIDE_AFTER));
	struct short_text share;
	snprintf(share.text, sizeof(share.text), "%.1f%%",
		 percent_of(node->weight, layout->tree.nodes.items[0].weight));
	return share;
}

static void write_label(const struct flame_layout *layout, const struct flame_place *place,
			const char *name, double width, FILE *out)
{
	AUTO(buffer) label = {};
	size_t columns = (size_t)(fmax(width - 2 * LABEL_PADDING, 0) / CHARACTER_WIDTH);
	size_t spare = frame_label_fit(name, columns, &label);
	markup_write_text(buffer_text(&label), out);
	if (spare < SHARE_COLUMNS || place->repeats_parent)
		return;
	struct short_text aside = aside_of(layout, &layout->tree.nodes.items[place->node]);
	if (spare > strlen(aside.text))
		fprintf(out, "<tspan> %s</tspan>", aside.text);
}

static void write_frame(const struct flame_layout *layout, const struct flame_place *place,
			unsigned top, FILE *out)
{
	const struct call_node *node = &layout->tree.nodes.items[place->node];
	const char *name = node->depth ? stack_list_text(&layout->list, node->name) : "all";
	unsigned row = layout->options->inverted ? node->depth : layout->rows - 1 - node->depth;
	unsigned y = top + row * ROW_HEIGHT;
	double x = FLAME_MARGIN + place->start * layout->pixels;
	double width = node->weight * layout->pixels;

	if (layout->comparison)
		fprintf(out, "<g class=\"%s", flame_change_class(layout->comparison, node));
	else if (node->depth)
		fprintf(out, "<g class=\"%s s%u",
			name_kind_text(layout->list.names.items[node->name].kind), shade_of(name));
	else
		fputs("<g class=\"process", out);
	if (place->off_cpu_percent >= FLAME_WAITING_PERCENT)
		fputs(" waiting", out);
	fputs(width < 3 ? " thin\"><title>" : "\"><title>", out);
	markup_write_text(name, out);
	write_amounts(layout, place, out);
	write_after("</title><rect x=\"", x, 2, out);
	write_after("\" y=\"", y, 0, out);
	write_after("\" width=\"", width, 2, out);
	write_after("\" height=\"", ROW_HEIGHT - 1, 0, out);
	write_after("\"/><text x=\"", x + LABEL_PADDING, 0, out);
	write_after("\" y=\"", y + BASELINE, 1, out);
	fputs_unlocked("\">", out);
	write_label(layout, place, name, width, out);
	fputs("</text></g>\n", out);
}

static void write_picture(const struct flame_layout *layout, const struct flame_heading *heading,
			  FILE *out)
{
	unsigned top = flame_heading_write(heading, layout, NULL);
	unsigned height = top + (layout->rows ?: 1) * ROW_HEIGHT + FLAME_MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flamed\" width=\"%u\" "
		"height=\"%u\" viewBox=\"0 0 %u %u\">\n",
		layout->width, height, layout->width, height);
	flame_assets_write_style(out);
	flame_assets_write_script(out);
	fputs("<rect id=\"paper\" width=\"100%\" height=\"100%\"/>\n<g id=\"heading\">\n", out);
	flame_heading_write(heading, layout, out);
	if (!layout->rows)
		fprintf(out, "<text class=\"empty\" x=\"%d\" y=\"%u\">No samples</text>\n",
			FLAME_MARGIN, top);
	fputs("</g>\n<g id=\"frames\" class=\"frames\">\n", out);
	for (size_t i = 0; i < layout->places.count; i++)
		if (layout->places.items[i].drawn)
			write_frame(layout, &layout->places.items[i], top, out);
	fputs("</g>\n", out);
}

static int write_file(struct flame_layout *layout, const struct profile *profile, FILE *out)
{
	AUTO(flame_heading) heading = {};
	flame_layout_place(layout);
	flame_heading_describe(&heading, profile, layout);

	errno = 0;
	write_picture(layout, &heading, out);
	fputs("<metadata id=\"tree\">", out);
	flame_data_write(layout, out);
	fputs("</metadata>\n", out);
	fputs("</svg>\n", out);
	return fflush(out) != 0 || ferror(out) ? -(errno ?: EIO) : 0;
}

int flamegraph_write(const struct profile *profile, const struct spelling *spelling,
		     const struct flamegraph_options *options, FILE *out)
{
	AUTO(flame_layout) layout = {
		.options = options,
		.measure = measure_of(profile, profile->shown_value),
		.list.spelling = *spelling,
	};
	stack_list_add(&layout.list, profile, profile->shown_value);
	return write_file(&layout, profile, out);
}

int flamegraph_write_comparison(const struct comparison *comparison,
				const struct spelling *spelling,
				const struct flamegraph_options *options, FILE *out)
{
	AUTO(flame_layout) layout = {
		.options = options,
		.comparison = comparison,
		.list.spelling = *spelling,
	};
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		stack_list_add(&layout.list, comparison->profiles[side],
			       comparison->measures[side].value);
	return write_file(&layout, comparison->profiles[SIDE_AFTER], out);
}
