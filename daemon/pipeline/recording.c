#include <errno.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "pipeline/parts.h"

_Static_assert(RECORDINGS_MAX == RECORDING_SLOTS, "each recording needs a slot in BPF");

static struct recording_counts counts_now(const struct recording *recording)
{
	const struct sampler_shared *shared = sampler_shared(recording->pipeline->sources.sampler);
	const struct recording_counts *counts = &shared->counts[recording->id % RECORDING_SLOTS];
	return (struct recording_counts){ SHARED_READ(counts->lost), SHARED_READ(counts->skipped),
					  SHARED_READ(counts->shed),
					  SHARED_READ(counts->paused_ns) };
}

static struct window *new_window(struct recording *recording)
{
	struct window *window = window_new(++recording->pipeline->windows_started,
					   sampler_event(recording->pipeline->sources.sampler),
					   recording->period_ns, recording->options.sample_times);
	/* The governor needs a second or two to act. */
	window->budget_bytes = recording->options.budgeted
				       ? new_stacks_within(recording->pipeline->max_memory)
				       : 0;
	return window;
}

static int start_sampling(struct recording *recording, struct error *error)
{
	struct pipeline *pipeline = recording->pipeline;
	struct sampler *sampler = pipeline->sources.sampler;
	if (sampler_event(sampler) == EVENT_WALL) {
		int r = waits_open(sampler, recording->id, recording->period_ns, &recording->waits,
				   error);
		if (r < 0)
			return r;
		sources_wake(&pipeline->sources);
	}
	return events_open(sampler, &pipeline->cpus, recording->id, recording->period_ns,
			   &recording->events, error);
}

int recording_start(struct pipeline *pipeline, const struct recording_options *options,
		    struct recording **out, struct error *error)
{
	if (!options->hz || options->hz > RECORDING_MAX_HZ)
		return error_set(error, -EINVAL, "the rate must be from 1 to %d Hz",
				 RECORDING_MAX_HZ);
	unsigned slot = 0;
	while (slot < RECORDING_SLOTS && pipeline->recordings[slot])
		slot++;
	if (slot == RECORDING_SLOTS)
		return error_set(error, -EBUSY, "%d recordings are running already",
				 RECORDINGS_MAX);

	struct recording *recording = NEW(struct recording);
	recording->pipeline = pipeline;
	recording->id = ++pipeline->recordings_started * RECORDING_SLOTS + slot;
	recording->options = *options;
	recording->period_ns = NS_PER_SECOND / options->hz;
	recording->counted = counts_now(recording);
	recording->oldest = recording->newest = new_window(recording);
	pipeline->recordings[slot] = recording;
	budget_apply(recording);
	recording->meter = meter_new(&pipeline->metering);
	int r = start_sampling(recording, error);
	if (r < 0) {
		backlog_drop(&pipeline->backlog, recording->oldest);
		recording_free(TAKE(pipeline->recordings[slot]));
		return r;
	}

	recording->cpu_count = events_count(recording->events);
	window_begin(recording->oldest);
	meter_move_to(recording->meter, recording->oldest, true);
	recording->started_ns = recording->oldest->start_ns;
	recording->oldest->times_threads = pipeline->times_threads;
	*out = recording;
	pipeline_set_timer(pipeline);
	return 0;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	events_free(recording->events);
	waits_free(recording->waits);
	meter_free(recording->meter);
	for (struct window *next, *window = recording->oldest; window; window = next) {
		next = window->next;
		window_free(window);
	}
	free(recording);
}

void recording_cut(struct recording *recording, bool read_processes)
{
	if (!recording->events)
		return;
	window_end(recording->newest, new_window(recording));
	recording->newest = recording->newest->next;
	meter_move_to(recording->meter, recording->newest, read_processes);
	sources_wake(&recording->pipeline->sources);
}

void recording_stop(struct recording *recording)
{
	if (!recording->events)
		return;
	events_free(TAKE(recording->events));
	window_end(recording->newest, NULL);
	meter_move_to(recording->meter, NULL, true);
	if (recording->waits)
		waits_finish(TAKE(recording->waits));
	sources_wake(&recording->pipeline->sources);
}

uint64_t recording_sample_count(const struct recording *recording)
{
	return recording->sample_count;
}

struct recording *recording_find(const struct pipeline *pipeline, uint32_t id)
{
	struct recording *recording = pipeline->recordings[id % RECORDING_SLOTS];
	return recording && recording->id == id && !recording->newest->sealed ? recording : NULL;
}

struct window *recording_window(const struct recording *recording, uint64_t time_ns)
{
	/* A sample that was still being taken at a cut may come too late, and joins the next. */
	struct window *window = recording->oldest;
	while (window->next && (window->sealed || time_ns >= window->end_ns))
		window = window->next;
	return window;
}

static void add_lost(struct recording *recording, struct process *process, uint64_t count)
{
	struct processes *processes = &recording->pipeline->processes;
	struct window *window = recording_window(recording, 0);
	uint32_t labels = 0;
	recording->counted.lost += count;
	if (processes_label(processes, process, "", NULL, window->profile, window->serial,
			    &labels)) {
		window_add_lost(window, labels, "ring_full", count);
		recording->sample_count += count;
	}
}

static void take_lost(const struct lost_key *key, const struct lost_samples *samples, void *context)
{
	struct pipeline *pipeline = context;
	struct recording *recording = recording_find(pipeline, key->recording);
	if (recording && samples->count)
		add_lost(recording,
			 processes_get(&pipeline->processes, key->process_key, key->pid,
				       samples->comm, clock_monotonic_ns()),
			 samples->count);
}

static void count_losses(struct recording *recording)
{
	struct pipeline *pipeline = recording->pipeline;
	struct recording_counts now = counts_now(recording);
	if (recording->options.budgeted && now.lost > recording->counted.lost)
		pipeline->budgeted_overflows++;
	bool all_taken = now.lost <= recording->counted.lost ||
			 sampler_take_lost(pipeline->sources.sampler, take_lost, pipeline);

	/* What is left did not fit in the table by process. */
	struct window *window = recording_window(recording, 0);
	if (all_taken && now.lost > recording->counted.lost) {
		struct profile *profile = window->profile;
		struct profile_label comm = { profile_intern_string(profile, LABEL_COMM),
					      profile_intern_string(profile, "[unknown]") };
		window_add_lost(window, profile_intern_labels(profile, &comm, 1), "ring_full",
				now.lost - recording->counted.lost);
		recording->sample_count += now.lost - recording->counted.lost;
		recording->counted.lost = now.lost;
	}

	if (now.skipped > recording->counted.skipped)
		profile_count(window->profile, COUNTER_SKIPPED,
			      now.skipped - recording->counted.skipped);
	if (now.shed > recording->counted.shed)
		profile_count(window->profile, COUNTER_SHED, now.shed - recording->counted.shed);
	recording->counted.shed = now.shed;
	if (recording->events && events_count(recording->events))
		recording->cpu_count = events_count(recording->events);
	window->paused_ns += (now.paused_ns - recording->counted.paused_ns) / recording->cpu_count;
	recording->counted.skipped = now.skipped;
	recording->counted.paused_ns = now.paused_ns;
}

void recordings_count_losses(struct pipeline *pipeline)
{
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot] && !pipeline->recordings[slot]->newest->sealed)
			count_losses(pipeline->recordings[slot]);
}

bool recordings_are_due(const struct pipeline *pipeline)
{
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot] &&
		    pipeline->recordings[slot]->oldest->end_ns != UINT64_MAX)
			return true;
	return false;
}

/* Returns whether there may be another. */
static bool deliver_oldest(struct recording *recording)
{
	struct pipeline *pipeline = recording->pipeline;
	struct window *window = recording->oldest;
	meter_label(recording->meter, !pipeline->backlog.max_bytes);
	bool drained = window->end_ns <= pipeline->drained_ns &&
		       probes_have_drained(pipeline->probes, window->end_ns);
	if (drained && !window->next)
		probes_finish(pipeline->probes);
	window->sealed = drained;
	if (!window->sealed || window->waiting_samples)
		return false;
	window_settle_stackless(window);
	if (!late_jit_finish(&window->late_jit, &pipeline->sources, &pipeline->jit_notices,
			     &window->profile))
		return false;

	struct recording_options options = recording->options;
	pipeline->budgeted_bytes += options.budgeted ? window_wanted_bytes(window) : 0;
	struct profile *profile = window_take_profile(window);
	bool last = !window->next;
	recording->oldest = window->next;
	window_free(window);
	if (last) {
		pipeline->recordings[recording->id % RECORDING_SLOTS] = NULL;
		recording_free(recording);
	}
	options.deliver(profile, last, options.context);
	return !last;
}

void recordings_deliver(struct pipeline *pipeline)
{
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		while (pipeline->recordings[slot] && deliver_oldest(pipeline->recordings[slot]))
			continue;
}
