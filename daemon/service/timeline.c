#include "service/timeline.h"

#include <stdlib.h>

#include "base/clock.h"

/* However long the interval, a crash loses no more than this. */
#define FILE_NS (60 * NS_PER_SECOND)
#define SMALLEST_STEP_NS (250 * NS_PER_MS)
/* Keeps a cut from falling just short of its boundary. */
#define MARGIN_NS (500 * NS_PER_US)

struct instant instant_now(void)
{
	/* Being preempted between the readings would look like a step. */
	for (int tries = 0;; tries++) {
		struct instant now = { .monotonic_ns = clock_read_ns(CLOCK_MONOTONIC) };
		now.unix_ns = clock_unix_ns();
		now.boot_ns = clock_read_ns(CLOCK_BOOTTIME);
		if (tries == 10 ||
		    clock_read_ns(CLOCK_MONOTONIC) - now.monotonic_ns < MARGIN_NS / 2)
			return now;
	}
}

static int64_t boundary_after(int64_t ns, uint64_t length_ns)
{
	return ns - ns % (int64_t)length_ns + (int64_t)length_ns;
}

static int64_t step_since(struct instant then, struct instant now)
{
	int64_t step_ns = (now.unix_ns - then.unix_ns) - (now.monotonic_ns - then.monotonic_ns);
	return llabs(step_ns) < SMALLEST_STEP_NS ? 0 : step_ns;
}

bool timeline_has_stepped(const struct timeline *timeline, struct instant now)
{
	return step_since(timeline->opened, now) != 0;
}

struct slot_stamp timeline_cut(struct timeline *timeline, struct instant now)
{
	struct slot_stamp stamp = {
		.number = timeline->open_slot++,
		.start_ns = timeline->opened.unix_ns,
		.age_clock_ns = timeline->age_clock_ns + now.boot_ns - timeline->opened.boot_ns,
		.step_ns = step_since(timeline->opened, now),
	};
	stamp.end_ns = now.unix_ns - stamp.step_ns;
	if (stamp.end_ns < stamp.start_ns)
		stamp.end_ns = stamp.start_ns;
	stamp.ends_interval = stamp.step_ns ||
			      stamp.end_ns >= boundary_after(stamp.start_ns, timeline->interval_ns);
	stamp.ends_file =
		stamp.ends_interval || (timeline->interval_ns > FILE_NS &&
					stamp.end_ns >= boundary_after(stamp.start_ns, FILE_NS));
	timeline->opened = now;
	timeline->age_clock_ns = stamp.age_clock_ns;
	return stamp;
}

int64_t timeline_due_ns(const struct timeline *timeline)
{
	int64_t start_ns = timeline->opened.unix_ns;
	int64_t end_ns = boundary_after(start_ns, timeline->interval_ns);
	if (timeline->resolution_ns < timeline->interval_ns &&
	    boundary_after(start_ns, timeline->resolution_ns) < end_ns)
		end_ns = boundary_after(start_ns, timeline->resolution_ns);
	return timeline->opened.monotonic_ns + (end_ns - start_ns) + MARGIN_NS;
}
