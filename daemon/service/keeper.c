#include "service/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "history/convert.h"
#include "service/job.h"
#include "service/writer.h"

#define UNSAVED_MAX_BYTES ((size_t)64 << 20)
#define UNEXPORTED_MAX 16
#define STALLED_AFTER_NS (5 * NS_PER_SECOND)

struct keeper {
	sd_event *loop;
	char *path;
	struct writer_task task; /* what the next writer is to do */
	bool last_is_open; /* the last unsaved segment takes more slots */
	struct finished_interval interval; /* the open one; its start is 0 before its first slot */

	struct job *writer;
	uint64_t writer_started_ns, writers_cpu_ns;
	size_t writing; /* how many segments it was given */
	bool write_again, finishing;

	struct history_summary stored;
	uint64_t dropped_samples;
	struct error problem;
};

static void set_problem(struct keeper *keeper, const char *text)
{
	if (*text)
		log_limited(LOG_LEVEL_ERROR, "%s: %s%s", keeper->path, text,
			    keeper->task.unsaved.count > keeper->last_is_open && !keeper->finishing
				    ? ". Sampling goes on, and what is unsaved waits in memory."
				    : "");
	else if (*keeper->problem.text)
		log_limited(LOG_LEVEL_INFO, "%s: writing works again", keeper->path);
	error_set(&keeper->problem, 0, "%s", text);
}

static void take_summary(struct keeper *keeper, const struct history_summary *summary)
{
	if (summary->unreadable_files > keeper->stored.unreadable_files)
		log_warning(
			"%s: %u of the history's files cannot be read, being damaged or from a later "
			"release. The others are unaffected; a snapshot that needs one names it.",
			keeper->path, summary->unreadable_files);
	if (summary->disk_is_low && !keeper->stored.disk_is_low)
		log_limited(
			LOG_LEVEL_WARNING,
			"%s: less than %u %% of the disk is free, so the history stays within %.1f MiB",
			keeper->path, keeper->task.history.limits.keep_free_percent,
			(double)summary->allowed_bytes / (1 << 20));
	keeper->stored = *summary;
}

static void forget_segments(struct keeper *keeper, size_t first, size_t count)
{
	struct segment_list *list = &keeper->task.unsaved;
	if (!count)
		return;
	for (size_t i = first; i < first + count; i++)
		segment_free(list->items[i]);
	list->count -= count;
	memmove(list->items + first, list->items + first + count,
		(list->count - first) * sizeof(struct segment *));
}

/* The writer has just made the directory, so the disk is answering. */
static void follow_directory(struct keeper *keeper)
{
	struct history history = keeper->task.history;
	struct error error;
	log_warning("%s was deleted or moved; a new history begins there", keeper->path);
	if (history_open(&history, keeper->path, &error) < 0) {
		log_error("%s", error.text);
		return;
	}
	history_close(&keeper->task.history);
	keeper->task.history = history;
}

static void start_writer(struct keeper *keeper);

static void on_written(const void *data, bool whole, void *context)
{
	const struct writer_result *result = data;
	struct keeper *keeper = context;
	keeper->writer = NULL;
	keeper->writing = 0;
	keeper->writers_cpu_ns += result->cpu_ns;
	forget_segments(keeper, 0, result->saved);
	malloc_trim(0);

	if (result->directory_replaced)
		follow_directory(keeper);
	if (result->summarized) {
		keeper->task.history.ceiling_bytes = result->history.ceiling_bytes;
		keeper_note_damage(keeper, &result->history.damaged);
		take_summary(keeper, &result->summary);
	} else if (result->saved) {
		/* Queries can no longer tell where the disk's part ends. */
		keeper->stored.end_ns = 0;
	}
	set_problem(keeper,
		    whole ? result->failure.text : "the process that writes the history died");

	if (keeper->write_again || (result->more_to_tidy && !keeper->finishing))
		start_writer(keeper);
	else if (keeper->finishing)
		sd_event_exit(keeper->loop, keeper->task.unsaved.count ? -EIO : 0);
}

static void run_writer(void *result, void *context)
{
	const struct keeper *keeper = context;
	struct writer_task task = keeper->task;
	task.unsaved.count = keeper->writing;
	writer_run(&task, result);
}

static void start_writer(struct keeper *keeper)
{
	keeper->write_again = keeper->writer;
	if (keeper->writer)
		return;

	struct job_spec spec = {
		.name = "flamed-write",
		.keep_fds = { keeper->task.history.output_fd, keeper->task.history.segments_fd },
		.result_size = sizeof(struct writer_result),
		.run = run_writer,
		.done = on_written,
		.context = keeper,
	};
	keeper->writing = keeper->task.unsaved.count - keeper->last_is_open;
	keeper->writer_started_ns = clock_monotonic_ns();
	int r = job_start(keeper->loop, &spec, &keeper->writer);
	if (r >= 0) {
		keeper->task.unexported.count = 0;
		return;
	}
	keeper->writing = 0;
	AUTO_FREE char *text =
		xasprintf("cannot start a process to write the history: %s", strerror(-r));
	set_problem(keeper, text);
	if (keeper->finishing)
		sd_event_exit(keeper->loop, r);
}

/* The newest stay, for snapshots; those that the writer has may yet reach the disk. */
static void cap_unsaved(struct keeper *keeper)
{
	const struct segment_list *unsaved = &keeper->task.unsaved;
	size_t most = cap_within(keeper->task.history.limits.max_memory, UNSAVED_MAX_BYTES);
	while (keeper->writing + 1 < unsaved->count && keeper_state(keeper).unsaved_bytes > most) {
		keeper->dropped_samples += segment_samples(unsaved->items[keeper->writing]);
		forget_segments(keeper, keeper->writing, 1);
		log_limited(
			LOG_LEVEL_ERROR,
			"%s: too much is waiting for the disk, so the oldest is dropped (%" PRIu64
			" samples so far)",
			keeper->path, keeper->dropped_samples);
	}
}

static void note_interval(struct keeper *keeper, const struct slot_stamp *stamp)
{
	struct interval_list *list = &keeper->task.unexported;
	if (!keeper->interval.start_ns)
		keeper->interval = (struct finished_interval){ .start_ns = stamp->start_ns,
							       .after_slot = stamp->number - 1 };
	if (!stamp->ends_interval)
		return;
	keeper->interval.through_slot = stamp->number;
	keeper->interval.age_clock_ns = stamp->age_clock_ns;
	if (list->count == UNEXPORTED_MAX)
		memmove(list->items, list->items + 1, --list->count * sizeof(*list->items));
	vector_push(list, keeper->interval);
	keeper->interval.start_ns = 0;
}

void keeper_add(struct keeper *keeper, const struct profile *window, const struct slot_stamp *stamp)
{
	struct segment_list *unsaved = &keeper->task.unsaved;
	if (!keeper->last_is_open)
		vector_push(unsaved, segment_new());
	struct segment *open = unsaved->items[unsaved->count - 1];
	segment_add_profile(open, window, stamp->number);
	keeper->task.age_clock_ns = open->age_clock_ns = stamp->age_clock_ns;
	keeper->last_is_open = !stamp->ends_file;
	note_interval(keeper, stamp);

	if (keeper->writer && clock_monotonic_ns() - keeper->writer_started_ns > STALLED_AFTER_NS)
		set_problem(keeper, "the disk is stalled or very slow");
	if (stamp->ends_file) {
		tables_drop_index(&open->tables);
		cap_unsaved(keeper);
		start_writer(keeper);
	}
}

void keeper_finish(struct keeper *keeper)
{
	keeper->finishing = keeper->task.skip_tidying = true;
	if (!keeper->writer)
		start_writer(keeper);
}

int keeper_new(sd_event *loop, const struct settings *settings, struct keeper **out,
	       struct error *error)
{
	struct keeper *keeper = NEW(struct keeper);
	keeper->loop = loop;
	keeper->task.path = keeper->path = xstrdup(settings->output_dir);
	keeper->task.history.disk = &real_disk;
	keeper_change(keeper, settings);

	struct history_summary summary;
	int r = history_open(&keeper->task.history, keeper->path, error);
	if (r >= 0)
		r = history_summarize(&keeper->task.history, &summary, error);
	if (r < 0) {
		keeper_free(keeper);
		return r;
	}
	take_summary(keeper, &summary);
	*out = keeper;
	return 0;
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	job_abandon(keeper->writer);
	forget_segments(keeper, 0, keeper->task.unsaved.count);
	segment_list_release(&keeper->task.unsaved);
	interval_list_release(&keeper->task.unexported);
	history_close(&keeper->task.history);
	free(keeper->path);
	free(keeper);
}

void keeper_change(struct keeper *keeper, const struct settings *settings)
{
	keeper->task.history.limits = settings->limits;
	keeper->task.export_formats = settings->exports;
}

uint64_t keeper_take_cpu_ns(struct keeper *keeper)
{
	return TAKE_LEAVING(keeper->writers_cpu_ns, 0);
}

struct history_source keeper_source(const struct keeper *keeper, const struct history_query *query)
{
	struct keeper_state state = keeper_state(keeper);
	const struct segment_list *unsaved = &keeper->task.unsaved;
	bool by_number =
		unsaved->count && query->after_slot + 1 >= unsaved->items[0]->slots.items[0].number;
	bool by_time = keeper->stored.end_ns && query->range.since_ns >= keeper->stored.end_ns &&
		       query->range.since_ns >= state.unsaved_span.since_ns &&
		       query->range.since_ns < state.unsaved_span.until_ns;
	return (struct history_source){
		.dir_fd = by_number || by_time ? -1 : keeper->task.history.segments_fd,
		.unsaved = unsaved,
	};
}

void keeper_note_damage(struct keeper *keeper, const struct damage_list *damaged)
{
	for (unsigned i = 0; i < damaged->count; i++)
		damage_list_add(&keeper->task.history.damaged, damaged->files[i].first_slot,
				damaged->files[i].last_slot);
}

struct keeper_state keeper_state(const struct keeper *keeper)
{
	struct keeper_state state = { .path = keeper->path,
				      .stored = keeper->stored,
				      .dropped_samples = keeper->dropped_samples,
				      .problem =
					      *keeper->problem.text ? keeper->problem.text : NULL };
	vector_for_each (segment, &keeper->task.unsaved) {
		state.unsaved_bytes += segment_memory(*segment);
		vector_for_each (slot, &(*segment)->slots) {
			state.unsaved_ns += slot->covered_ns;
			time_range_widen(&state.unsaved_span, slot->start_ns, slot->end_ns);
		}
	}
	return state;
}
