#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/sampler.h"
#include "cli/child.h"
#include "cli/ending.h"
#include "cli/output.h"
#include "cli/sampler.h"
#include "cli/select_options.h"
#include "view/report.h"

#define PROGRESS_US 200000

extern const struct command command_record;

struct record {
	struct recorder_options sampling;
	struct output_options output;
	uint64_t duration_ns;
	char **command; /* or NULL */

	struct ending ending;
	struct child child;
	struct recorder recorder;
	struct sudo_sampler sudo; /* stands in for the recorder when we lack privilege */
};

static void record_release(struct record *record)
{
	sudo_sampler_release(&record->sudo);
	recorder_release(&record->recorder);
	child_release(&record->child);
	sd_event_unref(record->ending.loop);
	output_options_release(&record->output);
	recorder_options_release(&record->sampling);
}

static int watch_named_processes(struct record *record, struct error *error)
{
	vector_for_each (term, &record->sampling.selection.terms) {
		uint64_t pid;
		if (!text_equal(term->key, LABEL_PID) ||
		    parse_unsigned(term->pattern, 1, INT32_MAX, &pid, NULL) < 0)
			continue;
		/* With a command, its exit alone is the end. */
		int r = ending_watch_process(record->command ? NULL : &record->ending, (pid_t)pid,
					     error);
		if (r < 0)
			return r;
	}
	return 0;
}

static int prepare_command(struct record *record, bool stdout_is_taken, struct error *error)
{
	struct span_setup *spans = &record->sampling.spans;
	int r = span_setup_prepare_command(spans, record->command, error);
	if (r == 0)
		r = child_prepare(&record->child, record->command, stdout_is_taken, error);
	if (r < 0)
		return r;
	spans->command_pid = record->child.pid;
	char pid[16];
	snprintf(pid, sizeof(pid), "%d", record->child.pid);
	selection_add(&record->sampling.selection, LABEL_PID, pid);
	return ending_watch_process(&record->ending, record->child.pid, error);
}

static int start(struct record *record, bool stdout_is_taken, struct error *error)
{
	int r = sd_event_new(&record->ending.loop);
	if (r < 0)
		return error_set(error, r, "cannot make an event loop: %s", strerror(-r));
	r = watch_named_processes(record, error);
	if (r == 0 && record->command)
		r = prepare_command(record, stdout_is_taken, error);
	if (r < 0)
		return r;

	r = recorder_start(&record->recorder, record->ending.loop, &record->sampling, error);
	if (r == -EPERM && record->command && geteuid() != 0)
		r = sudo_sampler_start(&record->sudo, &record->sampling, error);
	return r < 0 ? r : ending_start(&record->ending, record->duration_ns, error);
}

static void announce(const struct record *record)
{
	const char *what = "every process";
	if (record->sampling.selection.terms.count)
		what = "the selected processes";
	else if (!in_host_pid_namespace())
		what = "every process in this PID namespace (no kernel threads)";
	log_info("sampling %s at %u Hz; Ctrl-C ends it", what, record->sampling.hz);
}

static void show_progress(const struct record *record, uint64_t elapsed_ns)
{
	char total[32] = "", line[96];
	if (record->duration_ns)
		snprintf(total, sizeof(total), " of %g",
			 (double)record->duration_ns / NS_PER_SECOND);
	snprintf(line, sizeof(line), "%.1f%s s, %" PRIu64 " samples",
		 (double)elapsed_ns / NS_PER_SECOND, total,
		 recording_sample_count(record->recorder.recording));
	log_progress(line);
}

static void wait_for_the_end(struct record *record)
{
	/* A command that may write to the terminal keeps it to itself. */
	bool progress = isatty(STDERR_FILENO) && record->recorder.recording &&
			!(record->command && isatty(STDOUT_FILENO));
	uint64_t start_ns = clock_monotonic_ns(), shown_ns = 0;
	while (!record->ending.cause &&
	       sd_event_run(record->ending.loop, progress ? PROGRESS_US : UINT64_MAX) >= 0) {
		uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;
		if (progress && elapsed_ns - shown_ns >= PROGRESS_US * NS_PER_US / 2)
			show_progress(record, shown_ns = elapsed_ns);
	}
	log_progress("");
}

static void print_closing_line(const struct profile *profile, enum sampled_event event)
{
	char skipped[64] = "";
	uint64_t count = profile_counted(profile, COUNTER_SKIPPED);
	if (count)
		snprintf(skipped, sizeof(skipped), "; the kernel skipped %" PRIu64 " more", count);
	log_info("%" PRId64 " %s in %.1f s, %" PRIu64 " lost, %" PRIu64 " truncated%s",
		 profile_total(profile, VALUE_SAMPLES),
		 event == EVENT_PAGE_FAULTS ? "page faults" : "samples",
		 (double)(profile->end_ns - profile->start_ns) / NS_PER_SECOND,
		 profile_counted(profile, COUNTER_LOST),
		 profile_counted(profile, COUNTER_TRUNCATED), skipped);
	count = profile_counted(profile, COUNTER_SHED);
	if (count)
		log_info("%" PRIu64
			 " short waits were shed to bound the cost; the others stand in for them",
			 count);
}

static void log_span_totals(const struct profile *profile)
{
	uint64_t counts[SPAN_KIND_COUNT] = {};
	vector_for_each (span, &profile->spans.list)
		counts[span->kind]++;
	vector_for_each (tally, &profile->spans.tallies)
		counts[tally->kind] += tally->count;
	if (profile_has_spans(profile))
		log_info("%" PRIu64 " spans, %" PRIu64 " events, %" PRIu64 " unmatched, %" PRIu64
			 " dropped: see `flamed report --spans`",
			 counts[SPAN_WHOLE], counts[SPAN_EVENT],
			 counts[SPAN_UNMATCHED_BEGIN] + counts[SPAN_UNMATCHED_END],
			 profile_counted(profile, COUNTER_SPANS_DROPPED));
}

static int save(struct record *record, struct outputs *outputs)
{
	AUTO_PTR(profile) profile = NULL;
	struct error error;
	record->recorder.impatient = &record->ending.impatient;
	int r = record->sudo.pid ? sudo_sampler_finish(&record->sudo, &profile, &error)
				 : recorder_finish(&record->recorder, &profile, &error);
	if (r < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	int status = outputs_write(outputs, profile);
	if (record->command && isatty(STDERR_FILENO))
		report_print_hottest(profile, 10, stderr);
	log_span_totals(profile);
	print_closing_line(profile, record->sampling.event);
	return profile_counted(profile, COUNTER_FUNCTIONS_MISSED) ? EXIT_FAILED : status;
}

/* Ends the command if the recording ended first. Returns the exit status of the two together. */
static int finish_command(struct record *record, int status)
{
	const struct ending *ending = &record->ending;
	if (ending->cause == ENDED_BY_TIME)
		kill(record->child.pid, SIGTERM);
	else if (ending->cause == ENDED_BY_SIGNAL && !ending->signal_from_terminal)
		kill(record->child.pid, ending->signal);

	ending_stop_catching();
	int command_status = child_wait(&record->child);
	if (ending->cause == ENDED_BY_TIME && command_status == 128 + SIGTERM)
		return status;
	return command_status ? command_status : status;
}

static int record_and_save(struct record *record)
{
	AUTO_PTR(outputs) outputs = NULL;
	int status = outputs_open(&record->output, true, &outputs);
	if (status != EXIT_OK)
		return status;

	struct error error;
	if (start(record, outputs_use_stdout(outputs), &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	if (record->command)
		child_let_run(&record->child);
	else
		announce(record);
	wait_for_the_end(record);

	/* An empty profile must not replace the last good one. */
	if (child_failed_to_start(&record->child))
		return child_wait(&record->child);
	status = save(record, outputs);
	return record->command ? finish_command(record, status) : status;
}

static int run(int argc, char **argv)
{
	static const struct option_spec specs[] = {
		{ "duration", 'd', "TIME", "stop after this long, and end the COMMAND",
		  option_duration, offsetof(struct record, duration_ns) },
		{},
	};
	AUTO(record) record = { .sampling.hz = RECORD_HZ };
	const struct option_group groups[] = {
		{ "Ending", specs, &record },
		{ "What to record", recorder_content_specs, &record.sampling },
		{ "Sampling", recorder_option_specs, &record.sampling },
		{ "SELECT", select_option_specs, &record.sampling.selection },
		{ "OUTPUT", output_option_specs, &record.output },
		{},
	};
	AUTO(arguments) arguments = {};
	int status;
	if (!options_parse(&command_record, groups, argc, argv, &arguments, &status))
		return status;

	record.command = arguments.after_dashes;
	if (arguments.words.count && (!record.command || *record.command != *arguments.words.items))
		return usage_error(&command_record,
				   "unexpected argument '%s': a COMMAND follows --",
				   *arguments.words.items);
	if (record.command && !*record.command)
		return usage_error(&command_record, "no COMMAND follows --");
	return record_and_save(&record);
}

const struct command command_record = {
	"record",
	"Profile every process, some processes, or a command",
	"[SELECT] [-F HZ] [-d TIME] [--event EVENT] [--span-of FUNCTION] [OUTPUT] [-- COMMAND...]",
	run,
};
