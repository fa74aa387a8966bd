#include "net/serve_page.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "net/serve_functions.h"
#include "net/serve_origin.h"
#include "net/serve_question.h"
#include "service/protocol.h"
#include "view/flame_data.h"
#include "view/flame_heading.h"
#include "view/formats.h"

/* Asking for the usual width outright lifts the limit that an SVG file puts on its frames. */
#define MIN_WIDTH "0.1"

static int send_json(const struct exchange *exchange, const json_t *document)
{
	exchange->head->type = TYPE_JSON;
	json_dumpf(document, exchange->body, JSON_COMPACT);
	return 0;
}

static json_t *name_of(const struct origin *origin)
{
	struct utsname system = {};
	uname(&system);
	if (!origin->input)
		return json_text(system.nodename);
	AUTO_FREE char *path = realpath(origin->input, NULL);
	return json_text(text_equal(origin->input, "-") ? "standard input"
							: text_basename(path ?: origin->input));
}

int answer_page_origin(const struct exchange *exchange, struct error *error)
{
	const struct origin *origin = exchange->site->origin;
	struct time_range span;
	int r = origin_span(origin, &span, error);
	if (r < 0)
		return r;

	json_t *formats = json_array();
	for (size_t i = 0; format_at(i); i++)
		json_array_append_new(formats, json_pack("{ss ss}", "name", format_at(i)->name,
							 "extension", format_at(i)->extensions[0]));
	struct measure measure = { .unit = "nanoseconds", .scale = 1, .ns = 1 };
	const char *quantity = "cpu";
	if (origin->file) {
		const struct profile *file = origin->file;
		measure = measure_of(file, profile_timed_value(file));
		quantity = profile_string(file, file->value_types.items[measure.value].name);
	}
	AUTO_JSON document = json_pack(
		"{so ss sb sI sI so ss ss sf sf}", "name", name_of(origin), "kind",
		origin->file ? "file" : (origin->input ? "directory" : "daemon"), "hasTimes",
		origin->has_times, "startNs", (json_int_t)span.since_ns, "endNs",
		(json_int_t)span.until_ns, "formats", formats, "quantity", quantity, "unit",
		measure.unit, "scale", measure.scale, "nsPerUnit", measure.ns / measure.scale);
	return send_json(exchange, document);
}

int answer_page_timeline(const struct exchange *exchange, struct error *error)
{
	AUTO(question) question = {};
	int r = question_parse(&question, exchange->parameters, TAKES_RANGE | TAKES_GROUP, error);
	if (r < 0)
		return r;
	struct history_query query = { .range = question.ranges[0],
				       .selection = &question.selection };
	AUTO_JSON timeline = NULL;
	return origin_timeline(exchange->site->origin, &query, question.group_by, &timeline, error)
		       ?: send_json(exchange, timeline);
}

static json_t *lines_of(char *text)
{
	json_t *lines = json_array();
	while (text && *text)
		json_array_append_new(lines, json_text(strsep(&text, "\n")));
	return lines;
}

static void write_heading(const struct flame_layout *layout, const struct findings *findings,
			  FILE *out)
{
	AUTO(flame_heading) heading = {};
	flame_heading_describe(&heading, findings->sides[layout->list.side_count - 1].profile,
			       layout);
	struct legend_entry entries[LEGEND_MAX_ENTRIES];
	json_t *legend = json_array();
	for (size_t i = 0, count = flame_legend(layout, entries); i < count; i++)
		json_array_append_new(legend, json_pack("{ss ss}", "classes", entries[i].class,
							"text", entries[i].text));
	AUTO(buffer) warnings = {};
	findings_list_warnings(findings, "\n", &warnings);

	AUTO_JSON object = json_pack("{so so so so}", "title", json_text(heading.title.items),
				     "facts", lines_of(heading.facts.items), "legend", legend,
				     "warnings", lines_of(buffer_text(&warnings)));
	json_dumpf(object, out, JSON_COMPACT);
}

static void write_graph(const struct question *question, const struct findings *findings,
			const struct comparison *comparison, FILE *out)
{
	const struct profile *first = findings->sides[0].profile;
	AUTO(flame_layout) layout = {
		.options = &question->flamegraph,
		.comparison = comparison,
		.measure = measure_of(first, first->shown_value),
		.list.spelling = question->spelling,
	};
	for (unsigned side = 0; side < question->side_count; side++)
		stack_list_add(&layout.list, findings->sides[side].profile,
			       comparison ? comparison->measures[side].value : first->shown_value);
	flame_layout_place(&layout);

	fputs("\"heading\":", out);
	write_heading(&layout, findings, out);
	fputs(",\n\"tree\":", out);
	flame_data_write(&layout, out);
}

int answer_page_view(const struct exchange *exchange, struct error *error)
{
	AUTO(question) question = { .flamegraph.min_width = MIN_WIDTH };
	AUTO(findings) findings = {};
	int r = question_parse(&question, exchange->parameters, TAKES_RANGE | TAKES_VIEW, error)
			?: question_ask(&question, exchange->site->origin, &findings, error);
	if (r < 0)
		return r;

	const struct comparison *comparison = question.side_count > 1 ? &findings.comparison : NULL;
	FILE *out = exchange->body;
	exchange->head->type = TYPE_JSON;
	putc('{', out);
	write_graph(&question, &findings, comparison, out);
	fputs(",\n\"functions\":", out);
	functions_write(findings.sides[0].profile, comparison, &question.spelling, out);
	putc('}', out);
	return 0;
}
