/* The sampler's programs. The daemon loads those that its event needs. */
#include "faults.h"
#include "kernel_symbols.h"
#include "sample.h"
#include "usage.h"
#include "waits.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* A tick of one CPU's clock. */
SEC("perf_event")
int take_sample(struct bpf_perf_event_data *event)
{
	__u64 now = bpf_ktime_get_ns();
	__u64 cookie = bpf_get_attach_cookie(event);
	__u64 skipped = note_tick(cookie, event->sample_period, now);

	/* The idle task counts only while an interrupt borrows it. */
	struct task_struct *task = bpf_get_current_task_btf();
	if (!task->pid && (settings.pid_namespace || !arch_interrupted_interrupt(event, task)))
		return 0;

	struct thinning_order thinning = shared.thinning[cookie % RECORDING_SLOTS];
	if (thinning.stride > 1 && now / event->sample_period % thinning.stride)
		return 0;

	struct sample_scratch *scratch = this_scratch();
	if (!scratch || !begin_sample(&scratch->sample, task, cookie, now))
		return 0;
	if (skipped)
		__sync_fetch_and_add(&shared.counts[cookie % RECORDING_SLOTS].skipped, skipped);
	if (thinning.stride > 1)
		scratch->sample.weight = thinning.stride;
	/* By chance, since every nth tick could fall in step with the load. */
	if (thinning.stackless_odds && bpf_get_prandom_u32() < thinning.stackless_odds)
		finish_stackless(scratch, task);
	else
		finish_interrupted(event, scratch, task);
	return 0;
}
