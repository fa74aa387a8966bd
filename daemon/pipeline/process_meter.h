/* Turns what the census and the exits say of each process into readings of its CPU time and RSS. */
#pragma once

#include "capture/census.h"
#include "pipeline/processes.h"
#include "pipeline/window.h"

#define PROCESS_METER_MAX 65536

struct process_meter {
	struct processes *processes;
	struct window *window; /* where readings go; while it is NULL they are thrown away */
	struct keyed_table accounts;
	VECTOR(struct unlabelled_reading) unlabelled;
	uint64_t census_ns, previous_census_ns;
	uint64_t exits; /* since the last census, of processes that are not brief */
	uint64_t unmetered; /* the caller may reset it */
};

/* Zeroed but for `processes`, it is ready for its first census, which is the baseline. */
void process_meter_release(struct process_meter *meter);

/* A record from the ring. */
void process_meter_take(struct process_meter *meter, const struct usage_record *usage);

/*
 * Gives each process a reading that ends at `now_ns`; but unless `closing`, one that is idle goes
 * on with the reading that it has. Drain the ring first.
 */
int process_meter_read(struct process_meter *meter, struct census *census, uint64_t now_ns,
		       bool closing);

/* A reading holds its window back until its container's names are known, or `now` is set. */
void process_meter_label(struct process_meter *meter, bool now);

/* The living processes that SELECT wants. */
void process_meter_list(const struct process_meter *meter, struct id_vector *pids);
/* The label set of one that was listed lately, in the window. False if there is none. */
bool process_meter_find(const struct process_meter *meter, uint32_t pid, uint32_t *labels);
