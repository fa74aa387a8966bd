#include "cli/recorder.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/cpus.h"

#define PROBES_WAIT_NS NS_PER_SECOND

static int set_rate(void *field, const char *value, struct error *error)
{
	uint64_t hz;
	int r = parse_unsigned(value, 1, RECORDING_MAX_HZ, &hz, error);
	if (r == 0)
		*(unsigned *)field = hz;
	return r;
}

static int set_cpus(void *field, const char *value, struct error *error)
{
	struct cpus cpus;
	*(const char **)field = value;
	return cpus_choose(CPUS_DIRECTORY, value, &cpus, error);
}

static const char *const event_names[] = {
	[EVENT_CPU] = "cpu",
	[EVENT_WALL] = "wall",
	[EVENT_PAGE_FAULTS] = "page-faults",
};

const char *event_name(enum sampled_event event)
{
	return event_names[event];
}

static int set_event(void *field, const char *value, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++) {
		if (text_equal(value, event_names[i])) {
			*(enum sampled_event *)field = i;
			return 0;
		}
	}
	return error_set(error, -EINVAL, "'%s' is not cpu, wall or page-faults", value);
}

#define FIELD(name) offsetof(struct recorder_options, name)
const struct option_spec recorder_option_specs[] = {
	{ "frequency", 'F', "HZ", "samples a second on each CPU (997)", set_rate, FIELD(hz) },
	{ "cpus", 0, "LIST", "CPUs to sample, as in 0-3,8 (all but isolated ones)", set_cpus,
	  FIELD(cpus) },
	{ "no-inline", 0, NULL, "skip DWARF: no inlined frames or native lines", option_flag,
	  FIELD(no_inline) },
	{ "interpreter-frames", 0, NULL, "keep CPython's own frames between Python's", option_flag,
	  FIELD(interpreter_frames) },
	{ "debug-dir", 0, "DIR", "look here too for debug files (repeatable)", option_list,
	  FIELD(debug_dirs) },
	{ "allow-unsafe-kernel", 0, NULL, "sample a kernel that this is known to lock up",
	  option_flag, FIELD(allow_unsafe_kernel) },
	{},
};

const struct option_spec recorder_content_specs[] = {
	{ "event", 0, "EVENT", "cpu, wall (waiting time too) or page-faults (cpu)", set_event,
	  FIELD(event) },
	{ "span-of", 0, "[LIB:]FUNCTION", "count and time its calls (repeatable)", option_span_of,
	  FIELD(spans) },
	{ "sample-times", 0, NULL, "keep each sample's time, for ranges and the timeline",
	  option_flag, FIELD(sample_times) },
	{},
};

void recorder_options_release(struct recorder_options *options)
{
	selection_release(&options->selection);
	word_list_release(&options->debug_dirs);
	span_setup_release(&options->spans);
}

static void on_window(struct profile *window, bool last, void *context)
{
	struct recorder *recorder = context;
	recorder->profile = window;
	recorder->recording = NULL;
}

/* A function must be probed before it runs. Signposts of running programs get a moment. */
static int wait_for_probes(struct recorder *recorder, const struct recorder_options *options,
			   struct error *error)
{
	uint64_t end_ns =
		clock_monotonic_ns() + (options->selection.terms.count ? PROBES_WAIT_NS : 0);
	while (pipeline_is_probing(recorder->pipeline) &&
	       (options->spans.functions.count || clock_monotonic_ns() < end_ns)) {
		int r = sd_event_run(recorder->loop, PROBES_WAIT_NS / NS_PER_US);
		if (r < 0)
			return error_set(error, r, "cannot wait for events: %s", strerror(-r));
	}
	return pipeline_check_functions(recorder->pipeline, error);
}

int recorder_start(struct recorder *recorder, sd_event *loop,
		   const struct recorder_options *options, struct error *error)
{
	AUTO(word_list) debug_dirs = {};
	vector_for_each (directory, &options->debug_dirs)
		vector_push(&debug_dirs, *directory);
	vector_push(&debug_dirs, NULL);

	struct probe_options probes = span_setup_for_probes(&options->spans);
	struct pipeline_options pipeline = {
		.probes = &probes,
		.event = options->event,
		.selection = &options->selection,
		.cpus = options->cpus,
		.usual_hz = options->hz,
		.allow_unsafe_kernel = options->allow_unsafe_kernel,
		.resource_series = true,
		.source_lines = !options->no_inline,
		.interpreter_frames = options->interpreter_frames,
		.debug_dirs = debug_dirs.items,
	};
	struct recording_options recording = { .hz = options->hz,
					       .sample_times = options->sample_times,
					       .deliver = on_window,
					       .context = recorder };
	recorder->loop = loop;
	int r = pipeline_new(loop, &pipeline, &recorder->pipeline, error);
	if (r == 0)
		r = wait_for_probes(recorder, options, error);
	if (r == 0)
		r = recording_start(recorder->pipeline, &recording, &recorder->recording, error);
	if (r < 0)
		recorder_release(recorder);
	return r;
}

static void log_gauge(const char *name, uint64_t value, void *context)
{
	log_debug("%s %" PRIu64, name, value);
}

int recorder_finish(struct recorder *recorder, struct profile **out, struct error *error)
{
	recording_stop(recorder->recording);
	const bool *impatient = recorder->impatient;
	uint64_t show_ns = clock_monotonic_ns() + NS_PER_SECOND;
	while (!recorder->profile) {
		if (impatient && *impatient) {
			pipeline_hurry(recorder->pipeline);
			impatient = NULL;
		}
		if (impatient && clock_monotonic_ns() > show_ns) {
			AUTO_FREE char *line =
				xasprintf("naming %zu samples; Ctrl-C leaves them unnamed",
					  pipeline_waiting_samples(recorder->pipeline));
			log_progress(line);
			show_ns += NS_PER_SECOND / 4;
		}
		int r = sd_event_run(recorder->loop, UINT64_MAX);
		if (r < 0)
			return error_set(error, r, "cannot wait for events: %s", strerror(-r));
	}

	log_progress("");
	pipeline_report(recorder->pipeline, log_gauge, NULL);
	vector_for_each (counter, &recorder->profile->counters)
		log_gauge(profile_string(recorder->profile, counter->name), counter->count, NULL);
	*out = TAKE(recorder->profile);
	recorder_release(recorder);
	return 0;
}

void recorder_release(struct recorder *recorder)
{
	pipeline_free(recorder->pipeline);
	profile_free(recorder->profile);
	*recorder = (struct recorder){};
}
