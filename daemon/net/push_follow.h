/* Follows a history from a cursor, an interval at a time. */
#pragma once

#include "history/catalog.h"
#include "net/push_trail.h"
#include "profile/profile.h"
#include "profile/select.h"

/* What has been dealt with: slots up to this one, which ended then. Zeroed, nothing. */
struct push_cursor {
	uint64_t slot;
	int64_t end_ns;
};

/* Slots that follow each other within one minute of the clock, at one sampling rate. */
struct push_interval {
	struct profile *profile; /* without the labels of single processes and threads */
	uint64_t first_slot;
	struct push_cursor through;
	uint64_t missing_ns; /* since the cursor, expired from the history, lost or damaged */
};
void push_interval_release(struct push_interval *interval);

struct follower {
	const char *output_dir;
	const struct selection *selection;

	/* Private: a file with slots still to come, since a compacted one holds up to an hour. */
	struct segment *kept;
};
void follower_release(struct follower *follower);

/*
 * Returns 1 with the next interval, 0 if the daemon has saved nothing new, or a negative errno. If
 * the history has replaced slots of the trail, the interval lies below the cursor.
 */
int follower_next(struct follower *follower, struct push_cursor cursor, const struct trail *trail,
		  struct push_interval *interval, struct error *error);

/* The cursor and the trail for a first run: after the slots that start before `since_ns`. */
int follower_start(struct follower *follower, int64_t since_ns, struct push_cursor *cursor,
		   struct trail *trail, struct error *error);
