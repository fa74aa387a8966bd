/* A history in a temporary directory, on a simulated clock and a disk that can be made to fail. */
#pragma once

#include "base/clock.h"
#include "history/history.h"
#include "history/query.h"

#define RIG_EPOCH_NS (1798156800 * NS_PER_SECOND) /* 2026-12-25 00:00 UTC */
#define RIG_SLOT_NS (10 * NS_PER_SECOND)

/* Shared by all rigs. Each test runs in a process of its own. */
extern struct rig_disk {
	long changes_left; /* before every change fails, as if the writer had been killed; -1 never
			    */
	uint64_t total_bytes, others_bytes;

} rig_disk;

struct rig {
	char path[256];
	struct history history;
	int64_t now_ns, age_clock_ns;
	int64_t slot_ns;
	unsigned samples; /* in each slot */
	unsigned processes, commands, spans; /* in each slot: see rig_sides.c */
	uint64_t seed, slots;
	VECTOR(struct profile *) windows; /* all that were saved */
};

struct rig rig_new(void);
void rig_release(struct rig *rig);

/* The side tables of the next slot, whose times `window` has. */
void rig_add_sides(const struct rig *rig, struct profile *window);

/* Saves one file of random slots. Returns what history_save() did. */
int rig_save(struct rig *rig, unsigned slots);
/* Tidies until nothing is due. */
int rig_tidy(struct rig *rig);

struct history_summary rig_summary(struct rig *rig);
/* The caller releases it. */
struct history_answer rig_read(const struct rig *rig, struct history_query query);
/* The sum of the saved windows whose middles lie in the range, made without the history's code. */
struct profile *rig_expected(const struct rig *rig, struct time_range range);

/* Fails the test unless they hold the same rows and counters, and cover as much time. */
void check_same_samples(const struct profile *actual, const struct profile *expected);
