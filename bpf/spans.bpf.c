/*
 * The program on signposts and on the functions of --span-of. It is loaded apart from the sampler,
 * when there is something to probe. It can sleep, to page strings in, and so has no per-CPU memory.
 */
#include "announce.h"
#include "process_key.h"
#include "span_records.h"

#if defined(BPF_ARCH_x86_64)
#include "spans_x86_64.h"
#elif defined(BPF_ARCH_aarch64)
#include "spans_aarch64.h"
#endif

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct span_limits limits = {};
struct span_shared spans = {};

/* A period is about a second. The daemon forgets no process that soon after its description. */
#define PERIOD_BITS 30
#define WAKE_NS 5000000
/* Where the Go runtime keeps the upper end of a goroutine's stack. */
#define GOROUTINE_STACK_END 8

__u32 announced_periods[ANNOUNCED_SLOTS] = {};

/* The working memory is a part of the ring, which is then thrown away. */
static __noinline bool announce(struct task_struct *task, __u64 key, __u32 pid, __u64 now)
{
	struct sample_scratch *scratch = bpf_ringbuf_reserve(&records, sizeof(*scratch), 0);
	if (!scratch)
		return false;
	scratch->task = (__u64)task;
	scratch->sample.header = (struct record_header){ .time_ns = now };
	scratch->sample.process_key = key;
	scratch->sample.pid = pid;
	read_comm(scratch->sample.comm, task->group_leader);
	bool sent = announce_process(scratch);
	bpf_ringbuf_discard(scratch, BPF_RB_NO_WAKEUP);
	return sent;
}

/* Returns its size with the NUL. A string that cannot be read is empty. */
static __always_inline __u64 read_text(char *to, __u32 room, __u64 address)
{
	long size = address ? bpf_probe_read_user_str(to, room, (void *)address) : 0;
	if (size < 0) {
		bpf_copy_from_user(to, 1, (void *)address);
		bpf_copy_from_user(to, 1, (void *)(address + room - 1));
		size = bpf_probe_read_user_str(to, room, (void *)address);
	}
	__u64 length = size - 1;
	OPAQUE(length);
	if (length < room)
		return length + 1;
	*to = '\0';
	return 1;
}

/* Go moves its stacks, so there a frame is known by its depth in its goroutine. */
static __always_inline __u64 call_id(const probe_registers *regs, __u16 roles)
{
	if (roles & PROBE_IN_CALLER)
		return mix(mix(0, arch_returned_stack(regs)), arch_returned_to(regs));
	__u64 frame = arch_call_stack(regs);
	if (roles & PROBE_GO) {
		__u64 goroutine = arch_goroutine(regs), end = 0;
		bpf_copy_from_user(&end, sizeof(end), (void *)(goroutine + GOROUTINE_STACK_END));
		frame = mix(goroutine, (end - frame) << 32);
	}
	return mix(mix(0, frame), arch_call_return(regs));
}

static __always_inline __u32 count_event(struct span_rate *rate, __u64 now)
{
	__u32 period = now >> PERIOD_BITS;
	if ((__s32)(period - rate->period) > 0)
		*rate = (struct span_rate){ period };
	return ++rate->events;
}

static __always_inline bool must_shed(struct name_bucket *name, __u64 queued, __u64 now)
{
	__u32 events = count_event(&name->rate, now);
	if (events > limits.one_name)
		return true;
	bool crowded =
		count_event(&spans.rate, now) > limits.all || queued > settings.ring_size / 2;
	return crowded && events > RARE_NAME_EVENTS;
}

static __always_inline __u64 wake_flags(__u64 queued, __u64 now)
{
	if (queued < settings.ring_size / 16 || (__s64)(now - shared.woken_ns) < WAKE_NS)
		return BPF_RB_NO_WAKEUP;
	shared.woken_ns = now;
	return BPF_RB_FORCE_WAKEUP;
}

struct probe_message {
	struct probe_record record;
	union {
		char text[SPAN_NAME_SIZE + SPAN_MESSAGE_SIZE];
		__u64 words[SPAN_NAME_SIZE / 8];
	};
};

static __always_inline void send(struct probe_message *message, __u64 text_size, __u64 name_hash)
{
	struct probe_record *record = &message->record;
	record->bucket = name_hash % NAME_BUCKETS;
	struct name_bucket *name = &spans.names[name_hash % NAME_BUCKETS];
	__u64 now = record->header.time_ns;
	__u64 queued = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
	__u64 *lost = &spans.shed;
	if (!must_shed(name, queued, now)) {
		record->losses = name->losses + spans.pauses;
		/* A span leaves out as much of this program's time as it can. */
		if (record->roles & (PROBE_BEGIN | PROBE_ENTER))
			record->header.time_ns = bpf_ktime_get_ns();
		if (!bpf_ringbuf_output(&records, message, sizeof(*record) + text_size,
					wake_flags(queued, now)))
			return;
		lost = &spans.ring_full;
	}
	__sync_fetch_and_add(&name->losses, 1);
	__sync_fetch_and_add(lost, 1);
}

static __noinline void report(probe_registers *regs, __u64 key, __u32 pid, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	union probe_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };
	struct probe_message message = {};
	struct probe_record *record = &message.record;
	record->header = (struct record_header){ RECORD_PROBE, 0, now };
	record->process_key = key;
	record->program = program_key(task);
	record->pid = pid;
	record->tid = settings.pid_namespace ? visible_pid((__u64)BPF_CORE_READ(task, thread_pid))
					     : task->pid;
	record->roles = cookie.roles;
	record->function = cookie.function;
	read_comm(record->thread, task);

	__u64 size = 0, hash = cookie.function;
	if (cookie.roles & PROBE_OF_SIGNPOST) {
		record->id = arch_signpost_id(regs);
		size = read_text(message.text, SPAN_NAME_SIZE, arch_signpost_name(regs));
#pragma unroll
		for (int i = 0; i < SPAN_NAME_SIZE / 8; i++)
			hash = hash * 31 + message.words[i];
		hash = mix(settings.seeds[0], hash);
		size += read_text(message.text + size, SPAN_MESSAGE_SIZE,
				  cookie.roles & PROBE_HAS_MESSAGE ? arch_signpost_message(regs)
								   : 0);
	} else {
		record->id = call_id(regs, cookie.roles);
	}
	send(&message, size, hash);
}

/* Returns 0 if the process is not wanted. */
static __noinline __u64 wanted_process(struct task_struct *task, __u32 pid, __u64 now)
{
	char comm[COMM_SIZE] __attribute__((aligned(8)));
	read_comm(comm, task->group_leader);
	__u64 key = process_key(task, comm);
	__u32 slot = announced_slot(key), period = now >> PERIOD_BITS;
	if (shared.announced_processes[slot] == (key | PROCESS_REJECTED))
		return 0;
	if ((shared.announced_processes[slot] != key || announced_periods[slot] != period) &&
	    announce(task, key, pid, now))
		announced_periods[slot] = period;
	return key;
}

SEC("uprobe.s")
int take_probe(probe_registers *regs)
{
	__u64 now = bpf_ktime_get_ns();
	union probe_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };
	struct probe_hits *hits = &spans.hits[cookie.file % PROBED_FILES];
	struct task_struct *task = bpf_get_current_task_btf();
	int pid = pid_in_scope(task);
	__u64 key = pid < 0 ? 0 : wanted_process(task, pid, now);
	__sync_fetch_and_add(key ? &hits->wanted : &hits->unwanted, 1);
	if (key)
		report(regs, key, pid, now);
	return 0;
}
