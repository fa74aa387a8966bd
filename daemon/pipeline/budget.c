/* Measures what the pipeline spends, and passes the governor's decision on to BPF. */
#include <math.h>

#include "base/clock.h"
#include "pipeline/parts.h"

/* The regular drain comes about once a second, or more often. */
#define STEP_NS (900 * NS_PER_MS)
/* What BPF spends on any tick, idle ones included, which no sample's own timing shows. */
#define TICK_SECONDS 0.5e-6

static uint64_t profile_bytes(const struct pipeline *pipeline)
{
	uint64_t bytes = pipeline->budgeted_bytes;
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++) {
		const struct recording *recording = pipeline->recordings[slot];
		if (!recording || !recording->options.budgeted)
			continue;
		for (const struct window *each = recording->oldest; each; each = each->next)
			bytes += window_wanted_bytes(each);
	}
	return bytes;
}

static struct spending spending_now(const struct pipeline *pipeline)
{
	return (struct spending){
		.time_ns = clock_monotonic_ns(),
		.cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + pipeline->bpf_ns +
			  inspector_cpu_ns(pipeline->sources.inspector) + pipeline->charged_ns,
		.profile_bytes = profile_bytes(pipeline),
		.overflows = pipeline->backlog.hurried + pipeline->budgeted_overflows,
	};
}

void pipeline_set_budget(struct pipeline *pipeline, const struct budget *budget)
{
	pipeline->governor.budget = *budget;
	pipeline->spending = spending_now(pipeline);
}

void pipeline_charge(struct pipeline *pipeline, uint64_t cpu_ns)
{
	pipeline->charged_ns += cpu_ns;
}

struct budget_state pipeline_budget_state(const struct pipeline *pipeline)
{
	return pipeline->governor.state;
}

/* Somebody asked for the other recordings, so their part of the cost is not held against ours. */
static double budgeted_part(const struct pipeline *pipeline)
{
	double budgeted_hz = 0, all_hz = 0;
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++) {
		const struct recording *recording = pipeline->recordings[slot];
		all_hz += recording ? recording->options.hz : 0;
		budgeted_hz += recording && recording->options.budgeted ? recording->options.hz : 0;
	}
	return budgeted_hz ? budgeted_hz / all_hz : 0;
}

static double ticks_a_second(const struct pipeline *pipeline)
{
	double ticks = 0;
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++) {
		const struct recording *recording = pipeline->recordings[slot];
		if (recording && recording->options.budgeted)
			ticks += (double)recording->options.hz * recording->cpu_count;
	}
	return ticks;
}

static void tell_of_change(const struct budget_state *old, const struct budget_state *state)
{
	if (state->limited_by && !old->limited_by)
		log_warning("overloaded (%s): fewer samples get a stack. "
			    "Totals by process stay right.",
			    state->limited_by);
	if (state->exceeded && !old->exceeded)
		log_limited(LOG_LEVEL_WARNING, "over budget with next to no stacks taken. "
					       "Lower frequency, or raise max-cpu or max-memory.");
	if (old->limited_by && !state->limited_by)
		log_info("the overload is over: every sample gets its stack again");
}

void budget_apply(const struct recording *recording)
{
	const struct pipeline *pipeline = recording->pipeline;
	double share = recording->options.budgeted ? pipeline->governor.state.stack_share : 1;
	unsigned stride = tick_stride(share);
	volatile struct thinning_order *order =
		&sampler_shared(pipeline->sources.sampler)
			 ->thinning[recording->id % RECORDING_SLOTS];
	order->stackless_odds = (uint32_t)(fmax(0, 1 - share * stride) * UINT32_MAX);
	order->stride = stride;
}

void budget_review(struct pipeline *pipeline)
{
	struct spending before = pipeline->spending;
	if (!before.time_ns || clock_monotonic_ns() - before.time_ns < STEP_NS)
		return;
	struct spending now = pipeline->spending = spending_now(pipeline);
	/* Both can fall a little: when a reader ends, and when JIT frames get their names. */
	uint64_t cpu_ns = now.cpu_ns > before.cpu_ns ? now.cpu_ns - before.cpu_ns : 0;
	uint64_t grown = now.profile_bytes > before.profile_bytes
				 ? now.profile_bytes - before.profile_bytes
				 : 0;
	struct usage usage = {
		.seconds = (double)(now.time_ns - before.time_ns) / NS_PER_SECOND,
		.spent[RESOURCE_CPU] = budgeted_part(pipeline) * (double)cpu_ns / NS_PER_SECOND,
		.spent[RESOURCE_MEMORY] = (double)(grown),
		.fell_behind = now.overflows != before.overflows,
	};

	usage.spent[RESOURCE_CPU] += usage.seconds * ticks_a_second(pipeline) * TICK_SECONDS;

	struct budget_state old = pipeline->governor.state;
	governor_step(&pipeline->governor, &usage);
	tell_of_change(&old, &pipeline->governor.state);
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot])
			budget_apply(pipeline->recordings[slot]);
}
