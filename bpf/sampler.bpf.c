/* The program on each CPU's perf event: one tick in, one sample out. */
#include "announce.h"
#include "common.h"
#include "losses.h"
#include "miss.h"
#include "native.h"
#include "python.h"
#include "scope.h"

#ifdef BPF_ARCH_x86_64
#include "arch_x86_64.h"
#endif

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* The least time between wake-ups of the daemon, which otherwise drains on a timer. */
#define URGENT_WAKE_NS 200000
#define WAKE_NS 5000000

static __always_inline __u64 process_key(struct task_struct *task,
					 const struct sample_record *sample)
{
	const __u64 *comm = (const __u64 *)sample->comm;
	/* execve sets the command line last. A process that is exiting has no memory any more. */
	bool half_born = task->mm && !task->mm->arg_end;
	__u64 key = mix(settings.seeds[0], (__u64)task->tgid << 1 | half_born);
	key = mix(mix(key, task->group_leader->start_time), task->self_exec_id);
	key = mix(mix(key, comm[0]), comm[1]);
	key = mix(mix(key, (__u64)BPF_CORE_READ(task, cgroups)), task->cgroups->dfl_cgrp->kn->id);
	return (key | 1ull << 63) & ~(__u64)PROCESS_REJECTED;
}

/* Returns false if the task is not to be sampled. */
static __always_inline bool identify(struct bpf_perf_event_data *event, struct task_struct *task,
				     struct sample_record *sample)
{
	/* The idle task counts only while an interrupt borrows it. */
	if (!task->pid && (settings.pid_namespace || !arch_interrupted_interrupt(event, task)))
		return false;

	sample->pid = task->tgid;
	sample->tid = task->pid;
	if (settings.pid_namespace) {
		sample->pid = visible_pid((__u64)process_pid(task));
		if (!sample->pid)
			return false;
		sample->tid = visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
	}
	if (settings.only_followed && !is_followed(sample->pid))
		return false;

	__builtin_memset(sample->comm, 0, COMM_SIZE);
	bpf_probe_read_kernel_str(sample->comm, COMM_SIZE, task->group_leader->comm);
	bpf_get_current_comm(sample->thread, COMM_SIZE);
	sample->process_key = process_key(task, sample);
	return shared.announced_processes[announced_slot(sample->process_key)] !=
	       (sample->process_key | PROCESS_REJECTED);
}

/* Returns 0 if the ring is full. */
__noinline int capture_user_stack(struct sample_scratch *scratch)
{
	if (!scratch)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	scratch->sample.frame_count = 0;
	scratch->sample.mapping_count = 0;
	scratch->sample.end = STACK_WHOLE;
	if (!task->mm || task->flags & PF_KTHREAD)
		return 1;

	scratch->sample.end = arch_user_state(scratch, task);
	if (scratch->sample.end != STACK_GOES_ON)
		return 1;
	unwind_native(scratch, task);
	if (scratch->sample.end == STACK_MISSED)
		send_rest_of_stack(scratch, task);
	announce_file_loop(scratch, scratch->sample.mapping_count);
	return 1;
}

static __always_inline __u64 wake_flags(const struct sample_scratch *scratch)
{
	__u64 since = scratch->sample.header.time_ns - shared.woken_ns;
	if ((__s64)since < (scratch->urgent ? URGENT_WAKE_NS : WAKE_NS))
		return BPF_RB_NO_WAKEUP;
	if (!scratch->urgent && scratch->sample.end != STACK_MISSED &&
	    bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) < settings.ring_size / 4)
		return BPF_RB_NO_WAKEUP;
	shared.woken_ns = scratch->sample.header.time_ns;
	return BPF_RB_FORCE_WAKEUP;
}

/* Packs the rest of the sample after its last frame. Returns false if the ring is full. */
static __always_inline bool send_sample(struct bpf_perf_event_data *event,
					struct sample_scratch *scratch)
{
	struct sample_record *sample = &scratch->sample;
	__u64 frames = sample->frame_count, mappings = sample->mapping_count;
	OPAQUE(frames);
	OPAQUE(mappings);
	if (frames > SAMPLE_MAX_FRAMES || mappings > SAMPLE_MAX_MAPPINGS)
		return false;

	__u64 size = sizeof(*sample) + frames * sizeof(struct sample_frame);
	bpf_probe_read_kernel((char *)scratch + size, mappings * sizeof(struct sample_mapping),
			      scratch->mappings);
	size += mappings * sizeof(struct sample_mapping);

	__u64 kernel_size = 0;
	if (!arch_interrupted_user(event))
		kernel_size = bpf_get_stack(event, (char *)scratch + size,
					    SAMPLE_MAX_KERNEL_FRAMES * sizeof(__u64), 0);
	OPAQUE(kernel_size);
	if (kernel_size > SAMPLE_MAX_KERNEL_FRAMES * sizeof(__u64))
		kernel_size = 0;
	sample->kernel_count = kernel_size / sizeof(__u64);
	size += kernel_size;

	if (sample->end == STACK_MISSED) {
		bpf_probe_read_kernel((char *)scratch + size, sizeof(scratch->state),
				      &scratch->state);
		size += sizeof(scratch->state);
	}
	sample->cost_ns = bpf_ktime_get_ns() - sample->header.time_ns;
	return !bpf_ringbuf_output(&records, scratch, size, wake_flags(scratch));
}

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *event)
{
	__u64 now = bpf_ktime_get_ns();
	__u64 cookie = bpf_get_attach_cookie(event);
	__u64 skipped = note_tick(cookie, event->sample_period, now);

	__u32 zero = 0;
	struct sample_scratch *scratch = bpf_map_lookup_elem(&scratch_space, &zero);
	struct task_struct *task = bpf_get_current_task_btf();
	if (!scratch || !identify(event, task, &scratch->sample))
		return 0;
	if (skipped)
		__sync_fetch_and_add(&shared.counts[cookie % RECORDING_SLOTS].skipped, skipped);

	struct sample_record *sample = &scratch->sample;
	sample->header = (struct record_header){ RECORD_SAMPLE, bpf_get_smp_processor_id(), now };
	sample->recording = cookie;
	scratch->urgent = false;

	bool announced = shared.announced_processes[announced_slot(sample->process_key)] ==
			 sample->process_key;
	if (!(announced || announce_process(scratch)) || !capture_user_stack(scratch) ||
	    python_sample(scratch) || !send_sample(event, scratch))
		count_lost(sample);
	return 0;
}
