/* The settings and the state that the sampler and the daemon share, besides the rule cache. */
#pragma once

#include "records.h"
#include "usage_records.h"

#define SHARED_READ(value) (*(const volatile typeof(value) *)&(value))

/* A recording's id is a serial number times this, plus its slot. */
#define RECORDING_SLOTS 8

#define PID_LIMIT (1 << 22)

/* Fixed before loading, so that the verifier drops what is not used. */
struct sampler_settings {
	__u64 seeds[2]; /* secret, so that nobody can make a file pass for another */
	__u32 pid_namespace; /* the inode number; 0 for the host's */
	__u32 ring_size;
	__u32 only_followed; /* sample only the processes in the map `followed` */
	__u32 page_size;
	__u32 waits; /* threads that are off the CPU are sampled too */
	__u32 miss_wake_ns; /* a miss wakes the daemon only if nothing has for this long */
};

#define ANNOUNCED_SLOTS 8192
/* Set in a process's announced key by the daemon: SELECT does not want it. */
#define PROCESS_REJECTED 1

/* Where a key is kept once its record has been sent. Clearing the slot has it sent again. */
static inline __u32 announced_slot(__u64 key)
{
	return (key >> 32) % ANNOUNCED_SLOTS;
}

/* These only ever rise. */
struct recording_counts {
	__u64 lost; /* for want of room in the ring; rises after the map `lost` */
	__u64 skipped; /* ticks that the kernel left out while a wanted process ran */
	__u64 shed; /* waits left out under a flood, which the others were weighted to make up for
		     */
	__u64 paused_ns; /* long gaps between ticks, summed over the CPUs */
};

/* The one recording of waits. Until `start_ns` is set, a pass over the threads only fills caches.
 */
struct wait_clock {
	__u64 start_ns, end_ns;
	__u64 period_ns;
	__u64 recording;
};

/* How a recording keeps to its budget. Zeroed, every tick gets a stack. */
struct thinning_order {
	__u32 stackless_odds; /* of 2^32, that a tick is only counted */
	__u32 stride; /* above 1, only one tick in this many is looked at, and stands for all */
};

struct sampler_shared {
	__u64 announced_processes[ANNOUNCED_SLOTS];
	__u64 announced_files[ANNOUNCED_SLOTS];
	struct recording_counts counts[RECORDING_SLOTS];
	struct thinning_order thinning[RECORDING_SLOTS];
	__u64 woken_ns;
	__u64 lost_entries; /* added to the map `lost` since it was last emptied */
	__u64 fault_period_ns; /* about how often each CPU is to sample a page fault */
	struct wait_clock waits;
	struct usage_state usage;
};

/* The map `ticks`: the last one on each CPU, for each recording's slot. */
struct tick {
	__u64 cookie; /* differs for each perf event that has had the slot */
	__u64 due_ns;
};

/* The map `lost`: samples that did not fit in the ring, by process. */
struct lost_key {
	__u64 process_key;
	__u32 recording;
	__u32 pid; /* 0 for all processes with this comm */
};

struct lost_samples {
	__u64 count;
	char comm[COMM_SIZE];
};
