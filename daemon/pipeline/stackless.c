#include "pipeline/stackless.h"

#include "base/id_map.h"

/* Of one label set. */
struct portions {
	uint64_t total, seen, given;
};

void stackless_release(struct stackless *stackless)
{
	id_vector_release(&stackless->counts);
}

void stackless_add(struct stackless *stackless, uint32_t labels, uint32_t samples)
{
	*id_map_slot(&stackless->counts, labels) += samples;
}

static uint64_t row_samples(const struct profile *profile, size_t row, uint32_t lost_stack)
{
	return profile->rows.items[row].stack == lost_stack
		       ? 0
		       : profile_values(profile, row)[VALUE_SAMPLES];
}

uint64_t stackless_share_out(struct stackless *stackless, struct profile *profile)
{
	struct id_vector *counts = &stackless->counts;
	if (!counts->count)
		return 0;
	id_map_slot(counts, profile_label_set_count(profile));
	uint32_t marker = profile_intern_marker(profile, MARKER_LOST);
	uint32_t lost_stack = profile_intern_stack(profile, &marker, 1);
	AUTO_FREE struct portions *sets = xcalloc(counts->count, sizeof(*sets));
	for (size_t i = 0; i < profile->rows.count; i++)
		sets[profile->rows.items[i].labels].total += row_samples(profile, i, lost_stack);

	/* Rounding the running sum, rather than each part, leaves no remainder. */
	for (size_t i = 0; i < profile->rows.count; i++) {
		struct profile_row row = profile->rows.items[i];
		struct portions *set = &sets[row.labels];
		set->seen += row_samples(profile, i, lost_stack);
		uint64_t due = set->total ? counts->items[row.labels] * set->seen / set->total : 0;
		int64_t more = (int64_t)(due - set->given);
		int64_t values[CPU_VALUE_COUNT] = { more, more * (int64_t)profile->period_ns };
		profile_add(profile, &row, values);
		set->given = due;
	}

	uint64_t given = 0;
	for (size_t labels = 0; labels < counts->count; labels++) {
		counts->items[labels] -= sets[labels].given;
		given += sets[labels].given;
	}
	return given;
}
