/* What a child gives up before it meets anything foreign. Neither can be undone. */
#pragma once

#include <stdint.h>

#include "base/log.h"

/* Keeps the capabilities to find and read files, and cannot write to any. */
int confine_opener(uint64_t max_memory, struct error *error);

/* Keeps the capabilities to attach BPF to uprobes, and cannot open any file. */
int confine_prober(struct error *error);

/* Keeps nothing: it can compute, and use the descriptors that it is given. */
int confine_reader(uint64_t max_memory, struct error *error);

/* The most that a reader may allocate; under a budget, half of that. It starts to evict long
 * before. */
#define READER_MEMORY_LIMIT (512u << 20)
