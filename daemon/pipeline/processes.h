/* The processes that samples have come from: their labels, and whether SELECT wants them. */
#pragma once

#include "base/keyed.h"
#include "pipeline/sources.h"
#include "profile/profile.h"
#include "profile/select.h"

struct processes {
	const struct sources *sources;
	struct selection selection;
	bool pids_followed; /* BPF has judged the pid terms */
	char host[256];
	struct keyed_table table, containers;
	uint64_t forgotten;
};

/* One program that a process ran, under one name and in one cgroup. */
struct process {
	uint64_t key;
	struct jit_process identity;
	char comm[COMM_SIZE], pid[12];
	char *exe, *script, *cgroup, *unit, *ancestors; /* NULL if it was never announced */
	struct container *container; /* or NULL */
	uint64_t used_ns;
	unsigned waiting_samples; /* it is kept while there are any */
	bool has_spans; /* they are wanted */
	bool unannounced; /* by the last sweep, which the next one follows by forgetting it */

	/* The last label set that was made for it. */
	struct {
		uint64_t window;
		char thread[COMM_SIZE];
		const char *state;
		uint32_t id;
		bool wanted;
	} labels;
};

void processes_init(struct processes *processes, const struct sources *sources,
		    const struct selection *selection, bool pids_followed);
void processes_release(struct processes *processes);

void processes_announce(struct processes *processes, const struct process_record *record,
			size_t size);
/* If its record did not fit in the ring, the process has only a pid and a comm. */
struct process *processes_get(struct processes *processes, uint64_t key, uint32_t pid,
			      const char *comm, uint64_t time_ns);

/* False while its container's names are being looked up. */
bool process_is_labelled(const struct process *process);
/* Whether SELECT may want some of its threads. If not, tells BPF to leave it alone. */
bool processes_admit(struct processes *processes, const struct process *process);
/*
 * The label set of one of its threads, in the profile of the window with this serial number.
 * `state` is a constant, or NULL. False if SELECT does not want the thread.
 */
bool processes_label(struct processes *processes, struct process *process, const char *thread,
		     const char *state, struct profile *profile, uint64_t window, uint32_t *labels);

/* Forgets idle processes. Call it every few seconds. */
void processes_sweep(struct processes *processes, uint64_t now_ns);
void processes_report(const struct processes *processes, gauge_fn *gauge, void *context);
