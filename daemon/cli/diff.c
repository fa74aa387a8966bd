/* flamed diff: what changed between two profiles, or between two time ranges of a history. */
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/naming_options.h"
#include "cli/output.h"
#include "cli/select_options.h"
#include "cli/view_options.h"
#include "format/first_frame.h"
#include "service/client.h"
#include "view/diff_collapsed.h"
#include "view/diff_table.h"
#include "view/formats.h"

#define USUAL_ROWS 10

extern const struct command command_diff;

struct request {
	struct arguments arguments;
	const char *ranges[SIDE_COUNT];
	const char *socket;
	bool shares;
	double fail_above; /* NAN without a gate */
	struct selection selection;
	struct input_options input;
	struct naming_options naming;
	struct view_options view;
	struct output_options output;

	struct profile *profiles[SIDE_COUNT];
	struct comparison comparison;
};

static void request_release(struct request *request)
{
	arguments_release(&request->arguments);
	selection_release(&request->selection);
	naming_options_release(&request->naming);
	view_options_release(&request->view);
	output_options_release(&request->output);
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		profile_free(request->profiles[side]);
}

static int option_percent(void *field, const char *value, struct error *error)
{
	char *end;
	double percent = strtod(value, &end);
	if (end == value || end != value + strspn(value, "0123456789.") || !isfinite(percent) ||
	    (*end && !text_equal(end, "%")))
		return error_set(error, -EINVAL, "'%s' is not a percentage, such as 5 or 2.5",
				 value);
	*(double *)field = percent;
	return 0;
}

#define FIELD(name) offsetof(struct request, name)

static const struct option_spec compare_specs[] = {
	{ "before", 0, "WHEN..WHEN", "the first range, of the daemon's history or of one INPUT",
	  option_text, FIELD(ranges[SIDE_BEFORE]) },
	{ "after", 0, "WHEN..WHEN", "the second range", option_text, FIELD(ranges[SIDE_AFTER]) },
	{ "socket", 0, "PATH", "the daemon to ask for the ranges", option_text, FIELD(socket) },
	{ "shares", 0, NULL, "compare shares of each total in place of time", option_flag,
	  FIELD(shares) },
	{ "fail-above", 0, "PERCENT", "exit with 3 if the total time grew by more than this",
	  option_percent, FIELD(fail_above) },
	{},
};

static int check_request(const struct request *request)
{
	const struct word_list *inputs = &request->arguments.words;
	bool ranges = request->ranges[SIDE_BEFORE];
	if (ranges != (request->ranges[SIDE_AFTER] != NULL))
		return usage_error(&command_diff, "--before and --after go together");
	if (inputs->count > (ranges ? 1 : 2))
		return usage_error(&command_diff,
				   "give two profiles, or two ranges and at most one history");
	if (request->socket && (!ranges || inputs->count))
		return usage_error(&command_diff,
				   "--socket needs --before and --after, and no INPUT");

	size_t piped = 0;
	vector_for_each (path, inputs)
		piped += text_equal(*path, "-");
	if (piped > (ranges ? 0 : 1))
		return usage_error(&command_diff, "standard input can be read only once");
	return EXIT_OK;
}

static int ask_daemon(struct request *request, enum side side, struct time_range range)
{
	struct snapshot_request question = { .query = { .range = range,
							.selection = &request->selection } };
	AUTO(history_answer) answer = {};
	struct error error;
	if (client_snapshot(request->socket, &question, &answer, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	history_answer_log(&answer);
	request->profiles[side] = TAKE(answer.profile);
	return EXIT_OK;
}

static int read_ranges(struct request *request)
{
	int64_t now_ns = clock_unix_ns();
	struct time_range ranges[SIDE_COUNT];
	struct error error;
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		if (time_range_parse_pair(request->ranges[side], now_ns, &ranges[side], &error) < 0)
			return usage_error(&command_diff, "--%s: %s",
					   side == SIDE_BEFORE ? "before" : "after", error.text);

	const struct word_list *inputs = &request->arguments.words;
	int status = EXIT_OK;
	for (unsigned side = 0; side < SIDE_COUNT && status == EXIT_OK; side++) {
		request->input.filter.since_ns = ranges[side].since_ns;
		request->input.filter.until_ns = ranges[side].until_ns;
		status = inputs->count ? inputs_read(inputs->items, 1, &request->input,
						     &request->profiles[side])
				       : ask_daemon(request, side, ranges[side]);
	}
	return status;
}

static size_t count_comms(const struct profile *profile)
{
	size_t count = 0;
	vector_for_each (row, &profile->rows)
		count += *profile_label(profile, row->labels, LABEL_COMM) != '\0';
	return count;
}

/* Whether collapsed lines start with a comm is guessed for each file, and the two must agree. */
static void align_first_frames(struct profile *profiles[SIDE_COUNT])
{
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		const struct profile *other = profiles[!side];
		if (!other->rows.count || count_comms(other) ||
		    count_comms(profiles[side]) < profiles[side]->rows.count)
			continue;
		AUTO_PTR(profile) with_comms = profiles[side];
		profiles[side] = first_frames_to_functions(with_comms);
	}
}

static int read_files(struct request *request)
{
	static const char *const usual[SIDE_COUNT] = { PREVIOUS_PROFILE, DEFAULT_PROFILE };
	const struct word_list *inputs = &request->arguments.words;
	const char *const *paths = inputs->count ? inputs->items : usual;
	struct profile **profiles = request->profiles;
	if (inputs->count == 1)
		return input_read_differential(paths[0], &request->input, &profiles[SIDE_BEFORE],
					       &profiles[SIDE_AFTER]);
	if (!inputs->count && access(PREVIOUS_PROFILE, F_OK) < 0 && errno == ENOENT) {
		log_error("there is no " PREVIOUS_PROFILE " to compare with. Run `flamed record` "
			  "twice here, or name two profiles.");
		return EXIT_FAILED;
	}
	return inputs_read(&paths[SIDE_BEFORE], 1, &request->input, &profiles[SIDE_BEFORE])
		       ?: inputs_read(&paths[SIDE_AFTER], 1, &request->input,
				      &profiles[SIDE_AFTER]);
}

static int compare(const struct request *request, bool shares, struct comparison *comparison)
{
	enum comparison_basis basis = request->ranges[0] ? BASIS_PER_SECOND : BASIS_TOTAL;
	struct error error;
	int r = comparison_start(comparison, request->profiles[SIDE_BEFORE],
				 request->profiles[SIDE_AFTER], shares ? BASIS_SHARES : basis,
				 &error);
	if (r < 0)
		log_error("%s", error.text);
	return r < 0 ? EXIT_FAILED : EXIT_OK;
}

static int write_output(const struct format *format, FILE *out, const void *context)
{
	const struct request *request = context;
	const struct output_options *output = &request->output;
	if (text_equal(format->name, "svg"))
		return flamegraph_write_comparison(&request->comparison, &output->spelling,
						   &output->flamegraph, out);
	return diff_collapsed_write(&request->comparison, &output->spelling, out);
}

static int print_table(const struct request *request)
{
	AUTO(diff_table) table = {};
	size_t limit = view_options_limit(&request->view, USUAL_ROWS);
	diff_table_build(&table, &request->comparison, &request->output.spelling,
			 request->view.order);
	if (request->view.json)
		diff_table_print_json(&table, limit, stdout);
	else
		diff_table_print(&table, limit, stdout);
	return finish_tables();
}

/* Always on time: speeding up one function raises the share of every other. */
static int apply_gate(const struct request *request)
{
	struct comparison comparison;
	struct error reason;
	if (isnan(request->fail_above))
		return EXIT_OK;
	if (compare(request, false, &comparison) != EXIT_OK)
		return EXIT_FAILED;
	if (!request->profiles[SIDE_BEFORE]->rows.count &&
	    !request->profiles[SIDE_AFTER]->rows.count) {
		log_error(
			"--fail-above: there is nothing to judge, as neither profile has samples");
		return EXIT_FAILED;
	}
	if (!comparison_exceeds(&comparison, request->fail_above, &reason))
		return EXIT_OK;
	log_error("%s", reason.text);
	return EXIT_GATE_FAILED;
}

static int open_outputs(const struct request *request, struct outputs **outputs)
{
	int status = outputs_open(&request->output, false, outputs);
	if (status != EXIT_OK)
		return status;
	for (size_t i = 0; i < outputs_count(*outputs); i++) {
		const char *format = outputs_format(*outputs, i)->name;
		if (!text_equal(format, "svg") && !text_equal(format, "folded"))
			return usage_error(&command_diff,
					   "%s holds one profile; a difference is svg or folded",
					   format);
	}
	if (request->view.json && outputs_use_stdout(*outputs))
		return usage_error(&command_diff, "--json needs standard output, and so does -o -");
	return EXIT_OK;
}

static int answer(struct request *request)
{
	AUTO_PTR(outputs) outputs = NULL;
	request->input.filter.selection = &request->selection;
	int status = open_outputs(request, &outputs);
	status = status ?: (request->ranges[0] ? read_ranges(request) : read_files(request));
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		status = status ?: naming_options_apply(&request->naming, &request->profiles[side]);
	if (status != EXIT_OK)
		return status;

	align_first_frames(request->profiles);
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		view_options_apply(&request->view, &request->output.spelling,
				   &request->profiles[side]);
	status = compare(request, request->shares, &request->comparison);
	if (status == EXIT_OK && !outputs_use_stdout(outputs))
		status = print_table(request);
	if (status == EXIT_OK && outputs_count(outputs))
		status = outputs_write_with(outputs, write_output, request);
	return status ?: apply_gate(request);
}

static int run_diff(int argc, char **argv)
{
	AUTO(request) request = { .fail_above = NAN };
	const struct option_group groups[] = {
		{ "Compare", compare_specs, &request },
		{ "View", view_option_specs, &request.view },
		{ "Input", input_option_specs, &request.input },
		{ "Names", naming_option_specs, &request.naming },
		{ "Select", select_option_specs, &request.selection },
		{ "Output", output_option_specs, &request.output },
		{},
	};
	int status;
	if (!options_parse(&command_diff, groups, argc, argv, &request.arguments, &status))
		return status;
	return check_request(&request) ?: answer(&request);
}

const struct command command_diff = {
	.name = "diff",
	.summary = "Compare two profiles, or two time ranges",
	.usage =
		"[BEFORE AFTER | [INPUT] --before WHEN..WHEN --after WHEN..WHEN] [SELECT] [--json] "
		"[OUTPUT]",
	.run = run_diff,
};
