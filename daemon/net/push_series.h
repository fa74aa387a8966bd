/* Sorts an interval's samples into series, of which an hour may see only so many. */
#pragma once

#include "base/pool.h"
#include "net/push_protocol.h"

/* The service of the samples whose own series found no room. */
#define SERVICE_OTHER "other"

/* The series of the last hour. */
struct roster_entry {
	char *key; /* the labels, with a newline after each */
	int64_t seen_ns;
};
struct roster {
	VECTOR_FIELDS(struct roster_entry);
};
void roster_release(struct roster *roster);

/* A stack of a profile, under its comm, and its weight. */
struct series_row {
	uint32_t series, comm, stack; /* the comm is a frame */
	uint64_t samples, cpu_ns;
};
DEFINE_VECTOR(series_rows, struct series_row);

struct series_set {
	struct pool keys; /* by series; read with pool_text() */
	struct series_rows rows; /* by series, then in the order of the call tree; no two alike */
	uint64_t other_samples;
};
void series_set_release(struct series_set *set);

/* Adds frames and stacks to the profile, and the series to the roster. `set` starts zeroed. */
void series_sort_out(struct profile *profile, const struct push_settings *settings,
		     struct roster *roster, struct series_set *set);

/* Orders the rows as in a series_set, and adds up those that are alike. */
void series_rows_order(const struct profile *profile, struct series_rows *rows);

/* Cuts `key` into the labels that it stands for. */
void series_key_split(char *key, const char *labels[static SERIES_LABEL_COUNT]);
