#include "pipeline/backlog.h"

#include "base/clock.h"

/* Longer than the inspector's own deadlines: this only ends a cycle of evicting and asking. */
#define MAX_WAIT_NS (120 * NS_PER_SECOND)

static void free_sample(struct sample *sample)
{
	raw_sample_release(&sample->raw);
	site_list_release(&sample->sites);
	free(sample);
}

void backlog_release(struct backlog *backlog)
{
	vector_for_each (sample, &backlog->unwinding)
		free_sample(*sample);
	vector_for_each (sample, &backlog->naming)
		free_sample(*sample);
	sample_queue_release(&backlog->unwinding);
	sample_queue_release(&backlog->naming);
	stack_builder_release(&backlog->builder);
}

static void recount(struct backlog *backlog, struct sample *sample)
{
	backlog->bytes -= sample->bytes;
	sample->bytes =
		raw_sample_memory(&sample->raw) + sample->sites.capacity * sizeof(struct site);
	backlog->bytes += sample->bytes;
}

/* Returns false if the sample must wait for rules. */
static bool unwind(struct backlog *backlog, struct sample *sample, bool now)
{
	struct raw_sample *raw = &sample->raw;
	while (raw->head.end == STACK_MISSED) {
		uint64_t block;
		const struct sample_mapping *mapping =
			raw_sample_unwind(raw, backlog->files->rules.cache, &block);
		if (!mapping)
			break;
		enum file_access access = files_load_rules(backlog->files, mapping->file_id, block,
							   raw->head.header.time_ns);
		if (access == FILE_WAIT && !now)
			return false;
		if (access != FILE_READY)
			raw_sample_give_up(raw, access == FILE_WAIT ? CUT_OVERLOAD : CUT_FILE);
	}
	recount(backlog, sample);
	return true;
}

static void retire(struct backlog *backlog, struct sample *sample)
{
	backlog->bytes -= sample->bytes;
	sample->process->waiting_samples--;
	sample->window->waiting_samples--;
	free_sample(sample);
}

void backlog_drop(struct backlog *backlog, const struct window *window)
{
	struct sample_queue *queues[] = { &backlog->unwinding, &backlog->naming };
	for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
		size_t kept = 0;
		vector_for_each (sample, queues[i]) {
			if ((*sample)->window == window)
				retire(backlog, *sample);
			else
				queues[i]->items[kept++] = *sample;
		}
		queues[i]->count = kept;
	}
}

/* Returns false if the sample must wait for names. Otherwise it is gone. */
static bool name(struct backlog *backlog, struct sample *sample, bool now)
{
	if (!stack_finish(&backlog->builder, sample, now))
		return false;
	retire(backlog, sample);
	return true;
}

/* Returns false if the sample must wait for rules. */
static bool unwind_and_name(struct backlog *backlog, struct sample *sample, bool now)
{
	if (!unwind(backlog, sample, now))
		return false;
	if (!name(backlog, sample, false)) {
		recount(backlog, sample);
		vector_push(&backlog->naming, sample);
	}
	return true;
}

void backlog_add(struct backlog *backlog, struct raw_sample *raw, struct process *process,
		 struct window *window)
{
	struct sample *sample = NEW(struct sample);
	*sample = (struct sample){ .raw = *raw, .process = process, .window = window };
	*raw = (struct raw_sample){};
	sample->arrived_ns = clock_monotonic_ns();
	process->waiting_samples++;
	window->waiting_samples++;
	recount(backlog, sample);
	if (!unwind_and_name(backlog, sample, false))
		vector_push(&backlog->unwinding, sample);
}

static void advance(struct backlog *backlog, struct sample_queue *queue,
		    bool (*step)(struct backlog *, struct sample *, bool))
{
	uint64_t now_ns = clock_monotonic_ns();
	size_t kept = 0;
	for (size_t i = 0; i < queue->count; i++) {
		struct sample *sample = queue->items[i];
		if (step(backlog, sample, false))
			continue;
		if (backlog->bytes > backlog->max_bytes ||
		    now_ns - sample->arrived_ns > MAX_WAIT_NS) {
			backlog->hurried++;
			step(backlog, sample, true);
			continue;
		}
		queue->items[kept++] = sample;
	}
	queue->count = kept;
}

void backlog_advance(struct backlog *backlog, bool all)
{
	all = all || backlog->bytes > backlog->max_bytes;
	if (all || backlog->file_answers != backlog->files->answers)
		advance(backlog, &backlog->unwinding, unwind_and_name);
	backlog->file_answers = backlog->files->answers;

	/* One pass after the last answer costs less than one after each. */
	const struct sites *sites = backlog->builder.sites;
	if (all || (backlog->name_answers != sites->answers && !sites_await_answers(sites))) {
		advance(backlog, &backlog->naming, name);
		backlog->name_answers = sites->answers;
	}
}

bool backlog_is_filling(const struct backlog *backlog)
{
	const struct sample *oldest = backlog->naming.count ? *backlog->naming.items : NULL;
	return backlog->bytes > backlog->max_bytes / 4 ||
	       (oldest && clock_monotonic_ns() - oldest->arrived_ns > MAX_WAIT_NS / 4);
}

void backlog_report(const struct backlog *backlog, gauge_fn *gauge, void *context)
{
	gauge("backlog.samples", backlog->unwinding.count + backlog->naming.count, context);
	gauge("backlog.bytes", backlog->bytes, context);
	gauge("backlog.bytes_cap", backlog->max_bytes, context);
	gauge("backlog.hurried", backlog->hurried, context);
}
