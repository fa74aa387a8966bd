#include "view/distribution.h"

#include "base/clock.h"

#define USUAL_BARS 14

void distribution_release(struct distribution *distribution)
{
	free(distribution->lengths.items);
	*distribution = (struct distribution){};
}

void distribution_add_tally(struct distribution *distribution, const struct span_tally *tally)
{
	if (!distribution->count || tally->start_ns < distribution->start_ns)
		distribution->start_ns = tally->start_ns;
	if (tally->end_ns > distribution->end_ns)
		distribution->end_ns = tally->end_ns;
	if (tally->max_ns > distribution->max_ns)
		distribution->max_ns = tally->max_ns;
	distribution->count = count_sum(distribution->count, tally->count);
	distribution->total_ns = count_sum(distribution->total_ns, tally->total_ns);
	vector_push(&distribution->lengths, { tally->total_ns / tally->count, tally->count });
}

void distribution_add(struct distribution *distribution, int64_t start_ns, uint64_t length_ns)
{
	struct span_tally one = { start_ns, time_after(start_ns, length_ns), 1, length_ns,
				  length_ns };
	distribution_add_tally(distribution, &one);
}

static int shorter_first(const void *left, const void *right)
{
	const struct length *a = left, *b = right;
	return COMPARE(a->ns, b->ns);
}

void distribution_sort(struct distribution *distribution)
{
	vector_sort(&distribution->lengths, shorter_first);
}

double distribution_mean(const struct distribution *distribution)
{
	return distribution->count ? (double)distribution->total_ns / (double)distribution->count
				   : 0;
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent)
{
	uint64_t rank = ((unsigned __int128)distribution->count * percent + 99) / 100, seen = 0;
	vector_for_each (length, &distribution->lengths) {
		seen = count_sum(seen, length->count);
		if (seen >= rank)
			return length->ns;
	}
	return 0;
}

double distribution_per_second(const struct distribution *distribution)
{
	int64_t length_ns = distribution->end_ns - distribution->start_ns;
	return length_ns > 0 ? (double)distribution->count * NS_PER_SECOND / (double)length_ns : 0;
}

/* Where a decade is cut, in tenths, from the finest way to the coarsest. NULL is every tenth. */
static const uint8_t *const scales[] = {
	NULL,
	(const uint8_t[]){ 10, 11, 12, 14, 16, 18, 20, 22, 25, 28, 30,
			   35, 40, 45, 50, 55, 60, 70, 80, 90, 0 },
	(const uint8_t[]){ 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 0 },
	(const uint8_t[]){ 10, 15, 20, 30, 50, 70, 0 },
	(const uint8_t[]){ 10, 20, 50, 0 },
	(const uint8_t[]){ 10, 0 },
};

/* The bar of a scale that holds `ns`. */
static struct bar bar_around(const uint8_t *scale, uint64_t ns)
{
	if (ns < 10)
		return (struct bar){ 0, 10 };
	uint64_t tenth = 1;
	while (ns / tenth >= 100)
		tenth *= 10;
	uint64_t from = ns / tenth, to = from + 1;
	if (scale) {
		while (scale[1] && scale[1] <= from)
			scale++;
		from = scale[0];
		to = scale[1] ?: 100;
	}
	return (struct bar){ from * tenth, to > UINT64_MAX / tenth ? UINT64_MAX : to * tenth };
}

/* False if it takes more than `most` bars. */
static bool fill(struct histogram *histogram, const struct distribution *distribution,
		 const uint8_t *scale, size_t most)
{
	struct bar *bar = histogram->bars;
	*bar = bar_around(scale, distribution->lengths.items[0].ns);
	vector_for_each (length, &distribution->lengths) {
		for (; length->ns >= bar->to_ns && bar->to_ns < UINT64_MAX; bar++) {
			if (bar + 1 == histogram->bars + most)
				return false;
			bar[1] = bar_around(scale, bar->to_ns);
		}
		bar->count = count_sum(bar->count, length->count);
	}
	histogram->count = bar + 1 - histogram->bars;
	return true;
}

struct histogram distribution_histogram(const struct distribution *distribution)
{
	struct histogram histogram = {};
	for (size_t i = 0; distribution->count && i < ARRAY_SIZE(scales); i++)
		if (fill(&histogram, distribution, scales[i],
			 i + 1 < ARRAY_SIZE(scales) ? USUAL_BARS : HISTOGRAM_MAX_BARS))
			break;
	return histogram;
}
