#include "service/writer.h"

#include <errno.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "history/collect.h"
#include "history/convert.h"
#include "history/exports.h"
#include "service/protocol.h"

/* A backlog of tidying must not keep finished intervals waiting. */
#define TIDY_TURN_NS NS_PER_SECOND
#define SLIVER_NS (800 * NS_PER_MS)

/* Drawing a stack takes about 2 KiB, and sampling needs most of the smallest budget. */
static unsigned most_exported_stacks(uint64_t max_memory)
{
	uint64_t stacks = (max_memory - LEAST_MAX_MEMORY / 4 * 3) / 2048;
	return max_memory && stacks < QUERY_DEFAULT_MAX_STACKS ? stacks : QUERY_DEFAULT_MAX_STACKS;
}

static int render_file(const struct profile *profile, enum body_format format,
		       struct export_file *file, struct error *error)
{
	file->extension = body_extension(format);
	AUTO_FILE stream = buffer_stream(&file->bytes);
	int r = stream ? body_write(profile, format, stream) : -ENOMEM;
	return r < 0 ? error_set(error, r, "cannot make a %s file: %s", file->extension,
				 strerror(-r))
		     : 0;
}

static int export_interval(const struct writer_task *task, const struct history *history,
			   const struct finished_interval *interval, struct error *error)
{
	bool in_memory = task->unsaved.count &&
			 task->unsaved.items[0]->slots.items[0].number <= interval->after_slot + 1;
	struct history_source source = { .dir_fd = in_memory ? -1 : history->segments_fd,
					 .unsaved = &task->unsaved,
					 .through_slot = interval->through_slot };
	AUTO(collection) collection = {};
	struct history_query query = {
		.after_slot = interval->after_slot,
		.max_stacks = most_exported_stacks(history->limits.max_memory),
		.sides = task->export_formats & 1U << BODY_PPROF ? SIDES_SUMMED : SIDES_NONE,
	};
	int r = history_collect(&source, &query, &collection, error);
	if (r < 0)
		return r;

	/* The sliver between a start or a stop and an interval's edge would only hide the latest.
	 */
	if (!segment_samples(collection.sum) && collection.sum->slots.items->covered_ns < SLIVER_NS)
		return 0;

	AUTO_PTR(profile) profile = segment_to_profile(collection.sum);
	struct export_file files[BODY_SEGMENT] = {};
	size_t count = 0;
	for (enum body_format format = 0; format < BODY_SEGMENT && r >= 0; format++)
		if (task->export_formats & 1U << format)
			r = render_file(profile, format, &files[count++], error);
	if (r >= 0)
		r = exports_add(history, interval->start_ns, interval->age_clock_ns, files, count,
				error);
	for (size_t i = 0; i < count; i++)
		buffer_release(&files[i].bytes);
	return r;
}

/* An interval is in the history before its exports appear. */
static int store(const struct writer_task *task, struct writer_result *result)
{
	for (; result->saved < task->unsaved.count; result->saved++) {
		int r = history_save(&result->history, task->unsaved.items[result->saved],
				     COMPRESS_FAST, &result->failure);
		if (r < 0)
			return r;
	}
	int r = 0;
	for (size_t i = 0; task->export_formats && i < task->unexported.count && r >= 0; i++)
		r = export_interval(task, &result->history, &task->unexported.items[i],
				    &result->failure);
	return r;
}

static int tidy(const struct writer_task *task, struct writer_result *result, struct error *error)
{
	uint64_t deadline_ns = clock_monotonic_ns() + TIDY_TURN_NS;
	int r;
	do
		r = history_tidy(&result->history, task->age_clock_ns, error);
	while (r > 0 && clock_monotonic_ns() < deadline_ns);
	result->more_to_tidy = r > 0;
	return r;
}

void writer_run(const struct writer_task *task, struct writer_result *result)
{
	struct history *history = &result->history;
	*history = task->history;
	if (!history_is_at(history, task->path)) {
		if (history_open(history, task->path, &result->failure) < 0)
			return;
		result->directory_replaced = true;
	}

	/* Tidying goes on after a failure, since it may make the room that was lacking. */
	struct error later;
	int stored = store(task, result);
	int r = task->skip_tidying ? 0 : tidy(task, result, &later);
	result->summarized = history_summarize(history, &result->summary, &later) == 0;
	result->cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (stored >= 0)
		result->failure = r < 0 || !result->summarized ? later : (struct error){};
}
