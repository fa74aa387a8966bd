/* The last seconds of a daemon's samples, kept as the slices in which they arrived. */
#pragma once

#include "profile/profile.h"

#define TOP_TREND_LENGTH 120

struct top_window {
	uint64_t length_ns;
	VECTOR(struct profile *) slices; /* oldest first */
	/* The CPU use in each recent slice, in CPUs, oldest first. It outlasts the slices. */
	double trend[TOP_TREND_LENGTH];
	size_t trend_count;
};

/* Takes the slice, and drops those that it pushes out. */
void top_window_add(struct top_window *window, struct profile *slice);
/* Drops the slices. The window can be used again. */
void top_window_release(struct top_window *window);

/* A new profile of them all. */
struct profile *top_window_sum(const struct top_window *window);

/* How many CPUs it takes to spend this much time in what the profile covers. */
double top_cpus(const struct profile *profile, int64_t cpu_ns);
