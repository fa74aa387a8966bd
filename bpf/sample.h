/* The steps of one sample, whatever event prompted it. */
#pragma once

#include "announce.h"
#include "losses.h"
#include "miss.h"
#include "native.h"
#include "process_key.h"
#include "python.h"
#include "scope.h"

#ifdef BPF_ARCH_x86_64
#include "arch_x86_64.h"
#else
#include "arch_aarch64.h"
#endif

#include "probed.h"

/* The least time between wake-ups of the daemon, which otherwise drains on a timer. */
#define URGENT_WAKE_NS 200000
#define WAKE_NS 5000000

/* Fills in who and when. Returns false if the task is not to be sampled. */
static __always_inline bool begin_sample(struct sample_record *sample, struct task_struct *task,
					 __u32 recording, __u64 now)
{
	int pid = pid_in_scope(task);
	if (pid < 0)
		return false;
	sample->pid = pid;
	read_comm(sample->comm, task->group_leader);
	sample->process_key = process_key(task, sample->comm);
	if (shared.announced_processes[announced_slot(sample->process_key)] ==
	    (sample->process_key | PROCESS_REJECTED))
		return false;

	sample->tid = task->pid == task->tgid ? pid : task->pid;
	if (settings.pid_namespace && task->pid != task->tgid)
		sample->tid = visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
	read_comm(sample->thread, task);
	sample->header = (struct record_header){ RECORD_SAMPLE, bpf_get_smp_processor_id(), now };
	sample->recording = recording;
	sample->weight = 1;
	sample->thread_state = THREAD_RUNNING;
	sample->frame_count = sample->mapping_count = sample->kernel_count = 0;
	return true;
}

/* `size` is what the helper that filled `kernel_frames` returned. */
static __always_inline void set_kernel_frames(struct sample_scratch *scratch, long size)
{
	scratch->sample.kernel_count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

__noinline int capture_native(struct sample_scratch *scratch)
{
	if (!scratch)
		return 0;
	unwind_native(scratch);
	if (scratch->sample.end == STACK_MISSED)
		send_rest_of_stack(scratch);
	announce_files(scratch);
	return 0;
}

/* These two return false if the ring is full. */
static __always_inline bool capture_process(struct sample_scratch *scratch,
					    struct task_struct *task)
{
	__u64 key = scratch->sample.process_key;
	scratch->task = (__u64)task;
	scratch->urgent = false;
	return shared.announced_processes[announced_slot(key)] == key || announce_process(scratch);
}

static __always_inline bool capture_user_stack(struct sample_scratch *scratch,
					       struct task_struct *task)
{
	struct sample_record *sample = &scratch->sample;
	if (!capture_process(scratch, task))
		return false;

	sample->end = STACK_WHOLE;
	if (task->mm && !(task->flags & PF_KTHREAD))
		sample->end = arch_user_state(scratch, task);
	if (sample->end != STACK_GOES_ON)
		return true;

	undo_probe(scratch, task);
	scratch->program_key = program_key(task);
	scratch->mm = (__u64)task->mm;
	meet_process(scratch, task->mm);
	/* What is found from here is at least as new as the version that was just read. */
	arch_order_reads();
	scratch->tree_root = (__u64)task->mm->mm_mt.ma_root;
	scratch->vdso = (__u64)task->mm->context.vdso;
	__u64 main_root = task->mm->start_stack;
	/* Or the compiler loads both through one instruction, which the verifier refuses. */
	OPAQUE(main_root);
	scratch->stack_root = task->pid == task->tgid ? main_root : scratch->thread_pointer;
	capture_native(scratch);
	return !python_sample(scratch);
}

static __always_inline __u64 wake_flags(const struct sample_scratch *scratch)
{
	__u64 since = scratch->sample.header.time_ns - shared.woken_ns;
	if ((__s64)since < (scratch->urgent ? URGENT_WAKE_NS : WAKE_NS))
		return BPF_RB_NO_WAKEUP;
	bool miss_is_due = scratch->sample.end == STACK_MISSED && since >= settings.miss_wake_ns;
	if (!scratch->urgent && !miss_is_due &&
	    bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) < settings.ring_size / 4)
		return BPF_RB_NO_WAKEUP;
	shared.woken_ns = scratch->sample.header.time_ns;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline __u64 pack(struct sample_scratch *scratch, __u64 size, const void *bytes,
				  __u64 count)
{
	if (count)
		bpf_probe_read_kernel((char *)scratch + size, count, bytes);
	return size + count;
}

/* Packs the rest of the sample after its last frame. Returns 0 if the ring is full. */
__noinline int send_sample(struct sample_scratch *scratch)
{
	if (!scratch)
		return 0;
	struct sample_record *sample = &scratch->sample;
	__u64 frames = sample->frame_count, mappings = sample->mapping_count;
	__u64 kernel = sample->kernel_count;
	OPAQUE(frames);
	OPAQUE(mappings);
	OPAQUE(kernel);
	if (frames > SAMPLE_MAX_FRAMES || mappings > SAMPLE_MAX_MAPPINGS ||
	    kernel > SAMPLE_MAX_KERNEL_FRAMES)
		return 0;

	__u64 size = sizeof(*sample) + frames * sizeof(struct sample_frame);
	size = pack(scratch, size, scratch->mappings, mappings * sizeof(struct sample_mapping));
	size = pack(scratch, size, scratch->kernel_frames, kernel * sizeof(__u64));
	if (sample->end == STACK_MISSED)
		size = pack(scratch, size, &scratch->state, sizeof(scratch->state));
	sample->cost_ns = bpf_ktime_get_ns() - sample->header.time_ns;
	return !bpf_ringbuf_output(&records, scratch, size, wake_flags(scratch));
}

static __always_inline void finish_stackless(struct sample_scratch *scratch,
					     struct task_struct *task)
{
	use_memory_of(0);
	scratch->sample.end = STACK_LEFT_OUT;
	if (!capture_process(scratch, task) || !send_sample(scratch))
		count_lost(&scratch->sample);
}

/* Finishes a sample of the task that a perf event interrupted. */
static __always_inline void finish_interrupted(struct bpf_perf_event_data *event,
					       struct sample_scratch *scratch,
					       struct task_struct *task)
{
	if (!arch_interrupted_user(event))
		set_kernel_frames(scratch, bpf_get_stack(event, scratch->kernel_frames,
							 sizeof(scratch->kernel_frames), 0));
	use_memory_of(0);
	if (!capture_user_stack(scratch, task) || !send_sample(scratch))
		count_lost(&scratch->sample);
}
