/* Decides where slots, files and intervals end, and what times they bear when the clock steps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The clocks at one instant. Only the first can step; the last runs on while the host sleeps. */
struct instant {
	int64_t unix_ns, monotonic_ns, boot_ns;
};
struct instant instant_now(void);

struct timeline {
	uint64_t interval_ns, resolution_ns;
	uint64_t open_slot; /* its number */
	struct instant opened;
	int64_t age_clock_ns; /* when the slot opened */
};

struct slot_stamp {
	uint64_t number;
	int64_t start_ns, end_ns;
	int64_t age_clock_ns;
	int64_t step_ns; /* how far the clock jumped during the slot, which keeps the earlier time
			  */
	bool ends_file, ends_interval;
};

/* Ends the open slot and opens the next. */
struct slot_stamp timeline_cut(struct timeline *timeline, struct instant now);

/* The monotonic time at which the open slot is due to end. */
int64_t timeline_due_ns(const struct timeline *timeline);

bool timeline_has_stepped(const struct timeline *timeline, struct instant now);
