#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "cli/ending.h"
#include "cli/recorder.h"
#include "doctor/host.h"
#include "doctor/names.h"
#include "doctor/stacks.h"
#include "service/client.h"

struct doctor_options {
	unsigned pid;
	uint64_t duration_ns;
	const char *socket;
	struct recorder_options sampling;
};

static void doctor_options_release(struct doctor_options *options)
{
	recorder_options_release(&options->sampling);
}

static const struct option_spec specs[] = {
	{ "pid", 'p', "PID", "record this process and say why its stacks or names are poor",
	  option_count, offsetof(struct doctor_options, pid) },
	{ "duration", 'd', "TIME", "for this long (2s)", option_duration,
	  offsetof(struct doctor_options, duration_ns) },
	{ "socket", 0, "PATH", "the daemon's socket", option_text,
	  offsetof(struct doctor_options, socket) },
	{},
};

/* A daemon is optional, unless its socket was named. */
static void check_daemon(const char *socket, struct findings *findings)
{
	const char *path = socket ? socket : client_default_socket();
	json_t *status = NULL;
	struct error error;
	int r = client_status(path, &status, &error);
	json_decref(status);

	if (r == 0)
		findings_add(findings, VERDICT_OK, "daemon", "answers at %s", path);
	else if (socket)
		findings_add_error(findings, VERDICT_PROBLEM, "daemon", error.text);
	else
		findings_add_error(findings, r == -ENOENT ? VERDICT_NOTE : VERDICT_WARNING,
				   "daemon", error.text);
}

static void judge_process(const struct profile *profile, pid_t pid, struct findings *findings)
{
	int64_t samples = profile_total(profile, VALUE_SAMPLES);
	if (!samples) {
		findings_add(findings, VERDICT_WARNING, "samples",
			     "None: process %d and its descendants were not on a sampled CPU.",
			     pid);
		findings_fix(findings, "Try again while it is busy, or with a longer -d. Isolated "
				       "CPUs are sampled only if --cpus names them.");
		return;
	}
	findings_add(findings, VERDICT_OK, "samples",
		     "%" PRId64 " from process %d and its descendants", samples, pid);
	stacks_judge(profile, findings);
	names_judge(profile, findings);
}

/* Without a pid, samples ourselves for no time at all, which shows that sampling works. */
static int record(struct doctor_options *options, struct profile **out, struct error *error)
{
	AUTO_FREE char *pid = xasprintf("%u", options->pid ? options->pid : (unsigned)getpid());
	selection_add(&options->sampling.selection, LABEL_PID, pid);

	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	int r = sd_event_new(&loop);
	if (r < 0)
		return error_set(error, r, "cannot make an event loop: %s.", strerror(-r));

	AUTO(recorder) recorder = {};
	struct ending ending = { .loop = loop };
	r = recorder_start(&recorder, loop, &options->sampling, error);
	if (r == 0 && options->pid)
		r = ending_watch_process(&ending, options->pid, error);
	if (r == 0)
		r = ending_start(&ending, options->pid ? options->duration_ns : 1, error);
	if (r < 0)
		return r;

	while (!ending.cause && sd_event_run(loop, UINT64_MAX) >= 0)
		continue;
	ending_stop_catching();
	return recorder_finish(&recorder, out, error);
}

static void try_sampling(struct doctor_options *options, struct findings *findings)
{
	AUTO_PTR(profile) profile = NULL;
	struct error error;
	if (record(options, &profile, &error) < 0) {
		findings_add_error(findings, VERDICT_PROBLEM, "sampler", error.text);
		return;
	}
	findings_add(findings, VERDICT_OK, "sampler", "loads and attaches");
	if (options->pid)
		judge_process(profile, options->pid, findings);
}

extern const struct command command_doctor;

static int run(int argc, char **argv)
{
	AUTO(doctor_options) options = { .duration_ns = 2 * NS_PER_SECOND,
					 .sampling.hz = RECORD_HZ };
	const struct option_group groups[] = {
		{ "Options", specs, &options },
		{ "Sampling", recorder_option_specs, &options.sampling },
		{},
	};
	int status;
	if (!options_parse(&command_doctor, groups, argc, argv, NULL, &status))
		return status;
	struct error error;
	if (options.pid && ending_watch_process(NULL, options.pid, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}

	struct host_facts host;
	host_look(&host);
	AUTO(findings) findings = {};
	host_judge(&host, options.sampling.allow_unsafe_kernel, options.sampling.hz, &findings);
	bool can_sample = findings_worst(&findings) != VERDICT_PROBLEM;
	check_daemon(options.socket, &findings);
	if (can_sample)
		try_sampling(&options, &findings);
	else if (options.pid)
		findings_add(&findings, VERDICT_NOTE, "samples",
			     "Process %u cannot be recorded until those problems are fixed.",
			     options.pid);

	findings_print(&findings, stdout);
	return findings_worst(&findings) == VERDICT_PROBLEM ? EXIT_FAILED : EXIT_OK;
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "Check this host, or say why a process's stacks or names are poor",
	.usage = "[-p PID] [OPTION...]",
	.run = run,
};
