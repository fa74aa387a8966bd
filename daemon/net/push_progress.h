/*
 * The books of a push. Each interval goes from the history into the outbox, and from there into the
 * counters, in steps between which push may be killed.
 */
#pragma once

#include "net/push_outbox.h"
#include "net/push_state.h"

struct progress {
	const struct push_settings *settings;
	struct follower follower;
	struct push_store store;
	struct push_state state;
	struct outbox outbox;
};
#define PROGRESS_CLOSED ((struct progress){ .store = PUSH_STORE_CLOSED })
void progress_release(struct progress *progress);

/* Takes the lock, and goes on from where an earlier run stopped. */
int progress_open(struct progress *progress, const struct push_settings *settings,
		  const char *output_dir, struct error *error);
int progress_save(struct progress *progress, struct error *error);

/*
 * Fills the empty outbox. Returns 1, 0 if the daemon has saved nothing new, or a negative errno.
 * `chance`, in [0, 1), is for thinning.
 */
int progress_take_interval(struct progress *progress, double chance, struct error *error);
/* Once the outbox has passed --max-age, none of its requests waits any longer. */
void progress_give_up_old(struct progress *progress);
/* Counts and empties an outbox in which nothing waits, and moves the cursor. */
int progress_close_interval(struct progress *progress, struct error *error);
