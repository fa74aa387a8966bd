/* Reads the CPU time and memory of every process in scope, without a look at /proc. */
#pragma once

#include "capture/sampler.h"

struct census;

/* While it exists, each exit puts a usage_record in the ring. */
int census_open(struct sampler *sampler, struct census **out);
void census_free(struct census *census);
DEFINE_AUTO_PTR(census);

/*
 * Called for each process, with no `description`. If it returns false it is called again with one,
 * unless the process has gone by then.
 */
typedef bool census_fn(const struct usage_record *usage, struct process_record *description,
		       void *context);
int census_take(struct census *census, census_fn *take, void *context);
