#include "view/flame_heading.h"

#include "view/markup.h"
#include "view/summary.h"

#define SEPARATOR " · "
/* Generous, since the reader's font is unknown. */
#define FACT_CHARACTER_WIDTH 7
#define LINE_HEIGHT 19
#define TITLE_BASELINE 30

static const char *const kind_legend[NAME_KIND_COUNT] = {
	[NAME_PROCESS] = "process",
	[NAME_NATIVE] = "native",
	[NAME_INLINED] = "inlined",
	[NAME_PYTHON] = "Python",
	[NAME_JIT] = "JIT",
	[NAME_KERNEL] = "kernel",
	[NAME_MARKER] = "lost or truncated",
};

static const struct legend_entry change_legend[] = {
	{ "up4 new", "new or much more" },     { "up2", "more" },
	{ "same", "same, or within noise" },   { "down2", "less" },
	{ "down4 gone", "gone or much less" },
};

_Static_assert(ARRAY_SIZE(change_legend) <= LEGEND_MAX_ENTRIES, "either legend fits");

void flame_heading_release(struct flame_heading *heading)
{
	buffer_release(&heading->title);
	buffer_release(&heading->facts);
}

static void describe_comparison(const struct comparison *comparison, struct buffer *facts)
{
	static const char *const bases[] = {
		[BASIS_TOTAL] = "",
		[BASIS_PER_SECOND] = ", for each covered second",
		[BASIS_SHARES] = ", as shares",
	};
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		buffer_add_text(facts, side == SIDE_BEFORE ? "Before: " : "\nAfter: ");
		summary_describe(comparison->profiles[side], &comparison->measures[side], SEPARATOR,
				 facts);
	}
	buffer_printf(facts, "\nA frame is as wide as before and after together%s",
		      bases[comparison->basis]);
}

static void describe_subject(struct flame_heading *heading, const struct profile *profile,
			     const struct flame_layout *layout)
{
	const char *host = summary_only_label(profile, LABEL_HOST);
	const char *comm = layout->comparison ? "" : summary_only_label(profile, LABEL_COMM);
	if (layout->options->title) {
		buffer_add_text(&heading->title, layout->options->title);
		buffer_printf(&heading->facts, "%s%s", host, *host ? SEPARATOR : "");
		return;
	}
	buffer_add_text(&heading->title,
			layout->comparison ? "Differential flame graph" : "Flame graph");
	if (*comm)
		buffer_printf(&heading->title, " of %s", comm);
	if (*host)
		buffer_printf(&heading->title, " %s %s", *comm ? "on" : "of", host);
}

void flame_heading_describe(struct flame_heading *heading, const struct profile *profile,
			    const struct flame_layout *layout)
{
	const struct comparison *comparison = layout->comparison;
	describe_subject(heading, profile, layout);
	if (comparison)
		describe_comparison(comparison, &heading->facts);
	else
		summary_describe(profile, &layout->measure, SEPARATOR, &heading->facts);
	if (layout->options->during)
		buffer_printf(&heading->facts, SEPARATOR "during %s", layout->options->during);
	if (layout->options->reverse)
		buffer_add_text(&heading->facts, SEPARATOR "merged from the leaf");
	if (layout->too_deep)
		buffer_printf(&heading->facts, SEPARATOR "drawn to a depth of %s",
			      format_number(FLAME_DEPTH_LIMIT).text);
	if (layout->too_many)
		buffer_printf(&heading->facts, SEPARATOR "at most %s frames drawn",
			      format_number((double)layout->frame_limit).text);
	buffer_text(&heading->title);
	buffer_text(&heading->facts);
}

/* The length of the longest run of whole facts that fits, and at least one. */
static size_t fitting_facts(const char *text, size_t columns)
{
	size_t length = strcspn(text, "\n");
	const char *cut = NULL;
	for (const char *next = text; length > columns && (next = strstr(next + 1, SEPARATOR));) {
		if (next > text + length || (cut && next > text + columns))
			break;
		cut = next;
	}
	return cut ? (size_t)(cut - text) : length;
}

static unsigned write_facts(const char *text, unsigned width, unsigned y, FILE *out)
{
	for (bool goes_on = false; *text;) {
		size_t length = fitting_facts(text, width / FACT_CHARACTER_WIDTH);
		AUTO_FREE char *line = xstrndup(text, length);
		y += LINE_HEIGHT;
		if (out) {
			fprintf(out, "<text class=\"facts%s\" x=\"%d\" y=\"%u\">",
				goes_on ? " more" : "", FLAME_MARGIN, y);
			markup_write_text(line, out);
			fputs("</text>\n", out);
		}
		text += length;
		goes_on = *text && *text != '\n';
		text += goes_on ? strlen(SEPARATOR) : *text != '\0';
	}
	return y;
}

size_t flame_legend(const struct flame_layout *layout, struct legend_entry *entries)
{
	if (layout->comparison) {
		memcpy(entries, change_legend, sizeof(change_legend));
		return ARRAY_SIZE(change_legend);
	}
	bool present[NAME_KIND_COUNT] = {};
	for (size_t node = 1; node < layout->tree.nodes.count; node++)
		present[layout->list.names.items[layout->tree.nodes.items[node].name].kind] = true;

	size_t count = 0;
	for (unsigned kind = 0; kind < NAME_KIND_COUNT; kind++)
		if (present[kind])
			entries[count++] =
				(struct legend_entry){ name_kind_text(kind), kind_legend[kind] };
	if (flame_shows_off_cpu(layout))
		entries[count++] = (struct legend_entry){ "waiting", "mostly off CPU" };
	return count;
}

static unsigned write_legend(const struct flame_layout *layout, unsigned y, FILE *out)
{
	struct legend_entry entries[LEGEND_MAX_ENTRIES];
	size_t count = flame_legend(layout, entries);
	unsigned x = FLAME_MARGIN;

	y += LINE_HEIGHT + 2;
	for (size_t i = 0; i < count; i++) {
		unsigned width = 15 + strlen(entries[i].text) * FACT_CHARACTER_WIDTH;
		if (i && x + width > layout->width - FLAME_MARGIN) {
			x = FLAME_MARGIN;
			y += LINE_HEIGHT;
		}
		if (out)
			fprintf(out,
				"<g class=\"key %s\"><circle cx=\"%u\" cy=\"%u\" r=\"5\"/>"
				"<text x=\"%u\" y=\"%u\">%s</text></g>\n",
				entries[i].class, x + 5, y - 4, x + 15, y, entries[i].text);
		x += width + 14;
	}
	return y;
}

unsigned flame_heading_write(const struct flame_heading *heading, const struct flame_layout *layout,
			     FILE *out)
{
	if (out) {
		fprintf(out, "<text id=\"title\" x=\"%d\" y=\"%d\">", FLAME_MARGIN, TITLE_BASELINE);
		markup_write_text(heading->title.items, out);
		fputs("</text>\n", out);
	}
	unsigned y = write_facts(heading->facts.items, layout->width - 2 * FLAME_MARGIN,
				 TITLE_BASELINE + 2, out);
	return write_legend(layout, y, out) + 14;
}
