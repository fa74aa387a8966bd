/* Counts the samples that never reach the daemon. */
#pragma once

#include "common.h"

/* A longer gap between ticks means that the machine, or its timer, stood still. */
#define PAUSE_NS 100000000

/* Beyond this many processes, losses are counted by comm alone. */
#define LOST_PROCESSES 1536
#define LOST_COMMS 512

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, LOST_PROCESSES + LOST_COMMS);
	__type(key, struct lost_key);
	__type(value, struct lost_samples);
} lost SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, RECORDING_SLOTS);
	__type(key, __u32);
	__type(value, struct tick);
} ticks SEC(".maps");

/* Returns how many ticks the kernel left out just before this one, unless that was a pause. */
static __always_inline __u64 note_tick(__u64 cookie, __u64 period_ns, __u64 now)
{
	__u32 slot = cookie % RECORDING_SLOTS;
	struct tick *tick = bpf_map_lookup_elem(&ticks, &slot);
	if (!tick)
		return 0;

	/* Ticks come late but never early, so the earliest seen tells when they are due. */
	__u64 periods = tick->cookie == cookie ? (now - tick->due_ns) / period_ns : 0;
	tick->cookie = cookie;
	tick->due_ns = periods ? tick->due_ns + periods * period_ns : now;
	if (periods < 2)
		return 0;
	if ((periods - 1) * period_ns < PAUSE_NS)
		return periods - 1;
	__sync_fetch_and_add(&shared.counts[cookie % RECORDING_SLOTS].paused_ns,
			     (periods - 1) * period_ns);
	return 0;
}

static __always_inline void count_lost(const struct sample_record *sample)
{
	struct lost_key key = { sample->process_key, sample->recording, sample->pid };
	struct lost_samples *entry = bpf_map_lookup_elem(&lost, &key);
	if (!entry && shared.lost_entries >= LOST_PROCESSES) {
		const __u64 *comm = (const __u64 *)sample->comm;
		key.process_key = as_process_key(mix(mix(settings.seeds[0], comm[0]), comm[1]));
		key.pid = 0;
		entry = bpf_map_lookup_elem(&lost, &key);
	}
	if (!entry) {
		__sync_fetch_and_add(&shared.lost_entries, 1);
		struct lost_samples none = {};
		__builtin_memcpy(none.comm, sample->comm, COMM_SIZE);
		bpf_map_update_elem(&lost, &key, &none, BPF_NOEXIST);
		entry = bpf_map_lookup_elem(&lost, &key);
	}
	if (entry)
		__sync_fetch_and_add(&entry->count, sample->weight);
	__sync_fetch_and_add(&shared.counts[sample->recording % RECORDING_SLOTS].lost,
			     sample->weight);
}
