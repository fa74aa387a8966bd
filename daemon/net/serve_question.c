#include "net/serve_question.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/select_options.h"
#include "cli/view_options.h"
#include "net/serve_origin.h"
#include "service/protocol.h"

#define FIELD(name) offsetof(struct question, name)

static const struct option_spec view_specs[] = {
	{ "before", 0, "WHEN..WHEN", "", option_text, FIELD(pairs[SIDE_BEFORE]) },
	{ "after", 0, "WHEN..WHEN", "", option_text, FIELD(pairs[SIDE_AFTER]) },
	{ "shares", 0, NULL, "", option_flag, FIELD(shares) },
	{ "max-stacks", 0, "N", "", option_count, FIELD(max_stacks) },
	{ "focus", 0, "REGEX", "", option_pattern, FIELD(focus.wanted) },
	{ "ignore", 0, "REGEX", "", option_pattern, FIELD(focus.ignored) },
	{ "line-numbers", 0, NULL, "", option_flag, FIELD(spelling.line_numbers) },
	{ "threads", 0, NULL, "", option_flag, FIELD(spelling.threads) },
	{ "reverse", 0, NULL, "", option_flag, FIELD(flamegraph.reverse) },
	{ "inverted", 0, NULL, "", option_flag, FIELD(flamegraph.inverted) },
	{},
};
static const struct option_spec format_specs[] = {
	{ "format", 0, "NAME", "", option_text, FIELD(format) },
	{ "title", 0, "TEXT", "", option_text, FIELD(flamegraph.title) },
	{},
};
static const struct option_spec seconds_specs[] = {
	{ "seconds", 0, "TIME", "", option_duration, FIELD(duration_ns) },
	{},
};
static const struct option_spec group_specs[] = {
	{ "group-by", 0, "LABEL", "", option_text, FIELD(group_by) },
	{},
};

static const struct {
	unsigned flag; /* 0 for every route */
	const struct option_spec *specs;
	size_t offset;
} tables[] = {
	{ TAKES_SECONDS, seconds_specs },
	{ TAKES_FORMAT, format_specs },
	{ TAKES_RANGE, range_option_specs, FIELD(range) },
	{ TAKES_VIEW, view_specs },
	{ TAKES_GROUP, group_specs },
	{ 0, select_option_specs, FIELD(selection) },
};

void question_release(struct question *question)
{
	selection_release(&question->selection);
	focus_release(&question->focus);
}

static int set_value(const struct option_spec *spec, void *target, const char *value,
		     struct error *error)
{
	if (!spec->argument && (text_equal(value, "0") || text_equal(value, "false")))
		return 0;
	if (!spec->argument && *value && !text_equal(value, "1") && !text_equal(value, "true"))
		return error_set(error, -EINVAL, "%s: '%s' is neither 1 nor 0", spec->name, value);
	struct error reason;
	if (spec->set((char *)target + spec->offset, value, &reason) < 0)
		return error_set(error, -EINVAL, "%s: %s", spec->name, reason.text);
	return 0;
}

static int set_parameter(struct question *question, const struct parameter *parameter,
			 unsigned takes, struct error *error)
{
	AUTO(buffer) known = {};
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (tables[i].flag & ~takes)
			continue;
		for (const struct option_spec *spec = tables[i].specs; spec->name; spec++) {
			if (text_equal(spec->name, parameter->key))
				return set_value(spec, (char *)question + tables[i].offset,
						 parameter->value, error);
			buffer_printf(&known, "%s%s", known.count ? ", " : "", spec->name);
		}
	}
	return error_set(error, -EINVAL, "unknown parameter '%.100s'; this route takes %s",
			 parameter->key, buffer_text(&known));
}

static int parse_ranges(struct question *question, struct error *error)
{
	const struct range_options *range = &question->range;
	const char *const *pairs = question->pairs;
	int64_t now_ns = clock_unix_ns();
	question->side_count = pairs[SIDE_BEFORE] || pairs[SIDE_AFTER] ? SIDE_COUNT : 1;
	if (question->side_count == 1)
		return time_range_parse(range->since, range->until, now_ns, question->ranges,
					error);
	if (!pairs[SIDE_BEFORE] || !pairs[SIDE_AFTER] || range->since || range->until)
		return error_set(error, -EINVAL,
				 "before and after go together, and without since and until");
	return time_range_parse_pair(pairs[SIDE_BEFORE], now_ns, &question->ranges[SIDE_BEFORE],
				     error)
		       ?: time_range_parse_pair(pairs[SIDE_AFTER], now_ns,
						&question->ranges[SIDE_AFTER], error);
}

int question_parse(struct question *question, const struct parameters *parameters, unsigned takes,
		   struct error *error)
{
	vector_for_each (parameter, parameters) {
		int r = set_parameter(question, parameter, takes, error);
		if (r < 0)
			return r;
	}
	if (question->max_stacks > SNAPSHOT_MAX_STACKS)
		return error_set(error, -EINVAL, "max-stacks is at most %d", SNAPSHOT_MAX_STACKS);
	return parse_ranges(question, error);
}

void findings_release(struct findings *findings)
{
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		history_answer_release(&findings->sides[side]);
}

int question_ask(const struct question *question, const struct origin *origin,
		 struct findings *findings, struct error *error)
{
	for (unsigned side = 0; side < question->side_count; side++) {
		struct history_query query = { .range = question->ranges[side],
					       .selection = &question->selection,
					       .max_stacks = question->max_stacks };
		int r = origin_read(origin, &query, &findings->sides[side], error);
		if (r < 0)
			return r;
		focus_apply(&question->focus, &question->spelling, &findings->sides[side].profile);
	}
	if (question->side_count == 1)
		return 0;
	return comparison_start(&findings->comparison, findings->sides[SIDE_BEFORE].profile,
				findings->sides[SIDE_AFTER].profile,
				question->shares ? BASIS_SHARES : BASIS_PER_SECOND, error);
}

void findings_list_warnings(const struct findings *findings, const char *separator,
			    struct buffer *text)
{
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		AUTO_FREE char *lines = xstrdup(findings->sides[side].warnings ?: "");
		for (char *rest = lines; rest && *rest;)
			buffer_printf(text, "%s%s", strsep(&rest, "\n"), separator);
	}
}
