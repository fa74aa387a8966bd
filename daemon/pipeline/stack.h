/* Turns an unwound sample into a row of its window: names, Python frames, kernel frames. */
#pragma once

#include "pipeline/window.h"

struct sample {
	struct raw_sample raw;
	struct process *process;
	struct window *window;
	uint64_t arrived_ns;
	size_t bytes; /* as counted against the cap on waiting samples */
	struct site_key awaited; /* a site that it lacked when it was last tried, unless zero */
};

/* Working space, kept between samples. */
struct stack_builder {
	struct sites *sites;
	struct processes *processes;
	VECTOR(struct site_key) keys;
	VECTOR(struct site) found;
	VECTOR(struct native_frame) native;
	struct merged_frames merged;
	struct id_vector frames;
};
void stack_builder_release(struct stack_builder *builder);

/* Returns false if names are missing, which are then asked for. With `now`, does without them. */
bool stack_finish(struct stack_builder *builder, struct sample *sample, bool now);
