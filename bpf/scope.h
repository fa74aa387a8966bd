/* Which tasks are sampled: those in our PID namespace and, if asked, only the followed ones. */
#pragma once

#include "common.h"

/* A bit for each pid. The daemon sets its size and the first bits; forks keep it up to date. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} followed SEC(".maps");

static __always_inline struct upid *pid_at_level(struct pid *pid, __u64 level)
{
	return (void *)((char *)pid + bpf_core_field_offset(struct pid, numbers) +
			level * bpf_core_type_size(struct upid));
}

/* The number that we know a struct pid by, or 0 if it is outside our namespace. */
__noinline int visible_pid(__u64 pid_address)
{
	struct pid *pid = (void *)pid_address;
	__u32 level = settings.pid_namespace ? BPF_CORE_READ(pid, level) : 0;
	for (int i = 0; i <= MAX_PID_NS_LEVEL; i++, level--) {
		struct upid *number = pid_at_level(pid, level);
		if (!settings.pid_namespace ||
		    BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(number, nr);
		if (!level)
			break;
	}
	return 0;
}

static __always_inline struct pid *process_pid(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]);
}

static __always_inline __u32 own_pid(struct task_struct *task)
{
	struct pid *pid = process_pid(task);
	struct upid *number = pid_at_level(pid, BPF_CORE_READ(pid, level));
	return BPF_CORE_READ(number, nr);
}

static __always_inline __u64 *followed_word(__u32 pid)
{
	__u32 key = pid / 64;
	return bpf_map_lookup_elem(&followed, &key);
}

static __always_inline bool is_followed(__u32 pid)
{
	__u64 *word = followed_word(pid);
	return word && (*word >> pid % 64 & 1);
}

/* The task's process as we know it; negative if it is out of scope. */
static __always_inline int pid_in_scope(struct task_struct *task)
{
	int pid = settings.pid_namespace ? visible_pid((__u64)process_pid(task)) : task->tgid;
	if ((settings.pid_namespace && !pid) || (settings.only_followed && !is_followed(pid)))
		return -1;
	return pid;
}

/* A child is followed if its parent is. Clearing the others' bits takes care of reused pids. */
SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *event)
{
	struct task_struct *parent = (void *)event->args[0];
	struct task_struct *child = (void *)event->args[1];
	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
		return 0;

	__u32 pid = visible_pid((__u64)process_pid(child));
	__u64 *word = followed_word(pid);
	if (!pid || !word)
		return 0;
	if (is_followed(visible_pid((__u64)process_pid(parent))))
		__sync_fetch_and_or(word, 1ull << pid % 64);
	else
		__sync_fetch_and_and(word, ~(1ull << pid % 64));
	return 0;
}
