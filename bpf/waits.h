/*
 * Time off the CPU. A wait is sampled as it ends, when its length is known and the thread's stack
 * is still the one that waited. Like time on the CPU, it counts once for each tick of the recording
 * that falls within it, so short waits are sampled in proportion to their length, and most switches
 * cost no stack at all.
 */
#pragma once

#include "sample.h"

/* Each CPU takes about this many stacks in a spell; under a flood its ticks grow further apart. */
#define SPELL_NS 20000000
#define STACKS_IN_A_SPELL 40
#define MAX_DOUBLINGS 20

struct wait {
	__u64 since_ns;
	__u64 thread_state;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct wait);
} waits SEC(".maps");

struct wait_budget {
	__u64 spell;
	__u64 stacks, doublings;
	__u64 scratch_in_use; /* by a pass over the threads, which can be preempted */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wait_budget);
} wait_budget SEC(".maps");

static __always_inline struct wait_budget *budget_at(__u64 now)
{
	__u32 key = 0;
	struct wait_budget *budget = bpf_map_lookup_elem(&wait_budget, &key);
	if (!budget || budget->spell == now / SPELL_NS)
		return budget;
	__u64 calm_spells =
		now / SPELL_NS - budget->spell - (budget->stacks > STACKS_IN_A_SPELL / 3);
	budget->doublings -= calm_spells < budget->doublings ? calm_spells : budget->doublings;
	budget->spell = now / SPELL_NS;
	budget->stacks = 0;
	return budget;
}

static __always_inline void spend_stack(struct wait_budget *budget)
{
	if (++budget->stacks % STACKS_IN_A_SPELL == 0 && budget->doublings < MAX_DOUBLINGS)
		budget->doublings++;
}

/* Each thread's ticks have a phase of their own, so that a pool's stacks do not come at once. */
static __always_inline __u64 ticks_within(struct task_struct *task, __u64 start, __u64 end,
					  __u64 period)
{
	__u64 phase = (__u64)task->pid * 0x9e3779b97f4a7c15ull >> 24;
	return end > start ? (end + phase) / period - (start + phase) / period : 0;
}

/* The part of a thread's wait that lies within the recording and has not been counted yet. */
static __always_inline struct wait take_wait(struct task_struct *task, __u64 *end, __u64 flags)
{
	struct wait taken = { task->start_time, THREAD_WAITING };
	if (*end > shared.waits.end_ns)
		*end = shared.waits.end_ns;
	struct wait *wait = bpf_task_storage_get(&waits, task, NULL, flags);
	if (wait) {
		__u64 since = __sync_lock_test_and_set(&wait->since_ns, *end);
		if (since)
			taken = (struct wait){ since, wait->thread_state };
	}
	if (taken.since_ns < shared.waits.start_ns)
		taken.since_ns = shared.waits.start_ns;
	return taken;
}

/* The member's width differs between releases. */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

/* `still` says that the task may start to run on another CPU while we look. */
static __always_inline void finish_waiting(struct sample_scratch *scratch, struct task_struct *task,
					   bool still)
{
	set_kernel_frames(scratch, bpf_get_task_stack(task, scratch->kernel_frames,
						      sizeof(scratch->kernel_frames), 0));
	use_memory_of((__u64)BPF_CORE_READ(task, mm, pgd));
	if (!capture_user_stack(scratch, task) || (still && is_on_cpu(task)) ||
	    !send_sample(scratch))
		count_lost(&scratch->sample);
}

static __always_inline void end_wait(struct task_struct *task, __u64 now)
{
	__u64 end = now, period = shared.waits.period_ns;
	struct wait wait = take_wait(task, &end, 0);
	__u64 ticks = ticks_within(task, wait.since_ns, end, period);
	struct wait_budget *budget = ticks ? budget_at(now) : NULL;
	struct sample_scratch *scratch = this_scratch();
	if (!budget || !scratch || pid_in_scope(task) < 0)
		return;

	if (end - wait.since_ns < period << budget->doublings)
		ticks = ticks_within(task, wait.since_ns, end, period << budget->doublings)
			<< budget->doublings;
	if (!ticks) {
		__sync_fetch_and_add(&shared.counts[shared.waits.recording % RECORDING_SLOTS].shed,
				     1);
		return;
	}
	if (budget->scratch_in_use) {
		__sync_fetch_and_add(&shared.counts[shared.waits.recording % RECORDING_SLOTS].lost,
				     ticks);
		return;
	}

	if (!begin_sample(&scratch->sample, task, shared.waits.recording, now))
		return;
	spend_stack(budget);
	scratch->sample.weight = ticks;
	scratch->sample.thread_state = wait.thread_state;
	finish_waiting(scratch, task, false);
}

SEC("tp_btf/sched_switch")
int switch_threads(__u64 *arguments)
{
	bool preempted = arguments[0];
	struct task_struct *leaving = (void *)arguments[1], *arriving = (void *)arguments[2];
	__u32 leaving_state = arguments[3];
	__u64 now = bpf_ktime_get_ns();

	if (leaving->pid && !leaving->exit_state && pid_in_scope(leaving) >= 0) {
		struct wait *wait =
			bpf_task_storage_get(&waits, leaving, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
		if (wait)
			*wait = (struct wait){ now, preempted || !leaving_state ? THREAD_PREEMPTED
										: THREAD_WAITING };
	}
	if (arriving->pid)
		end_wait(arriving, now);
	return 0;
}

/*
 * A pass over the threads that are off the CPU. At the end of a recording it counts the waits that
 * have not ended. Before the start it takes weightless stacks, so that the files, rules and
 * interpreters of threads that never wake are known by then. Writes a byte for each stack.
 */
SEC("iter/task")
int sample_waiting(struct bpf_iter__task *pass)
{
	struct task_struct *task = pass->task;
	__u64 now = bpf_ktime_get_ns(), end = now;
	struct sample_scratch *scratch = this_scratch();
	struct wait_budget *budget = budget_at(now);
	if (!task || !scratch || !budget || is_on_cpu(task) || task->exit_state)
		return 0;
	struct task_struct *self = (void *)bpf_get_current_task();
	find_direct_map((__u64)BPF_CORE_READ(self, mm, pgd));

	budget->scratch_in_use = true;
	barrier();
	if (begin_sample(&scratch->sample, task, shared.waits.recording, now)) {
		scratch->sample.weight = 0;
		if (shared.waits.start_ns) {
			struct wait wait = take_wait(task, &end, BPF_LOCAL_STORAGE_GET_F_CREATE);
			scratch->sample.thread_state = wait.thread_state;
			scratch->sample.weight =
				ticks_within(task, wait.since_ns, end, shared.waits.period_ns);
		}
		finish_waiting(scratch, task, true);
		bpf_seq_write(pass->meta->seq, &now, 1);
	}
	barrier();
	budget->scratch_in_use = false;
	return 0;
}
