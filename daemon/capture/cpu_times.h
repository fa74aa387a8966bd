/* How long each CPU has been busy, from /proc/stat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

struct cpu_time {
	uint64_t read_ns, unused_ns;
	int64_t carried_ns;
};

/* Zeroed, it has not been read yet. */
struct cpu_times {
	uint64_t read_ns;
	VECTOR(struct cpu_time) cpus;
};
void cpu_times_release(struct cpu_times *times);

/*
 * `stat` is the file's text at `now_ns`, in ticks of `tick_ns`. Tells of each CPU that was online
 * both now and at the last call. Idle time, waiting for I/O and time that a hypervisor took are not
 * busy; interrupts are.
 */
void cpu_times_advance(struct cpu_times *times, const char *stat, uint64_t now_ns, uint64_t tick_ns,
		       void (*take)(unsigned cpu, uint64_t busy_ns, void *context), void *context);
