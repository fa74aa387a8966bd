/* Holds slots in memory until a writer job has saved them, and runs one such job at a time. */
#pragma once

#include <systemd/sd-event.h>

#include "history/collect.h"
#include "service/settings.h"
#include "service/timeline.h"

struct keeper;

/* Takes the history's lock, and blocks on the disk. */
int keeper_new(sd_event *loop, const struct settings *settings, struct keeper **out,
	       struct error *error);
void keeper_free(struct keeper *keeper);

/* Takes the limits and the formats of exports. */
void keeper_change(struct keeper *keeper, const struct settings *settings);

void keeper_add(struct keeper *keeper, const struct profile *window,
		const struct slot_stamp *stamp);
/* After the last slot. Ends the event loop, with a negative errno if something is unsaved. */
void keeper_finish(struct keeper *keeper);

/* The CPU time of the writers that have ended since the last call. */
uint64_t keeper_take_cpu_ns(struct keeper *keeper);

/* Where a query finds its slots. It avoids the disk if it can. Valid until the next change. */
struct history_source keeper_source(const struct keeper *keeper, const struct history_query *query);
/* What a query found, so that compaction goes round it and `status` shows it. */
void keeper_note_damage(struct keeper *keeper, const struct damage_list *damaged);

struct keeper_state {
	const char *path;
	struct history_summary stored; /* as the last writer left it */
	struct time_range unsaved_span;
	uint64_t unsaved_ns, unsaved_bytes;
	uint64_t dropped_samples; /* for want of a disk to put them on */
	const char *problem; /* NULL while all is well */
};
struct keeper_state keeper_state(const struct keeper *keeper);
