/*
 * The CPU time and memory of processes, from the kernel's own counters. A census reads those of the
 * living when the daemon asks, and an exit sends the last figures, so nothing runs in between.
 */
#pragma once

#include "sample.h"

#define ENDING_SLOTS 1024
#define MAX_THREADS (1 << 20)

/* A sample can interrupt these programs, so they describe a process in space of their own. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sample_scratch));
} exit_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sample_scratch));
} census_scratch SEC(".maps");

/* By pid, the exits that were sent. A task that is being freed has no pid or namespace left. */
static struct ending {
	__u64 identity, process_key, cpu_ns;
} endings[ENDING_SLOTS];

static __always_inline __u64 process_identity(struct task_struct *leader)
{
	return mix(mix(settings.seeds[0], leader->tgid), leader->start_time);
}

struct thread_walk {
	__u64 head, node;
	__u64 cpu_ns, mm;
};

static long add_thread(__u32 index, struct thread_walk *walk)
{
	struct list_head *node = (void *)walk->node;
	walk->node = (__u64)BPF_CORE_READ(node, next);
	if (!walk->node || walk->node == walk->head)
		return 1;
	struct task_struct *thread =
		(void *)(walk->node - bpf_core_field_offset(struct task_struct, thread_node));
	walk->cpu_ns += BPF_CORE_READ(thread, se.sum_exec_runtime);
	/* The first thread may have exited before the others. */
	if (!walk->mm)
		walk->mm = (__u64)BPF_CORE_READ(thread, mm);
	return 0;
}

/* Odd while a dead thread's time moves from the thread to its process. */
static __always_inline __u32 stats_sequence(struct signal_struct *signal)
{
	__u32 sequence = 0;
	bpf_probe_read_kernel(&sequence, sizeof(sequence), &signal->stats_lock);
	return sequence;
}

/* Returns false if a thread was counted twice or not at all. */
static __always_inline bool walk_threads(struct signal_struct *signal, struct thread_walk *walk)
{
	__u32 sequence = stats_sequence(signal);
	walk->head = walk->node = (__u64)&signal->thread_head;
	walk->cpu_ns = BPF_CORE_READ(signal, sum_sched_runtime);
	walk->mm = 0;
	bpf_loop(MAX_THREADS, add_thread, walk, 0);
	return sequence % 2 == 0 && sequence == stats_sequence(signal);
}

static __always_inline __u64 at_least_zero(__s64 pages)
{
	return pages > 0 ? pages : 0;
}

#define RESIDENT_PAGES(mm, counter)                                                                \
	(at_least_zero(BPF_CORE_READ(mm, counter(MM_FILEPAGES))) +                                 \
	 at_least_zero(BPF_CORE_READ(mm, counter(MM_ANONPAGES))) +                                 \
	 at_least_zero(BPF_CORE_READ(mm, counter(MM_SHMEMPAGES))))
#define RSS_COUNTER(kind) rss_stat[kind].count
#define RSS_COUNTER_6_1(kind) rss_stat.count[kind].counter

static __always_inline __u64 resident_pages(struct mm_struct *mm)
{
	struct mm_struct___6_1 *old = (void *)mm;
	if (bpf_core_type_exists(struct mm_rss_stat))
		return RESIDENT_PAGES(old, RSS_COUNTER_6_1);
	return RESIDENT_PAGES(mm, RSS_COUNTER);
}

__noinline int measure_process(struct usage_record *usage, __u64 task_address)
{
	if (!usage)
		return 0;
	struct task_struct *task = (void *)task_address;
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct thread_walk walk = {};
	if (!walk_threads(signal, &walk))
		walk_threads(signal, &walk);
	usage->cpu_ns = walk.cpu_ns;

	/* A kernel thread only borrows memory. */
	struct mm_struct *mm = BPF_CORE_READ(task, flags) & PF_KTHREAD ? NULL : (void *)walk.mm;
	__u64 pages = mm ? resident_pages(mm) : 0;
	__u64 peak = mm ? BPF_CORE_READ(mm, hiwater_rss) : 0;
	__u64 earlier_peak = BPF_CORE_READ(signal, maxrss);
	peak = peak > pages ? peak : pages;
	usage->rss_bytes = pages * settings.page_size;
	usage->peak_bytes = (peak > earlier_peak ? peak : earlier_peak) * settings.page_size;
	return 0;
}

static __always_inline void take_usage(struct usage_record *usage, struct sample_record *who,
				       struct task_struct *task, __u32 pid)
{
	who->header = (struct record_header){ RECORD_USAGE, bpf_get_smp_processor_id(),
					      bpf_ktime_get_ns() };
	who->pid = pid;
	read_comm(who->comm, task->group_leader);
	who->process_key = process_key(task, who->comm);
	*usage = (struct usage_record){
		.header = who->header,
		.identity = process_identity(task->group_leader),
		.process_key = who->process_key,
		.start_ns = task->group_leader->start_time,
		.pid = pid,
		.moment = task->signal->live.counter ? USAGE_ALIVE : USAGE_EXITED,
	};
	__builtin_memcpy(usage->comm, who->comm, COMM_SIZE);
	measure_process(usage, (__u64)BPF_CORE_READ(task, group_leader));
}

/* Through its page tables, since the process is not the current one. */
static __always_inline void add_arguments_of_other(struct sample_scratch *scratch,
						   struct mm_struct *mm)
{
	struct task_struct *self = (void *)bpf_get_current_task();
	find_direct_map((__u64)BPF_CORE_READ(self, mm, pgd));
	__u64 next = BPF_CORE_READ(mm, arg_start), stop = BPF_CORE_READ(mm, arg_end);
	if (stop - next > PROCESS_ARGUMENTS_SIZE)
		stop = next + PROCESS_ARGUMENTS_SIZE;
	for (int page = 0; page < 2 && next < stop; page++) {
		__u64 source = arch_translate((__u64)BPF_CORE_READ(mm, pgd), next);
		__u64 size = STACK_PAGE_SIZE - next % STACK_PAGE_SIZE, end = scratch->text_end;
		if (size > stop - next)
			size = stop - next;
		OPAQUE(size);
		OPAQUE(end);
		if (size > PROCESS_ARGUMENTS_SIZE || end > RECORD_TEXT_SIZE ||
		    bpf_probe_read_kernel((char *)&scratch->announcement + end, size,
					  (void *)source))
			return;
		scratch->text_end += size;
		next += size;
	}
}

__noinline int describe_other(struct sample_scratch *scratch)
{
	if (!scratch)
		return 0;
	struct task_struct *task = (void *)scratch->task;
	if (describe_process(scratch))
		add_arguments_of_other(scratch, BPF_CORE_READ(task, mm));
	return 0;
}

/* Has no effect but its output, since the kernel runs it again for a task that did not fit. */
SEC("iter/task")
int take_census(struct bpf_iter__task *pass)
{
	struct task_struct *task = pass->task;
	if (!task || task->pid != task->tgid)
		return 0;
	__u64 bit = process_identity(task) % USAGE_WANTED_BITS;
	if (shared.usage.describing && !(shared.usage.wanted[bit / 64] >> bit % 64 & 1))
		return 0;
	__u32 key = 0;
	struct sample_scratch *scratch = bpf_map_lookup_elem(&census_scratch, &key);
	int pid = pid_in_scope(task);
	if (!scratch || pid < 0)
		return 0;

	struct usage_record usage;
	take_usage(&usage, &scratch->sample, task, pid);
	if (shared.usage.describing) {
		scratch->task = (__u64)task;
		describe_other(scratch);
		usage.description_size = scratch->text_end;
	}
	bpf_seq_write(pass->meta->seq, &usage, sizeof(usage));
	__u64 size = (usage.description_size + 7) & ~7;
	OPAQUE(size);
	if (size <= sizeof(scratch->announcement))
		bpf_seq_write(pass->meta->seq, &scratch->announcement, size);
	return 0;
}

static __always_inline __u64 brief_key(struct task_struct *task, const char *comm)
{
	const __u64 *words = (const __u64 *)comm;
	__u64 key = mix(mix(~settings.seeds[0], words[0]), words[1]);
	key = mix(key, (__u64)v1_cgroup(BPF_CORE_READ(task, cgroups)));
	return as_process_key(mix(key, task->cgroups->dfl_cgrp->kn->id));
}

/* Brief processes have only their comm and cgroup in common. */
static __always_inline void describe_brief(struct sample_scratch *scratch, struct task_struct *task)
{
	struct process_record *record = &scratch->announcement.process;
	*record = (struct process_record){ .process_key = scratch->sample.process_key };
	start_announcement(scratch, RECORD_PROCESS, sizeof(*record));
	__builtin_memcpy(record->comm, scratch->sample.comm, COMM_SIZE);
	record->text_ends[PROCESS_EXE] = scratch->text_end;
	add_cgroup_paths(scratch, task);
}

/* Returns 0 if the ring is full. */
__noinline int announce_exiting(struct sample_scratch *scratch)
{
	if (!scratch)
		return 0;
	struct task_struct *task = (void *)scratch->task;
	use_memory_of(0);
	if (scratch->sample.pid)
		return announce_process(scratch);
	describe_brief(scratch, task);
	return send_description(scratch);
}

/* Under a flood of exits, samples keep half of the ring. */
static __always_inline bool has_room_for_usage(void)
{
	return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) < settings.ring_size / 2;
}

static __always_inline bool send_usage(struct usage_record *usage)
{
	bool wake = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >= settings.ring_size / 4 &&
		    (__s64)(usage->header.time_ns - shared.woken_ns) >= WAKE_NS;
	if (wake)
		shared.woken_ns = usage->header.time_ns;
	return !bpf_ringbuf_output(&records, usage, sizeof(*usage),
				   wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

SEC("tp_btf/sched_process_exit")
int note_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	if (task->signal->live.counter)
		return 0;
	__u32 key = 0;
	struct sample_scratch *scratch = bpf_map_lookup_elem(&exit_scratch, &key);
	int pid = pid_in_scope(task);
	if (!scratch || pid < 0)
		return 0;

	struct usage_record usage;
	take_usage(&usage, &scratch->sample, task, pid);
	if (usage.cpu_ns < shared.usage.brief_cpu_ns) {
		usage.process_key = scratch->sample.process_key = brief_key(task, usage.comm);
		usage.pid = scratch->sample.pid = 0;
	}
	__u64 announced = shared.announced_processes[announced_slot(usage.process_key)];
	if (announced == (usage.process_key | PROCESS_REJECTED))
		return 0;

	/* Threads that exit together may each find that none is left. */
	struct ending *ending = &endings[(__u32)task->tgid % ENDING_SLOTS];
	if (__sync_lock_test_and_set(&ending->identity, usage.identity) == usage.identity &&
	    !usage.pid)
		return 0;
	ending->process_key = usage.process_key;
	ending->cpu_ns = usage.cpu_ns;

	scratch->task = (__u64)task;
	if (!has_room_for_usage() ||
	    (announced != usage.process_key && !announce_exiting(scratch)) || !send_usage(&usage))
		__sync_fetch_and_add(&shared.usage.missed_exits, 1);
	return 0;
}

/* At its exit a task's time lags by up to a tick, which is all the life of many a command. */
SEC("tp_btf/sched_process_free")
int note_free(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct ending ending = endings[(__u32)task->tgid % ENDING_SLOTS];
	if (task->pid != task->tgid || ending.identity != process_identity(task) ||
	    !has_room_for_usage())
		return 0;

	/* Its parent may have collected the sum just before its last switch. */
	__u64 all_ns = task->signal->sum_sched_runtime, own_ns = task->se.sum_exec_runtime;
	struct usage_record usage = {
		.header = { RECORD_USAGE, bpf_get_smp_processor_id(), bpf_ktime_get_ns() },
		.identity = ending.identity,
		.process_key = ending.process_key,
		.cpu_ns = all_ns > own_ns ? all_ns : own_ns,
		.cpu_at_exit_ns = ending.cpu_ns,
		.moment = USAGE_FREED,
	};
	send_usage(&usage);
	return 0;
}
