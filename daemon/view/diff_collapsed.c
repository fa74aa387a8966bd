#include "view/diff_collapsed.h"

#include <errno.h>
#include <math.h>

#include "base/atomic_file.h"
#include "format/collapsed.h"

/* One stack's counts, as collapsed_write() spelt them. */
struct line {
	const char *stack;
	const char *counts[SIDE_COUNT];
};

struct joined {
	char *texts[SIDE_COUNT];
	struct pool stacks;
	VECTOR(struct line) lines;
};

static void joined_release(struct joined *joined)
{
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		free(joined->texts[side]);
	pool_release(&joined->stacks);
	free(joined->lines.items);
}

static int join_side(struct joined *joined, const struct profile *profile,
		     const struct spelling *spelling, enum side side)
{
	size_t size;
	FILE *memory = open_memstream(&joined->texts[side], &size);
	if (!memory)
		return -errno;
	int r = collapsed_write(profile, spelling, memory);
	if (fclose(memory) != 0 || r < 0)
		return r ?: -ENOMEM;

	char *rest = NULL;
	for (char *stack = strtok_r(joined->texts[side], "\n", &rest); stack;
	     stack = strtok_r(NULL, "\n", &rest)) {
		char *space = strrchr(stack, ' ');
		*space = '\0';
		uint32_t id = pool_intern(&joined->stacks, stack, space - stack);
		if (id == joined->lines.count)
			vector_push(&joined->lines, { stack, { "0", "0" } });
		joined->lines.items[id].counts[side] = space + 1;
	}
	return 0;
}

/* The compared amount that a written count of 1 stands for; NAN for a profile without samples. */
static double amount_of_count(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->profiles[side];
	double counts = (double)profile_total(profile, profile->shown_value) *
			measure_of(profile, profile->shown_value).scale;
	double amount = (double)profile_total(profile, comparison->measures[side].value) *
			comparison->scales[side];
	return counts > 0 && amount > 0 ? amount / counts : NAN;
}

static int by_stack(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

int diff_collapsed_write(const struct comparison *comparison, const struct spelling *spelling,
			 FILE *out)
{
	AUTO(joined) joined = {};
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		int r = join_side(&joined, comparison->profiles[side], spelling, side);
		if (r < 0)
			return r;
	}
	if (joined.lines.count)
		qsort(joined.lines.items, joined.lines.count, sizeof(struct line), by_stack);

	double factor =
		amount_of_count(comparison, SIDE_BEFORE) / amount_of_count(comparison, SIDE_AFTER);
	vector_for_each (line, &joined.lines) {
		const char *before = line->counts[SIDE_BEFORE], *after = line->counts[SIDE_AFTER];
		if (fabs(factor - 1) > 1e-9)
			fprintf(out, "%s %.3f %s\n", line->stack, strtod(before, NULL) * factor,
				after);
		else
			fprintf(out, "%s %s %s\n", line->stack, before, after);
	}
	return stream_flush(out);
}
