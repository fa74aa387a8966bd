/* Two profiles on one scale, and whether a difference between them is more than sampling noise. */
#pragma once

#include "base/buffer.h"
#include "view/measure.h"
#include "view/stack_list.h"

enum comparison_basis {
	BASIS_TOTAL, /* the amounts as recorded */
	BASIS_PER_SECOND, /* for each covered second */
	BASIS_SHARES, /* of each profile's total */
};

struct comparison {
	const struct profile *profiles[SIDE_COUNT];
	struct measure measures[SIDE_COUNT];
	enum comparison_basis basis;
	struct measure common; /* describes compared amounts; for shares they are percentages */
	double scales[SIDE_COUNT]; /* from a side's stored value to a compared amount */
};

/* Compares time if both profiles know it. Returns 0, or -EINVAL if they count different things. */
int comparison_start(struct comparison *comparison, const struct profile *before,
		     const struct profile *after, enum comparison_basis basis, struct error *error);

static inline double comparison_amount(const struct comparison *comparison,
				       const int64_t values[SIDE_COUNT], enum side side)
{
	return (double)values[side] * comparison->scales[side];
}

double comparison_change(const struct comparison *comparison, const int64_t values[SIDE_COUNT]);

/* False where the values are no counts of samples, so that nothing can be said of noise. */
bool comparison_knows_noise(const struct comparison *comparison);

/* True if chance alone gives a difference this large more than once in a hundred times. */
bool comparison_within_noise(const struct comparison *comparison, const int64_t values[SIDE_COUNT]);

/* True, with the reason, if the total grew by more than `percent`. Not for shares. */
bool comparison_exceeds(const struct comparison *comparison, double percent, struct error *reason);

/* A compared amount: "1.23 s", "45.0 ms/s", "12.50%". */
struct short_text comparison_format(const struct comparison *comparison, double amount);

/* "+23.1%", "new" or "gone". */
struct short_text format_growth(double before, double after);
