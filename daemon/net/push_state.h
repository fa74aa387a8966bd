/* What push remembers of one history and one destination: the cursor, the series, the counters. */
#pragma once

#include <jansson.h>
#include <limits.h>

#include "net/push_follow.h"
#include "net/push_series.h"

/* For the daemon that the configuration describes. For any other, it is `push` in its directory. */
#define PUSH_STATE_DIR "/var/lib/flamed-push"
#define PUSH_STATE_BESIDE_HISTORY "push"

enum push_counter {
	PUSH_SENT_SAMPLES,
	PUSH_REFUSED_SAMPLES,
	PUSH_TOO_OLD_SAMPLES,
	PUSH_OTHER_SAMPLES,
	PUSH_SENT_PROFILES,
	PUSH_REFUSED_PROFILES,
	PUSH_SENT_BYTES,
	PUSH_SENT_RAW_BYTES,
	PUSH_FAILED_REQUESTS,
	PUSH_UNKNOWN_OUTCOMES,
	PUSH_INTERVALS,
	PUSH_THINNED_INTERVALS,
	PUSH_OVER_BUDGET_INTERVALS,
	PUSH_MISSING_SECONDS,
	PUSH_COUNTER_COUNT,
};

struct push_counter_spec {
	const char *name, *help;
};
extern const struct push_counter_spec push_counter_specs[PUSH_COUNTER_COUNT];

struct push_state {
	bool started; /* the cursor has been placed */
	struct push_cursor cursor;
	struct trail trail; /* up to the cursor */
	struct roster roster;
	uint64_t counters[PUSH_COUNTER_COUNT];
	struct error problem; /* what keeps it from sending; empty if nothing does */
};
void push_state_release(struct push_state *state);

/* Where it is kept: the files NAME.json, NAME.outbox and NAME.lock. */
struct push_store {
	char *path;
	char name[32];
	int dir_fd, lock_fd;
};
#define PUSH_STORE_CLOSED ((struct push_store){ .dir_fd = -1, .lock_fd = -1 })
void push_store_release(struct push_store *store);

/* With `to_write`, makes the directory and takes the lock: -EBUSY if another push has it. */
int push_store_open(struct push_store *store, const struct push_settings *settings,
		    const char *output_dir, bool to_write, struct error *error);
bool push_store_is_locked(int dir_fd, const char *name);

struct push_file_name {
	char text[NAME_MAX + 1];
};
struct push_file_name push_file_name(const char *name, const char *extension);
/* Whole or not at all, safe from a power cut, and owned as the directory is. */
int push_file_put(int dir_fd, const char *name, const struct buffer *bytes);

/* Leaves a zeroed state as it is if none is stored. */
int push_state_load(struct push_state *state, const struct push_store *store, struct error *error);
int push_state_save(const struct push_state *state, const struct push_store *store,
		    const struct push_settings *settings, struct error *error);

/* As it is stored. The caller owns it. */
json_t *push_state_json(const struct push_state *state, const struct push_settings *settings);
