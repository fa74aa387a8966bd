#include "net/push_thin.h"

#include <math.h>

struct thinning {
	struct profile *profile;
	double step, chance;
	uint32_t rare_frame, rare_stack, empty_stack;
	struct series_rows *thinned;
};

/* The frame plus one for `[lost]` and `[truncated]`, whose counts stay exact; or else 0. */
static uint32_t outermost_marker(const struct profile *profile, uint32_t stack)
{
	size_t depth;
	const uint32_t *frames = profile_stack(profile, stack, &depth);
	if (!depth)
		return 0;
	uint32_t function = profile->frames.items[frames[0]].function;
	return profile->functions.items[function].kind == FRAME_MARKER ? frames[0] + 1 : 0;
}

/* `total` times `part` over `whole`, rounded down, so that differences of it add up exactly. */
static uint64_t share(uint64_t total, uint64_t part, uint64_t whole)
{
	return (uint64_t)((unsigned __int128)total * part / whole);
}

/* Cuts the light rows' samples into equal runs, and lets one sample of each stand for its run. */
static void resample(struct thinning *thinning, const struct series_row *rows, size_t count,
		     const struct series_row *light)
{
	uint64_t runs = (uint64_t)ceil((double)light->samples / thinning->step);
	uint64_t run = 0;
	uint64_t passed = 0;
	for (const struct series_row *row = rows; row < rows + count; row++) {
		if ((double)row->samples >= thinning->step) {
			vector_push(thinning->thinned, *row);
			continue;
		}
		passed += row->samples;
		for (; run < runs; run++) {
			uint64_t first = share(light->samples, run, runs);
			uint64_t end = share(light->samples, run + 1, runs);
			if (first + (uint64_t)(thinning->chance * (double)(end - first)) >= passed)
				break;
			struct series_row picked = *row;
			picked.samples = end - first;
			picked.cpu_ns = share(light->cpu_ns, end, light->samples) -
					share(light->cpu_ns, first, light->samples);
			vector_push(thinning->thinned, picked);
			/* A fixed place in each run could keep time with a pattern in the tree. */
			thinning->chance = fmod(thinning->chance + (sqrt(5) - 1) / 2, 1);
		}
	}
}

static void thin_group(struct thinning *thinning, const struct series_row *rows, size_t count)
{
	struct series_row light = { rows->series, rows->comm, thinning->rare_stack };
	uint64_t total = 0;
	for (size_t i = 0; i < count; i++) {
		total += rows[i].samples;
		if ((double)rows[i].samples < thinning->step) {
			light.samples += rows[i].samples;
			light.cpu_ns += rows[i].cpu_ns;
		}
	}
	if ((double)total >= thinning->step / 16) {
		resample(thinning, rows, count, &light);
		return;
	}

	uint32_t marker = outermost_marker(thinning->profile, rows->stack);
	if (marker)
		light.stack =
			profile_intern_stack(thinning->profile, (uint32_t[]){ marker - 1 }, 1);
	if ((double)total < thinning->step / 256) {
		light.comm = thinning->rare_frame;
		light.stack = marker ? light.stack : thinning->empty_stack;
	}
	vector_push(thinning->thinned, light);
}

/* Moves the rows that start with the same marker as the first to `group`, the others to `rest`. */
static void take_group(const struct profile *profile, struct series_rows *rest,
		       struct series_rows *group)
{
	uint32_t marker = outermost_marker(profile, rest->items[0].stack);
	size_t left = 0;
	group->count = 0;
	vector_for_each (row, rest) {
		if (outermost_marker(profile, row->stack) == marker)
			vector_push(group, *row);
		else
			rest->items[left++] = *row;
	}
	rest->count = left;
}

void thin_rows(struct profile *profile, const struct series_rows *rows, double step, double chance,
	       struct series_rows *thinned)
{
	struct thinning thinning = { profile, step, chance, .thinned = thinned };
	thinning.rare_frame = profile_intern_marker(profile, MARKER_RARE);
	thinning.rare_stack = profile_intern_stack(profile, &thinning.rare_frame, 1);
	thinning.empty_stack = profile_intern_stack(profile, &thinning.rare_frame, 0);
	thinned->count = 0;

	AUTO(series_rows) of_comm = {};
	AUTO(series_rows) group = {};
	vector_for_each (row, rows) {
		vector_push(&of_comm, *row);
		if (row + 1 < rows->items + rows->count && row[1].series == row->series &&
		    row[1].comm == row->comm)
			continue;
		while (of_comm.count) {
			take_group(profile, &of_comm, &group);
			thin_group(&thinning, group.items, group.count);
		}
	}
	series_rows_order(profile, thinned);
}
