#include "view/top_window.h"

#include "profile/merge.h"

double top_cpus(const struct profile *profile, int64_t cpu_ns)
{
	return profile->covered_ns ? (double)cpu_ns / (double)profile->covered_ns : 0;
}

static void add_to_trend(struct top_window *window, const struct profile *slice)
{
	if (window->trend_count == TOP_TREND_LENGTH)
		memmove(window->trend, window->trend + 1,
			--window->trend_count * sizeof(*window->trend));
	window->trend[window->trend_count++] = top_cpus(slice, profile_total(slice, VALUE_CPU_NS));
}

static int64_t middle_of(const struct profile *slice)
{
	return slice->start_ns + (slice->end_ns - slice->start_ns) / 2;
}

void top_window_add(struct top_window *window, struct profile *slice)
{
	if (!slice->covered_ns && !slice->rows.count) {
		profile_free(slice);
		return;
	}
	add_to_trend(window, slice);

	/* A slice may also seem to come from the future, after the clock has been set back. */
	size_t kept = 0;
	vector_for_each (old, &window->slices) {
		int64_t age_ns = slice->end_ns - middle_of(*old);
		if (age_ns >= 0 && age_ns < (int64_t)window->length_ns)
			window->slices.items[kept++] = *old;
		else
			profile_free(*old);
	}
	window->slices.count = kept;
	vector_push(&window->slices, slice);
}

void top_window_release(struct top_window *window)
{
	vector_for_each (slice, &window->slices)
		profile_free(*slice);
	free(TAKE(window->slices.items));
	window->slices.count = window->slices.capacity = 0;
}

struct profile *top_window_sum(const struct top_window *window)
{
	struct profile *sum = profile_new_cpu(0);
	vector_for_each (slice, &window->slices)
		profile_merge(sum, *slice, &(struct row_filter){ .drop_times = true }, NULL);
	return sum;
}
