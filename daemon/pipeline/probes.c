#include "pipeline/probes.h"

#include <errno.h>

#include "base/clock.h"
#include "pipeline/flood_guard.h"
#include "pipeline/knocks.h"
#include "pipeline/parts.h"

/* The daemon keeps a file's probes through a restart of its unit, but not for good. */
#define RESCAN_NS (15 * NS_PER_SECOND)
#define UNSEEN_NS (40 * NS_PER_SECOND)

struct probes {
	struct selection units;
	struct span_functions functions;
	struct span_intake intake;
	struct probed_files files;
	struct discovery discovery;
	struct knocks knocks;
	uint64_t scanned_ns;
	bool finished;
};

static int add_functions(struct probes *probes, const char *const *texts, struct error *error)
{
	for (; texts && *texts; texts++) {
		if (probes->functions.count == MAX_SPAN_FUNCTIONS)
			return error_set(error, -E2BIG, "at most %d functions can be timed at once",
					 MAX_SPAN_FUNCTIONS);
		int r = span_function_parse(*texts, vector_extend(&probes->functions, 1), error);
		if (r < 0)
			return r;
	}
	return 0;
}

int probes_new(struct pipeline *pipeline, const struct probe_options *options, struct probes **out,
	       struct error *error)
{
	struct probes *probes = *out = NEW(struct probes);
	const struct selection *units = options->units ? &probes->units : NULL;
	if (options->units)
		selection_copy(&probes->units, options->units);
	span_intake_init(&probes->intake, pipeline, &probes->functions, units);
	probes->files = (struct probed_files){
		.sources = &pipeline->sources,
		.intake = &probes->intake,
		.functions = &probes->functions,
		.has_selection = pipeline->processes.selection.terms.count,
		.command_pid = options->command_pid,
	};
	probed_files_init(&probes->files);
	probes->discovery =
		(struct discovery){ &probes->files, &pipeline->processes.selection, units };
	probes->knocks.discovery = &probes->discovery;

	sd_event *loop = sd_event_source_get_event(pipeline->sources.work);
	int r = add_functions(probes, options->functions, error);
	if (r == 0)
		r = discovery_start(&probes->discovery, loop, error);
	if (r == 0 && options->knock_token)
		r = knocks_start(&probes->knocks, loop, options->knock_token, error);
	if (r < 0)
		return r;
	for (const char *const *path = options->expected_files; path && *path; path++)
		discovery_expect(&probes->discovery, options->command_pid, *path);
	discovery_scan(&probes->discovery, options->command_pid);
	probes->scanned_ns = clock_monotonic_ns();
	return 0;
}

void probes_free(struct probes *probes)
{
	if (!probes)
		return;
	knocks_release(&probes->knocks);
	discovery_release(&probes->discovery);
	probed_files_release(&probes->files);
	span_intake_release(&probes->intake);
	vector_for_each (function, &probes->functions)
		span_function_release(function);
	span_functions_release(&probes->functions);
	selection_release(&probes->units);
	free(probes);
}

void probes_work(struct probes *probes)
{
	if (!probes)
		return;
	span_intake_drain(&probes->intake);
	flood_guard_check(&probes->files, clock_monotonic_ns());
	if (!probed_files_are_busy(&probes->files))
		knocks_answer(&probes->knocks);
}

void probes_sweep(struct probes *probes)
{
	if (!probes)
		return;
	uint64_t now_ns = clock_monotonic_ns(), unseen_ns = 0;
	span_intake_sweep(&probes->intake);
	if (probes->intake.units && !discovery_is_busy(&probes->discovery) &&
	    now_ns - probes->scanned_ns > RESCAN_NS) {
		/* Counted from the last scan, which has ended, however long we were stopped since.
		 */
		unseen_ns = probes->scanned_ns > UNSEEN_NS ? probes->scanned_ns - UNSEEN_NS : 0;
		probes->scanned_ns = now_ns;
		discovery_scan(&probes->discovery, 0);
	}
	discovery_sweep(&probes->discovery);
	probed_files_sweep(&probes->files, unseen_ns);
}

bool probes_have_drained(const struct probes *probes, uint64_t time_ns)
{
	return !probes || probes->intake.drained_ns >= time_ns;
}

void probes_finish(struct probes *probes)
{
	if (!probes || TAKE_LEAVING(probes->finished, true))
		return;
	span_intake_finish(&probes->intake);
	vector_for_each (function, &probes->functions) {
		if (function->attached)
			continue;
		span_intake_count(&probes->intake, COUNTER_FUNCTIONS_MISSED, 1);
		if (!function->refusal)
			log_error("--span-of: no file that ran%s%s has a function %s.\n"
				  "Use the name that the flame graph shows. "
				  "One that is inlined everywhere, or stripped, cannot be timed.",
				  function->library ? " and is called " : "",
				  function->library ?: "", function->name);
	}
}

bool pipeline_is_probing(const struct pipeline *pipeline)
{
	const struct probes *probes = pipeline->probes;
	return probes &&
	       (discovery_is_busy(&probes->discovery) || probed_files_are_busy(&probes->files));
}

int pipeline_check_functions(struct pipeline *pipeline, struct error *error)
{
	struct probes *probes = pipeline->probes;
	vector_for_each (function, &probes->functions)
		if (function->refusal && !function->attached)
			return error_set(error, -ENOTSUP, "%s.", function->refusal);
	vector_for_each (function, &probes->functions)
		if (!function->attached)
			log_info("%s is not in what is loaded so far; looking in what follows",
				 function->name);
	probes->files.running = true;
	return 0;
}

void probes_report(const struct probes *probes, gauge_fn *gauge, void *context)
{
	if (!probes)
		return;
	probed_files_report(&probes->files, gauge, context);
	span_intake_report(&probes->intake, gauge, context);
}
