/*
 * A JVM writes its perf map only when asked to, or as it exits. So JIT frames of a process without
 * a map keep their addresses until their window ends, and are then asked about once more.
 */
#pragma once

#include "base/keyed.h"
#include "pipeline/processes.h"

/* One window's. Zeroed, it is empty. */
struct late_jit {
	struct keyed_table processes;
	bool asked;
	unsigned questions;
};
void late_jit_release(struct late_jit *late);

/* A frame in `profile` that stands for the address until the window ends. */
uint32_t late_jit_frame(struct late_jit *late, struct profile *profile,
			const struct process *process, uint64_t address);

/* Which runtimes' missing flags have been named. */
struct jit_notices {
	unsigned given;
};

/*
 * Call it, once the window has all its samples, until it returns true. By then `profile` may have
 * been replaced by one with the names.
 */
bool late_jit_finish(struct late_jit *late, const struct sources *sources,
		     struct jit_notices *notices, struct profile **profile);
