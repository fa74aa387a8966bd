/* flamed report: tables of a stored profile, or the profile in another format. */
#include "view/report.h"

#include <errno.h>

#include "base/clock.h"
#include "cli/input.h"
#include "cli/naming_options.h"
#include "cli/output.h"
#include "cli/range_options.h"
#include "cli/report_spans.h"
#include "cli/select_options.h"
#include "cli/view_options.h"
#include "view/python_view.h"
#include "view/source_file.h"

#define USUAL_ROWS 25

extern const struct command command_report;

struct request {
	struct arguments arguments;
	struct selection selection;
	struct range_options range;
	struct input_options input;
	struct naming_options naming;
	struct view_options view;
	struct span_options spans;
	struct report_options report;
	struct word_list source_dirs;
	struct output_options output;
};

static void request_release(struct request *request)
{
	arguments_release(&request->arguments);
	selection_release(&request->selection);
	naming_options_release(&request->naming);
	view_options_release(&request->view);
	span_options_release(&request->spans);
	pattern_release(&request->report.callers);
	pattern_release(&request->report.callees);
	pattern_release(&request->report.annotate);
	word_list_release(&request->source_dirs);
	output_options_release(&request->output);
}

#define FIELD(name) offsetof(struct request, name)

static const struct option_spec question_specs[] = {
	{ "group-by", 0, "LABEL", "totals by process, unit, container, binary or another label",
	  option_text, FIELD(report.group_by) },
	{ "callers", 0, "REGEX", "what calls the functions that match", option_pattern,
	  FIELD(report.callers) },
	{ "callees", 0, "REGEX", "what they call", option_pattern, FIELD(report.callees) },
	{ "annotate", 0, "REGEX", "their source, with each line's share", option_pattern,
	  FIELD(report.annotate) },
	{ "source-dir", 0, "DIR", "where to look for that source first; repeatable", option_list,
	  FIELD(source_dirs) },
	{ "resources", 0, NULL, "each process's CPU time and memory; how busy CPUs and GPUs were",
	  option_flag, FIELD(report.resources) },
	{},
};

static bool asks_for_table(const struct request *request)
{
	const struct report_options *report = &request->report;
	return request->view.json || request->view.limit || report->group_by ||
	       request->spans.table || report->resources || pattern_given(&report->callers) ||
	       pattern_given(&report->callees) || pattern_given(&report->annotate);
}

static int check_request(struct request *request)
{
	struct time_range range;
	struct error error;
	if (time_range_parse(request->range.since, request->range.until, clock_unix_ns(), &range,
			     &error) < 0)
		return usage_error(&command_report, "%s", error.text);
	request->input.filter = (struct row_filter){ .selection = &request->selection,
						     .since_ns = range.since_ns,
						     .until_ns = range.until_ns };

	vector_for_each (path, &request->source_dirs) {
		AUTO_DIR directory = opendir(*path);
		if (!directory) {
			log_error("--source-dir: cannot open %s: %s", *path, strerror(errno));
			return EXIT_FAILED;
		}
	}
	return span_options_check(&request->spans, &command_report);
}

static void apply_view(const struct request *request, struct profile **profile)
{
	double kept = view_options_apply(&request->view, &request->output.spelling, profile);
	if (kept == 0)
		log_warning("--focus and --ignore leave no samples");
	else if (kept < 1)
		log_info("--focus and --ignore keep %.2f%% of the profile", 100 * kept);
}

static void warn_of_missing_tables(const struct request *request, const struct profile *profile)
{
	if (request->spans.table && !profile_has_spans(profile))
		log_warning("the profile has no spans. Record a program with signposts, or with "
			    "--span-of FUNCTION.");
	if (request->report.resources && !profile->readings.count)
		log_warning("the profile has no readings of resources. Only flamed's own pprof "
			    "files and history keep them.");
	else if (request->report.resources && request->spans.chosen.count)
		log_info("resources are those of the whole recording, not only of those spans");
}

static int print_report(struct request *request, const struct profile *profile)
{
	const struct word_list *inputs = &request->arguments.words;
	struct report_options *options = &request->report;
	options->spelling = request->output.spelling;
	options->order = request->view.order;
	options->limit = view_options_limit(&request->view, USUAL_ROWS);
	options->source_dirs = request->source_dirs.items;
	options->source_dir_count = request->source_dirs.count;
	options->recorded_ns = inputs->count ? file_modified_ns(inputs->items[0]) : 0;
	options->spans = request->spans.table;
	options->during = request->spans.chosen.items;
	options->warmup = request->spans.warmup;
	warn_of_missing_tables(request, profile);

	AUTO(report) report = {};
	struct error error;
	int r = report_build(&report, profile, options, &error);
	if (r < 0) {
		log_error("%s", error.text);
		return r == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
	}
	if (request->view.json)
		report_print_json(&report, stdout);
	else
		report_print(&report, stdout);
	int status = finish_tables();
	if (!asks_for_table(request) && python_view_helps(profile))
		log_info(
			"--python-only counts native code towards the Python function that called it");
	return status;
}

static int answer(struct request *request)
{
	AUTO_PTR(outputs) outputs = NULL;
	int status = outputs_open(&request->output, false, &outputs);
	if (status != EXIT_OK)
		return status;
	if (asks_for_table(request) && outputs_use_stdout(outputs))
		return usage_error(&command_report,
				   "a table or --json needs standard output, and so does -o -");

	AUTO_PTR(profile) profile = NULL;
	status = inputs_read(request->arguments.words.items, request->arguments.words.count,
			     &request->input, &profile);
	status = status ?: naming_options_apply(&request->naming, &profile);
	status = status ?: span_options_apply(&request->spans, &profile);
	if (status != EXIT_OK)
		return status;
	apply_view(request, &profile);

	request->output.flamegraph.during = request->spans.chosen.items;
	if (outputs_count(outputs))
		status = outputs_write(outputs, profile);
	if (!outputs_count(outputs) || asks_for_table(request))
		status = print_report(request, profile) ?: status;
	return status;
}

static int run_report(int argc, char **argv)
{
	AUTO(request) request = {};
	const struct option_group groups[] = {
		{ "View", view_option_specs, &request.view },
		{ "Questions", question_specs, &request },
		{ "Spans", span_option_specs, &request.spans },
		{ "Input", input_option_specs, &request.input },
		{ "Names", naming_option_specs, &request.naming },
		{ "Select", select_option_specs, &request.selection },
		{ "Range", range_option_specs, &request.range },
		{ "Output", output_option_specs, &request.output },
		{},
	};
	int status;
	if (!options_parse(&command_report, groups, argc, argv, &request.arguments, &status))
		return status;
	return check_request(&request) ?: answer(&request);
}

const struct command command_report = {
	.name = "report",
	.summary = "Show where a profile's time went, or convert it",
	.usage = "[INPUT...] [SELECT] [RANGE] [VIEW] [--json] [OUTPUT]",
	.run = run_report,
};
