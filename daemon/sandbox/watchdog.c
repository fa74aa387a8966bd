#include "sandbox/watchdog.h"

#include "base/clock.h"

#define TICKS_PER_SECOND (1000 / WATCHDOG_TICK_MS)
/* Ends the wait for a server that answers, but only just. */
#define MOST_SLEEPING_SECONDS 30

enum verdict watchdog_tick(struct watchdog *watchdog, const struct watchdog_limits *limits,
			   const struct child *child)
{
	uint64_t cpu_ns = child_cpu_ns(child);
	bool woke = cpu_ns != watchdog->last_cpu_ns;
	watchdog->last_cpu_ns = cpu_ns;
	if (watchdog->ticks++ == 0) {
		watchdog->first_cpu_ns = cpu_ns;
		return VERDICT_WAIT;
	}
	if (cpu_ns > watchdog->first_cpu_ns + limits->cpu_seconds * NS_PER_SECOND)
		return VERDICT_OVERRAN;

	enum child_state state = child_state(child);
	if (state == CHILD_STOPPED)
		return VERDICT_KILLED;
	watchdog->sleeping_ticks += state == CHILD_SLEEPING;
	watchdog->still_ticks = state == CHILD_SLEEPING && !woke ? watchdog->still_ticks + 1 : 0;
	if (watchdog->still_ticks >= limits->still_seconds * TICKS_PER_SECOND ||
	    watchdog->sleeping_ticks >= MOST_SLEEPING_SECONDS * TICKS_PER_SECOND)
		return VERDICT_HUNG;
	return VERDICT_WAIT;
}
