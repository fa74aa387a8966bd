/*
 * Raw samples in, profiles out. `record` and the daemon are its two callers.
 *
 * A pipeline holds the BPF programs, the sandbox and every cache. A recording is one set of perf
 * events on it, at one rate; several can run at once without affecting each other's results.
 * Everything happens on the caller's event loop, and nothing blocks it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-event.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "capture/event.h"
#include "pipeline/governor.h"
#include "pipeline/probe_options.h"
#include "profile/profile.h"
#include "profile/select.h"

/* Waits that were left out under a flood; the others weigh more to make up for them. */
#define COUNTER_SHED "shed"

struct pipeline;
struct recording;

/* Copied by pipeline_new(). */
struct pipeline_options {
	enum sampled_event event; /* with any but EVENT_CPU, one recording at a time, never cut */
	const struct selection *selection; /* NULL for all; a pid includes its descendants */
	const char *cpus; /* as in "0-3,8"; NULL for all but isolated and nohz_full CPUs */
	unsigned usual_hz; /* sizes the ring; 0 means about 100 */
	uint64_t max_memory; /* lowers every cap: see base/memory_budget.h */
	const struct probe_options *probes; /* NULL for no spans */
	bool allow_unsafe_kernel;
	bool resource_series; /* not one reading of each resource for a window; with GPUs too */
	bool source_lines; /* lines and inlined frames for native code, from DWARF */
	bool interpreter_frames; /* keep CPython's own frames between Python frames */
	const char *const
		*debug_dirs; /* NULL-terminated, searched before /usr/lib/debug; or NULL */
};

/* A process that takes this name is left out, as ours is until it becomes the COMMAND. */
#define COMM_STARTING "flamed:starting"

/* -EPERM for want of privilege, here and from recording_start(). */
int pipeline_new(sd_event *loop, const struct pipeline_options *options, struct pipeline **out,
		 struct error *error);
/* Frees its recordings too, without delivering their windows. */
void pipeline_free(struct pipeline *pipeline);
DEFINE_AUTO_PTR(pipeline);

#define RECORDINGS_MAX 8
#define RECORDING_MAX_HZ 20000

struct recording_options {
	unsigned hz;
	bool budgeted; /* see pipeline_set_budget(); needs EVENT_CPU and max_memory */
	bool sample_times; /* give rows their time, rather than one row for equal samples */
	/*
	 * Called from the event loop once for each cut and for the stop, in order, as soon as the
	 * window's samples are named: usually within milliseconds. The callee owns the profile,
	 * and may call any function here except pipeline_free(). After the call with `last` set
	 * the recording is gone.
	 */
	void (*deliver)(struct profile *window, bool last, void *context);
	void *context;
};

/* -EBUSY if RECORDINGS_MAX are running. */
int recording_start(struct pipeline *pipeline, const struct recording_options *options,
		    struct recording **out, struct error *error);
/*
 * Ends the open window now and begins the next. Every sample falls in exactly one window. Without
 * `read_processes`, which costs microseconds for each, their readings may go on into a later one.
 */
void recording_cut(struct recording *recording, bool read_processes);
/* Ends the open window and the sampling. */
void recording_stop(struct recording *recording);
/* Samples taken since the start, for a progress line. */
uint64_t recording_sample_count(const struct recording *recording);

/* From now on, budgeted recordings take fewer stacks whenever they would cost more than this. */
void pipeline_set_budget(struct pipeline *pipeline, const struct budget *budget);
/* Holds CPU time against the budget that was spent elsewhere on its samples. */
void pipeline_charge(struct pipeline *pipeline, uint64_t cpu_ns);
struct budget_state pipeline_budget_state(const struct pipeline *pipeline);

/* Whether files are being searched for probes, or probes attached. */
bool pipeline_is_probing(const struct pipeline *pipeline);
/* For a pipeline with probes, before it records: -ENOTSUP if a function has been refused. */
int pipeline_check_functions(struct pipeline *pipeline, struct error *error);

/* Samples that wait for unwind rules or names. */
size_t pipeline_waiting_samples(const struct pipeline *pipeline);
/* From now on no sample waits: it goes without what is not known yet. */
void pipeline_hurry(struct pipeline *pipeline);

/*
 * Reports the size, cap and evictions of each cache, and the sandbox's restarts, under stable
 * names such as "rules.blocks_loaded". "memory.bpf_maps_bytes" and "cpu.bpf_ns" (an estimate) give
 * our cost in the kernel. Losses and truncation are counters in each window.
 */
void pipeline_report(const struct pipeline *pipeline,
		     void (*gauge)(const char *name, uint64_t value, void *context), void *context);
