/* Samples the time that threads spend off the CPU, for EVENT_WALL. bpf/waits.h says how. */
#pragma once

#include "capture/sampler.h"

struct waits;

/*
 * Opening and finishing drain the ring as they go. No perf event of this sampler may be open during
 * either, since its program would share their working memory.
 */
int waits_open(struct sampler *sampler, uint32_t recording, uint64_t period_ns, struct waits **out,
	       struct error *error);
/* Samples the waits that have not ended, and frees `waits`. */
void waits_finish(struct waits *waits);
void waits_free(struct waits *waits);
DEFINE_AUTO_PTR(waits);
