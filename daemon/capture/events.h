/*
 * One recording's perf events: a cpu-clock, or page faults, on each chosen CPU, running the
 * sampler. An event for each CPU, even to profile one command, since a task's own clock starts anew
 * with every child and so never ticks in short-lived ones.
 */
#pragma once

#include "capture/cpus.h"
#include "capture/sampler.h"

struct events;

/* Starts sampling. */
int events_open(struct sampler *sampler, const struct cpus *cpus, uint32_t recording,
		uint64_t period_ns, struct events **out, struct error *error);
/* On return, every sample that was taken is in the ring. */
void events_free(struct events *events);
DEFINE_AUTO_PTR(events);

/* Follows CPUs that have gone offline or come online. Call it every few seconds. */
void events_refresh(struct events *events);
/* How many CPUs are being sampled. */
unsigned events_count(const struct events *events);
