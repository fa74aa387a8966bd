/* One-shot timers on the monotonic clock. */
#pragma once

#include <systemd/sd-event.h>

#include "base/clock.h"
#include "base/log.h"

/* Has an existing timer fire once, after `delay_ns`. */
static inline void timer_rearm(sd_event_source *timer, uint64_t delay_ns)
{
	sd_event_source_set_time(timer, (clock_monotonic_ns() + delay_ns) / NS_PER_US);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

/* Creates `*timer` if it is NULL, and has it fire once, after `delay_ns`. */
static inline void timer_set(sd_event *loop, sd_event_source **timer, uint64_t delay_ns,
			     sd_event_time_handler_t handler, void *context)
{
	uint64_t at_us = (clock_monotonic_ns() + delay_ns) / NS_PER_US + 1;
	int r = *timer ? sd_event_source_set_time(*timer, at_us)
		       : sd_event_add_time(loop, timer, CLOCK_MONOTONIC, at_us, 1, handler,
					   context);
	if (r >= 0)
		r = sd_event_source_set_enabled(*timer, SD_EVENT_ONESHOT);
	if (r < 0) {
		log_error("cannot set a timer: error %d", -r);
		sd_event_exit(loop, r);
	}
}
