/* A sample as BPF sent it, and the finishing of its stack after a miss. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "records.h"
#include "rule_cache.h"

/* The copy of a stack. */
struct unwind_memory {
	VECTOR_FIELDS(struct stack_page_record);
};

struct raw_sample {
	struct sample_record head; /* its counts are not kept up to date */
	VECTOR(struct sample_frame) frames;
	VECTOR(struct sample_mapping) mappings;
	struct u64_vector kernel;
	struct buffer python; /* its RECORD_PYTHON_STACK, if it has one */

	/* While head.end is STACK_MISSED. */
	struct unwind_state state;
	struct unwind_memory stack;
};
void raw_sample_release(struct raw_sample *sample);
size_t raw_sample_memory(const struct raw_sample *sample);

/*
 * Gathers one CPU's records into `sample`, which starts zeroed. Returns true when it is complete.
 * What came for a sample that was then lost is dropped.
 */
bool raw_sample_gather(struct raw_sample *sample, const struct record_header *record, size_t size);

static inline uint64_t mapping_offset(const struct sample_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

/*
 * Unwinds on after a miss. Returns NULL once the stack has ended, or else the mapping whose block
 * of rules, `block`, is missing from the cache.
 */
const struct sample_mapping *raw_sample_unwind(struct raw_sample *sample,
					       const struct rule_cache *cache, uint64_t *block);
/* Ends the stack at the frame whose rules are missing. */
void raw_sample_give_up(struct raw_sample *sample, enum stack_end reason);

/* The name of a cut's counter. */
const char *stack_end_name(enum stack_end end);

/* Turns components as BPF sends them into a path, which the caller frees. "/" if there are none. */
char *record_path(const char *components, size_t size);
