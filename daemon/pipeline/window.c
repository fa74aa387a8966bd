#include "pipeline/window.h"

#include <limits.h>

#include "base/clock.h"

#define MAX_BYTES (512 << 20)
/* Beyond this, cuts are still counted by reason, but no longer by binary. */
#define MAX_COUNTERS 256

static struct profile *new_profile(enum sampled_event event, uint64_t period_ns)
{
	if (event == EVENT_CPU)
		return profile_new_cpu(period_ns);

	struct profile *profile = profile_new();
	if (event == EVENT_PAGE_FAULTS) {
		profile_add_value_type(profile, "page-faults", "count");
		return profile;
	}
	profile_add_value_type(profile, "samples", "count");
	profile_add_value_type(profile, "wall", "nanoseconds");
	profile->shown_value = 1;
	profile->period_ns = period_ns;
	return profile;
}

struct window *window_new(uint64_t serial, enum sampled_event event, uint64_t period_ns,
			  bool sample_times)
{
	struct window *window = NEW(struct window);
	window->serial = serial;
	window->end_ns = UINT64_MAX;
	window->sample_times = sample_times;
	window->event = event;
	window->period_ns = period_ns;
	window->profile = new_profile(event, period_ns);
	window_begin(window);
	return window;
}

void window_begin(struct window *window)
{
	window->start_ns = clock_monotonic_ns();
	window->profile->start_ns = clock_unix_ns();
}

void window_free(struct window *window)
{
	importer_release(&window->names);
	pair_map_release(&window->python_frames);
	late_jit_release(&window->late_jit);
	stackless_release(&window->stackless);
	profile_free(window->profile);
	free(window);
}

void window_end(struct window *window, struct window *next)
{
	window->next = next;
	window->end_ns = next ? next->start_ns : clock_monotonic_ns();
	window->profile->end_ns = next ? next->profile->start_ns : clock_unix_ns();
}

uint32_t window_import(struct window *window, const struct sites *sites, uint32_t frame)
{
	if (!window->names.from || window->names_generation != sites->generation) {
		importer_release(&window->names);
		window->names =
			(struct importer){ .into = window->profile, .from = sites->dictionary };
		window->names_generation = sites->generation;
	}
	return import_frame(&window->names, frame);
}

const char *window_state_label(const struct window *window, const struct sample_record *sample)
{
	static const char *const names[] = {
		[THREAD_RUNNING] = "running",
		[THREAD_WAITING] = "waiting",
		[THREAD_PREEMPTED] = "preempted",
	};
	return window->event == EVENT_WALL ? names[sample->thread_state] : NULL;
}

uint32_t window_label_thread(struct window *window, uint32_t labels, uint32_t tid)
{
	char number[12];
	snprintf(number, sizeof(number), "%u", tid);
	struct profile_label added = { profile_intern_string(window->profile, LABEL_TID),
				       profile_intern_string(window->profile, number) };
	size_t count;
	const struct profile_label *known = profile_labels(window->profile, labels, &count);
	AUTO_FREE struct profile_label *all = xcalloc(count + 1, sizeof(*all));
	for (size_t i = 0; i < count; i++)
		all[i] = known[i];
	all[count] = added;
	return profile_intern_labels(window->profile, all, count + 1);
}

bool window_has_room(const struct window *window)
{
	return profile_memory(window->profile) < MAX_BYTES;
}

static void add_row(struct window *window, const struct profile_row *row, uint64_t count)
{
	int64_t values[CPU_VALUE_COUNT] = {
		[VALUE_SAMPLES] = (int64_t)count,
		[VALUE_CPU_NS] = (int64_t)(count * window->period_ns),
	};
	profile_add(window->profile, row, values);
}

void window_add(struct window *window, const struct id_vector *frames, uint32_t labels,
		const struct sample_record *sample)
{
	struct profile_row row = {
		.stack = profile_intern_stack(window->profile, frames->items, frames->count),
		.labels = labels,
	};
	if (window->times_threads)
		row.labels = window_label_thread(window, labels, sample->tid);
	if (window->sample_times || window->times_threads)
		row.time_ns = window->profile->start_ns +
			      (int64_t)(sample->header.time_ns - window->start_ns);
	add_row(window, &row, sample->weight);
}

static void count(struct window *window, const char *prefix, const char *name, uint64_t samples)
{
	char counter[64 + NAME_MAX];
	snprintf(counter, sizeof(counter), "%s%s", prefix, name);
	profile_count(window->profile, counter, samples);
}

void window_add_lost(struct window *window, uint32_t labels, const char *cause, uint64_t samples)
{
	uint32_t marker = profile_intern_marker(window->profile, MARKER_LOST);
	struct profile_row row = { .stack = profile_intern_stack(window->profile, &marker, 1),
				   .labels = labels };
	add_row(window, &row, samples);
	count(window, COUNTER_LOST, cause, samples);
}

void window_add_reading(struct window *window, const char *metric, uint64_t start_ns,
			uint64_t end_ns, struct profile_reading reading)
{
	reading.start_ns = window->profile->start_ns + (int64_t)(start_ns - window->start_ns);
	reading.duration_ns = end_ns > start_ns ? end_ns - start_ns : 1;
	reading.metric = profile_intern_string(window->profile, metric);
	vector_push(&window->profile->readings, reading);
}

void window_count_cut(struct window *window, const struct sample_record *sample, const char *binary)
{
	count(window, COUNTER_TRUNCATED, stack_end_name(sample->end), sample->weight);
	if (binary && window->profile->counters.count < MAX_COUNTERS)
		count(window, COUNTER_TRUNCATED_IN, binary, sample->weight);
}

bool window_leave_out(struct window *window, uint32_t labels, const struct sample_record *sample)
{
	if (!window->budget_bytes)
		return false;
	bool has_stack = sample->end != STACK_LEFT_OUT;
	if (has_stack && profile_memory(window->profile) < window->budget_bytes) {
		/* It also stands for the ticks that a lower rate passed over. */
		if (sample->weight > 1)
			profile_count(window->profile, COUNTER_ESTIMATED, sample->weight - 1);
		return false;
	}
	if (has_stack)
		window->refused_bytes +=
			sizeof(struct profile_row) +
			(sample->frame_count + sample->kernel_count) * sizeof(uint32_t);
	stackless_add(&window->stackless, labels, sample->weight);
	return true;
}

size_t window_wanted_bytes(const struct window *window)
{
	return profile_memory(window->profile) + window->refused_bytes;
}

void window_settle_stackless(struct window *window)
{
	AUTO(stackless) stackless = TAKE_LEAVING(window->stackless, (struct stackless){});
	uint64_t estimated = stackless_share_out(&stackless, window->profile);
	if (estimated)
		profile_count(window->profile, COUNTER_ESTIMATED, estimated);
	for (size_t labels = 0; labels < stackless.counts.count; labels++)
		if (stackless.counts.items[labels])
			window_add_lost(window, labels, "budget", stackless.counts.items[labels]);
}

struct profile *window_take_profile(struct window *window)
{
	uint64_t length_ns = window->end_ns - window->start_ns;
	window->profile->covered_ns =
		window->paused_ns < length_ns ? length_ns - window->paused_ns : 0;
	if (window->finished_in_kernel)
		profile_count(window->profile, COUNTER_FINISHED_IN_KERNEL,
			      window->finished_in_kernel);
	return TAKE(window->profile);
}
