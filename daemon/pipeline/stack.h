/* Turns an unwound sample into a row of its window: names, Python frames, kernel frames. */
#pragma once

#include "pipeline/window.h"

DEFINE_VECTOR(site_list, struct site);

struct sample {
	struct raw_sample raw;
	struct process *process;
	struct window *window;
	uint64_t arrived_ns;
	size_t bytes; /* as counted against the cap on waiting samples */
	/* While it waits, its sites so far: JIT code at the same address may be renamed meanwhile.
	 */
	struct site_list sites; /* those that it lacks have only a key */
	uint64_t sites_generation;
	struct site_key awaited; /* one of them */
};

/* Working space, kept between samples. */
struct stack_builder {
	struct sites *sites;
	struct processes *processes;
	struct site_list found; /* the user frames' and then the kernel's */
	VECTOR(struct native_frame) native;
	struct merged_frames merged;
	struct id_vector frames;
};
void stack_builder_release(struct stack_builder *builder);

/* Returns false if names are missing, which are then asked for. With `now`, does without them. */
bool stack_finish(struct stack_builder *builder, struct sample *sample, bool now);
