#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "cli/output.h"
#include "cli/range_options.h"
#include "cli/select_options.h"
#include "service/client.h"

extern const struct command command_snapshot;

struct snapshot_options {
	struct snapshot_request request;
	struct range_options range;
	const char *socket;
};

#define FIELD(name) offsetof(struct snapshot_options, name)

static const struct option_spec specs[] = {
	{ "duration", 'd', "TIME", "the time to come, rather than the last minute", option_duration,
	  FIELD(request.duration_ns) },
	{ "frequency", 'F', "HZ", "with -d: sample at this rate, leaving the history as it is",
	  option_count, FIELD(request.hz) },
	{ "max-stacks", 0, "N", "keep this many distinct stacks before dropping detail (200000)",
	  option_count, FIELD(request.query.max_stacks) },
	{ "socket", 0, "PATH", "the daemon's socket (" DEFAULT_SOCKET ")", option_text,
	  FIELD(socket) },
	{},
};

static int check_options(struct snapshot_options *options)
{
	struct snapshot_request *request = &options->request;
	struct error error;
	if (request->duration_ns && (options->range.since || options->range.until))
		return usage_error(&command_snapshot,
				   "-d is the time to come, so it takes no --since or --until");
	if (request->hz && !request->duration_ns)
		return usage_error(&command_snapshot,
				   "-F needs -d: the past was sampled at the daemon's rate");
	if (time_range_parse(options->range.since, options->range.until, clock_unix_ns(),
			     &request->query.range, &error) < 0)
		return usage_error(&command_snapshot, "%s", error.text);
	return EXIT_OK;
}

static void log_totals(const struct profile *profile, bool selected)
{
	uint64_t count = profile_counted(profile, COUNTER_SKIPPED);
	AUTO_FREE char *skipped =
		count ? xasprintf(", %" PRIu64 " skipped by the kernel", count) : xstrdup("");
	log_info("%" PRId64 " samples%s %" PRIu64 " lost, %" PRIu64 " truncated%s",
		 profile_total(profile, VALUE_SAMPLES),
		 selected ? " selected; among all processes," : ",",
		 profile_counted(profile, COUNTER_LOST),
		 profile_counted(profile, COUNTER_TRUNCATED), skipped);
	uint64_t estimated = profile_counted(profile, COUNTER_ESTIMATED);
	if (estimated)
		log_warning("under overload, %" PRIu64 " samples got no stack and were shared out "
			    "among their threads' others",
			    estimated);
}

static int run(int argc, char **argv)
{
	AUTO(selection) selection = {};
	AUTO(output_options) output = {};
	struct snapshot_options options = { .request.query.selection = &selection };
	const struct option_group groups[] = {
		{ "Options", specs, &options },
		{ "RANGE", range_option_specs, &options.range },
		{ "SELECT", select_option_specs, &selection },
		{ "OUTPUT", output_option_specs, &output },
		{},
	};
	int status;
	if (!options_parse(&command_snapshot, groups, argc, argv, NULL, &status))
		return status;
	AUTO_PTR(outputs) outputs = NULL;
	status = check_options(&options);
	if (status == EXIT_OK)
		status = outputs_open(&output, true, &outputs);
	if (status != EXIT_OK)
		return status;

	AUTO(history_answer) answer = {};
	struct error error;
	int r = client_snapshot(options.socket, &options.request, &answer, &error);
	if (r < 0) {
		log_error("%s", error.text);
		return r == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
	}
	history_answer_log(&answer);
	log_totals(answer.profile, selection.terms.count);
	return outputs_write(outputs, answer.profile);
}

const struct command command_snapshot = {
	.name = "snapshot",
	.summary = "Ask the daemon for the last minute, a past range, or the next few seconds",
	.usage = "[SELECT] [-d TIME [-F HZ] | RANGE] [--socket PATH] [OUTPUT]",
	.run = run,
};
