/*
 * Page faults. A process can take a million a second, so each is sampled with a chance of one in
 * the number that this CPU has lately had in a period, and weighs that number.
 */
#pragma once

#include "sample.h"

struct fault_rate {
	__u64 period;
	__u32 count, count_before;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct fault_rate);
} fault_rate SEC(".maps");

/* The weight of this fault, or 0 if it is not to be sampled. */
static __always_inline __u32 weigh_fault(__u64 now)
{
	__u32 key = 0;
	struct fault_rate *rate = bpf_map_lookup_elem(&fault_rate, &key);
	if (!rate)
		return 0;
	__u64 period = now / shared.fault_period_ns;
	if (rate->period != period)
		*rate = (struct fault_rate){ period, 0,
					     rate->period + 1 == period ? rate->count : 0 };

	rate->count++;
	__u32 weight = rate->count > rate->count_before ? rate->count : rate->count_before;
	return bpf_get_prandom_u32() % weight ? 0 : weight;
}

SEC("perf_event")
int take_fault(struct bpf_perf_event_data *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (pid_in_scope(task) < 0)
		return 0;

	__u64 now = bpf_ktime_get_ns();
	__u32 weight = weigh_fault(now);
	struct sample_scratch *scratch = this_scratch();
	if (!weight || !scratch ||
	    !begin_sample(&scratch->sample, task, bpf_get_attach_cookie(event), now))
		return 0;
	scratch->sample.weight = weight;
	finish_interrupted(event, scratch, task);
	return 0;
}
