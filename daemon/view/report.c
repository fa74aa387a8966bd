#include "view/report.h"

#include <errno.h>

static int no_match(const char *option, const struct pattern *pattern, struct error *error)
{
	return error_set(error, -ENOENT,
			 "%s: no function in the profile matches '%s'. `flamed report --limit 0` "
			 "lists them all.",
			 option, pattern->choices.items[0].text);
}

static int choose_functions(const struct report *report, const char *option,
			    const struct pattern *pattern, struct function_rows *chosen,
			    struct error *error)
{
	if (!pattern_given(pattern))
		return 0;
	const struct stack_list *list = &report->functions.stacks;
	AUTO_FREE bool *frames = pattern_match_frames(pattern, report->profile,
						      &report->options->spelling, REACH_NAME_FIRST);
	AUTO_FREE bool *names = xcalloc(list->names.count, sizeof(*names));
	for (size_t frame = 0; frames && frame < report->profile->frames.count; frame++)
		names[list->frame_names[0][frame]] |= frames[frame];

	vector_for_each (row, &report->functions.rows)
		if (row->id < list->names.count && names[row->id])
			vector_push(chosen, *row);
	function_rows_sort(chosen, ORDER_BY_TOTAL);
	return chosen->count ? 0 : no_match(option, pattern, error);
}

static int choose_lines(struct report *report, struct error *error)
{
	const struct pattern *pattern = &report->options->annotate;
	if (!pattern_given(pattern))
		return 0;
	AUTO_FREE bool *frames = pattern_match_frames(pattern, report->profile,
						      &(struct spelling){}, REACH_NAME_FIRST);
	if (frames)
		line_table_build(&report->lines, report->profile, report->measure.value, frames);
	return report->lines.functions.count ? 0 : no_match("--annotate", pattern, error);
}

int report_build(struct report *report, const struct profile *profile,
		 const struct report_options *options, struct error *error)
{
	*report = (struct report){ profile, options, measure_of(profile, profile->shown_value) };
	function_table_build(&report->functions, profile, profile->shown_value, &options->spelling);
	function_rows_sort(&report->functions.rows, options->order);
	if (options->spans)
		span_table_build(&report->spans, profile, options->warmup, options->during);
	if (options->resources)
		resource_table_build(&report->resources, profile);

	int r = 0;
	if (options->group_by)
		r = group_table_build(&report->groups, profile, &report->functions,
				      options->group_by, error);
	function_rows_sort(&report->groups.rows, options->order);
	r = r ?: choose_functions(report, "--callers", &options->callers, &report->called, error);
	r = r ?: choose_functions(report, "--callees", &options->callees, &report->calling, error);
	return r ?: choose_lines(report, error);
}

void report_release(struct report *report)
{
	resource_table_release(&report->resources);
	span_table_release(&report->spans);
	line_table_release(&report->lines);
	function_rows_release(&report->called);
	function_rows_release(&report->calling);
	group_table_release(&report->groups);
	function_table_release(&report->functions);
}
