/* The loaded BPF programs, and the maps through which they talk to us. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "capture/event.h"
#include "kernel_symbol.h"
#include "rule_cache.h"
#include "sampler_shared.h"

struct bpf_link;
struct bpf_object;
struct sampler;

struct sampler_options {
	enum sampled_event event;
	size_t ring_size; /* a power of two */
	bool only_followed; /* see followed.h */
	/* The record is valid during the call, and aligned. */
	void (*take_record)(const struct record_header *record, size_t size, void *context);
	void *context;
	uint32_t miss_wake_ns; /* see sampler_shared.h */
};

/* -EPERM for want of privilege. */
int sampler_new(const struct sampler_options *options, struct sampler **out, struct error *error);
void sampler_free(struct sampler *sampler);
DEFINE_AUTO_PTR(sampler);

bool in_host_pid_namespace(void);

/* Readable when BPF wants the ring drained before the next regular time. */
int sampler_wake_fd(const struct sampler *sampler);
/* Hands over at most `limit` records. Returns whether that emptied the ring. */
bool sampler_drain(struct sampler *sampler, unsigned limit);

typedef void lost_fn(const struct lost_key *key, const struct lost_samples *samples, void *context);
/* Hands over, and forgets, the counts of lost samples by process. False if some are left. */
bool sampler_take_lost(struct sampler *sampler, lost_fn *take, void *context);

/* Runs the sampler on a perf event, which the link then owns. NULL, with errno, on failure. */
struct bpf_link *sampler_attach(struct sampler *sampler, int event_fd, uint64_t cookie);
/* For EVENT_WALL: the program on context switches, and the pass over the waiting threads. */
struct bpf_link *sampler_attach_switches(struct sampler *sampler);
struct bpf_link *sampler_attach_pass(struct sampler *sampler);
enum sampled_event sampler_event(const struct sampler *sampler);
/* When each of the sampler_cpu_count() CPUs last ticked for a recording. */
int sampler_last_ticks(const struct sampler *sampler, uint32_t recording, struct tick *ticks);
/* Answers the question in `symbol`. Returns 0 if it could. */
int sampler_find_symbol(struct sampler *sampler, struct kernel_symbol *symbol);
unsigned sampler_cpu_count(void);

const struct sampler_settings *sampler_settings(const struct sampler *sampler);
struct sampler_shared *sampler_shared(const struct sampler *sampler);
struct rule_cache *sampler_rule_cache(const struct sampler *sampler);
/* PID_LIMIT bits, or NULL without `only_followed`. */
uint64_t *sampler_followed(const struct sampler *sampler);
struct bpf_object *sampler_object(const struct sampler *sampler);
/* What the kernel says that all the maps take. */
uint64_t sampler_map_bytes(const struct sampler *sampler);

/* Has BPF describe a process or a file again, the next time that a sample involves it. */
static inline void announced_forget(__u64 *announced, uint64_t key)
{
	__u64 *slot = &announced[announced_slot(key)];
	if ((SHARED_READ(*slot) | PROCESS_REJECTED) == (key | PROCESS_REJECTED))
		__atomic_store_n(slot, 0, __ATOMIC_RELAXED);
}
