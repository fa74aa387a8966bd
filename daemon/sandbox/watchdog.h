/*
 * Decides when to give up on a child. It counts its own ticks and the child's CPU time, never the
 * time of day, so that neither a crowded host nor a pause of the daemon looks like a hang.
 */
#pragma once

#include <stdint.h>

#include "sandbox/child.h"

#define WATCHDOG_TICK_MS 250

/* For one question. */
struct watchdog_limits {
	unsigned cpu_seconds;
	unsigned still_seconds; /* asleep, without waking once */
};

/* Zero it whenever the child answers. */
struct watchdog {
	unsigned ticks, sleeping_ticks, still_ticks;
	uint64_t first_cpu_ns, last_cpu_ns;
};

enum verdict {
	VERDICT_WAIT,
	VERDICT_KILLED, /* or stopped, by someone else: the question is not to blame */
	VERDICT_CRASHED,
	VERDICT_OVERRAN,
	VERDICT_HUNG,
};

enum verdict watchdog_tick(struct watchdog *watchdog, const struct watchdog_limits *limits,
			   const struct child *child);
