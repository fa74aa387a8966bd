/* The lengths of a set of spans, and their percentiles and histogram. */
#pragma once

#include "profile/profile.h"

struct length {
	uint64_t ns, count;
};

/* Zeroed, it is empty. */
struct distribution {
	VECTOR(struct length) lengths;
	uint64_t count, total_ns, max_ns;
	int64_t start_ns, end_ns; /* of the first to start and the last to end */
};
void distribution_release(struct distribution *distribution);

void distribution_add(struct distribution *distribution, int64_t start_ns, uint64_t length_ns);
void distribution_add_tally(struct distribution *distribution, const struct span_tally *tally);
/* Call it after the last addition, and before the questions below. Each gives 0 if it is empty. */
void distribution_sort(struct distribution *distribution);

double distribution_mean(const struct distribution *distribution);
/* By nearest rank: the shortest length that `percent` of them do not exceed. */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent);
/* From the first start to the last end. */
double distribution_per_second(const struct distribution *distribution);

#define HISTOGRAM_MAX_BARS 21

/* Bars are half-open, adjacent, about evenly spaced on a log scale, and end on round numbers. */
struct histogram {
	struct bar {
		uint64_t from_ns, to_ns, count;
	} bars[HISTOGRAM_MAX_BARS];
	size_t count;
};

struct histogram distribution_histogram(const struct distribution *distribution);
