#include "pipeline/span_intake.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"
#include "pipeline/parts.h"

#define RECORDS_IN_A_TURN 16384
/* How far the ring may be out of order, while it is never seen empty. */
#define DISORDER_NS (100 * NS_PER_MS)
#define UNNAMED "[unnamed]"

static const struct intake_limits {
	struct span_limits rates;
	size_t ring_size, open_spans;
} record_limits = { { UINT32_MAX, UINT32_MAX }, 32 << 20, 500000 },
  daemon_limits = { { 10000, 20000 }, 4 << 20, 20000 };

static const struct intake_limits *limits_of(const struct span_intake *intake)
{
	return intake->units ? &daemon_limits : &record_limits;
}

/* One end of a span, or an event. */
struct mark {
	const struct probe_record *record;
	const char *text;
	struct process *process;
};

static const char *name_of(const struct span_intake *intake, const struct mark *mark)
{
	if (!(mark->record->roles & PROBE_OF_SIGNPOST))
		return intake->functions->items[mark->record->function].name;
	return *mark->text ? mark->text : UNNAMED;
}

static uint32_t intern_message(struct profile *profile, const struct mark *mark)
{
	if (!(mark->record->roles & PROBE_HAS_MESSAGE) || !profile_keeps_spans(profile))
		return 0;
	return profile_intern_string(profile, mark->text + strlen(mark->text) + 1);
}

static bool find_labels(struct span_intake *intake, struct window *window, const struct mark *mark,
			uint32_t *labels)
{
	const struct probe_record *record = mark->record;
	uint64_t key = hash_pair(hash_pair(window->serial, record->process_key),
				 hash_bytes(record->thread, COMM_SIZE) + record->tid);
	struct thread_labels *known = &intake->labels[key % ARRAY_SIZE(intake->labels)];
	if (known->key != key) {
		known->key = process_is_labelled(mark->process) && mark->process->exe ? key : 0;
		known->wanted =
			processes_label(&intake->pipeline->processes, mark->process, record->thread,
					NULL, window->profile, window->serial, &known->id);
		if (known->wanted)
			known->id = window_label_thread(window, known->id, record->tid);
	}
	*labels = known->id;
	return known->wanted;
}

static void add_to_window(struct span_intake *intake, struct window *window, enum span_kind kind,
			  const struct mark *first, const struct mark *end)
{
	struct profile *profile = window->profile;
	const struct probe_record *record = first->record;
	if (!window_has_room(window)) {
		profile_count(profile, COUNTER_SPANS_DROPPED "profile_full", end ? 2 : 1);
		return;
	}
	struct profile_span span = {
		.start_ns =
			profile->start_ns + (int64_t)(record->header.time_ns - window->start_ns),
		.id = record->roles & PROBE_OF_SIGNPOST ? record->id : 0,
		.kind = kind,
	};
	if (!find_labels(intake, window, first, &span.labels))
		return;
	span.name = profile_intern_string(profile, name_of(intake, first));
	span.message = intern_message(profile, first);
	if (end) {
		if (end->record->header.time_ns > record->header.time_ns)
			span.duration_ns = end->record->header.time_ns - record->header.time_ns;
		span.end_message = intern_message(profile, end);
		span.end_tid = end->record->tid == record->tid ? 0 : end->record->tid;
	}
	profile_add_span(profile, &span);
}

/* A span belongs to the window in which it ends. `end` is NULL for all but a whole one. */
static void add_span(struct span_intake *intake, enum span_kind kind, const struct mark *first,
		     const struct mark *end)
{
	uint64_t time_ns = (end ? end : first)->record->header.time_ns;
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++) {
		const struct recording *recording = intake->pipeline->recordings[slot];
		if (recording && !recording->newest->sealed && time_ns >= recording->started_ns &&
		    time_ns < recording->newest->end_ns)
			add_to_window(intake, recording_window(recording, time_ns), kind, first,
				      end);
	}
}

void span_intake_count(struct span_intake *intake, const char *counter, uint64_t count)
{
	if (text_starts_with(counter, COUNTER_SPANS_DROPPED))
		intake->dropped += count;
	for (unsigned slot = 0; count && slot < RECORDING_SLOTS; slot++) {
		const struct recording *recording = intake->pipeline->recordings[slot];
		if (recording && !recording->newest->sealed)
			profile_count(recording_window(recording, 0)->profile, counter, count);
	}
}

static struct mark begin_of(const struct open_span *span)
{
	return (struct mark){ &span->begin, span->text, span->process };
}

static void forget(struct span_intake *intake, struct open_span *span)
{
	span->process->waiting_samples--;
	open_spans_remove(&intake->open, span);
}

static uint32_t losses_now(const struct span_intake *intake, const struct probe_record *record)
{
	const struct span_shared *shared = span_program_shared(intake->program);
	return SHARED_READ(shared->names[record->bucket % NAME_BUCKETS].losses) + shared->pauses;
}

/* Its end may have been lost, and then the program is not to blame. */
static void abandon(struct span_intake *intake, struct open_span *span)
{
	struct mark begin = begin_of(span);
	if (span->begin.losses == losses_now(intake, &span->begin))
		add_span(intake, SPAN_UNMATCHED_BEGIN, &begin, NULL);
	else
		span_intake_count(intake, COUNTER_SPANS_DROPPED "partner", 1);
	forget(intake, span);
}

static void begin_span(struct span_intake *intake, uint64_t key, const struct mark *mark,
		       size_t size)
{
	if (intake->open.count >= limits_of(intake)->open_spans) {
		abandon(intake, TAILQ_FIRST(&intake->open.by_age));
		intake->evicted++;
	}
	open_spans_add(&intake->open, key, mark->record, size)->process = mark->process;
	mark->process->waiting_samples++;
}

/* After a loss, a begin and an end that seem to match may be those of two spans. */
static void end_span(struct span_intake *intake, struct open_span *span, const struct mark *end)
{
	if (span) {
		struct mark begin = begin_of(span);
		if (span->begin.losses == end->record->losses)
			add_span(intake, SPAN_WHOLE, &begin, end);
		else
			span_intake_count(intake, COUNTER_SPANS_DROPPED "partner", 2);
		forget(intake, span);
	} else if (end->record->roles & PROBE_BORROWED) {
		return;
	} else if (end->record->losses) {
		span_intake_count(intake, COUNTER_SPANS_DROPPED "partner", 1);
	} else {
		add_span(intake, SPAN_UNMATCHED_END, end, NULL);
	}
}

static void take_signpost(struct span_intake *intake, const struct mark *mark, size_t size)
{
	const struct probe_record *record = mark->record;
	uint64_t key = hash_pair(hash_pair(record->program, record->id),
				 hash_bytes(mark->text, strlen(mark->text)));
	if (record->roles & PROBE_BEGIN)
		begin_span(intake, key, mark, size);
	else if (record->roles & PROBE_END)
		end_span(intake, open_spans_find(&intake->open, key, record->tid), mark);
	else
		add_span(intake, SPAN_EVENT, mark, NULL);
}

static void take_call(struct span_intake *intake, const struct mark *mark, size_t size)
{
	const struct probe_record *record = mark->record;
	uint64_t key = hash_pair(hash_pair(record->program, record->id), record->function);
	struct open_span *call = open_spans_find(&intake->open, key, record->tid);
	if ((record->roles & PROBE_ENTER) && !(call && call->looping)) {
		/* The last call in this frame left by an exception or a longjmp. */
		if (call)
			abandon(intake, call);
		begin_span(intake, key, mark, size);
		call = TAILQ_LAST(&intake->open.by_age, open_span_list);
	}
	if (call)
		call->looping = record->roles & PROBE_LOOP;
	if (record->roles & PROBE_RETURN)
		end_span(intake, call, mark);
}

static const char *unit_label(const char *key, void *context)
{
	return ((const struct process *)context)->unit;
}

static void take_process(struct span_intake *intake, const struct process_record *record,
			 size_t size)
{
	struct processes *processes = &intake->pipeline->processes;
	processes_announce(processes, record, size);
	struct process *process = keyed_find(&processes->table, record->process_key);
	process->has_spans =
		(pid_t)record->pid != getpid() && processes_admit(processes, process) &&
		(!intake->units || selection_matches(intake->units, unit_label, process));
	if (!process->has_spans)
		span_program_reject(intake->program, process->key);
}

static bool is_recorded(const struct pipeline *pipeline, uint64_t time_ns)
{
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot] &&
		    time_ns >= pipeline->recordings[slot]->started_ns &&
		    time_ns < pipeline->recordings[slot]->newest->end_ns)
			return true;
	return false;
}

static void take_record(const struct record_header *header, size_t size, void *context)
{
	struct span_intake *intake = context;
	if (header->time_ns > intake->drained_ns + DISORDER_NS)
		intake->drained_ns = header->time_ns - DISORDER_NS;
	if (header->type == RECORD_PROCESS) {
		take_process(intake, (const void *)header, size);
		return;
	}

	const struct probe_record *record = (const void *)header;
	struct mark mark = { record, (const char *)(record + 1),
			     keyed_find(&intake->pipeline->processes.table, record->process_key) };
	if (!mark.process || !mark.process->has_spans ||
	    !is_recorded(intake->pipeline, header->time_ns))
		return;
	intake->taken++;
	if (record->roles & PROBE_OF_SIGNPOST)
		take_signpost(intake, &mark, size);
	else
		take_call(intake, &mark, size);
}

void span_intake_drain(struct span_intake *intake)
{
	uint64_t now_ns = clock_monotonic_ns();
	if (!intake->program || span_program_drain(intake->program, RECORDS_IN_A_TURN))
		intake->drained_ns = now_ns;
	else
		sources_wake(&intake->pipeline->sources);
	if (!intake->program)
		return;

	const struct span_shared *shared = span_program_shared(intake->program);
	uint64_t shed = SHARED_READ(shared->shed), ring_full = SHARED_READ(shared->ring_full);
	span_intake_count(intake, COUNTER_SPANS_DROPPED "flood", shed - intake->shed);
	span_intake_count(intake, COUNTER_SPANS_DROPPED "ring_full", ring_full - intake->ring_full);
	intake->shed = shed;
	intake->ring_full = ring_full;
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *context)
{
	sources_wake(context);
	return 0;
}

int span_intake_start(struct span_intake *intake, struct error *error)
{
	if (intake->program)
		return 0;
	struct pipeline *pipeline = intake->pipeline;
	struct span_program_options options = { limits_of(intake)->rates,
						limits_of(intake)->ring_size, take_record, intake };
	/* For the tests of what happens when it overflows. */
	if (getenv("FLAMED_TEST_SMALL_MAPS"))
		options.ring_size = 128 << 10;
	int r = span_program_new(pipeline->sources.sampler, &options, &intake->program, error);
	if (r < 0)
		return r;
	r = sd_event_add_io(sd_event_source_get_event(pipeline->sources.work), &intake->ring_watch,
			    span_program_wake_fd(intake->program), EPOLLIN | EPOLLET, on_ring,
			    &pipeline->sources);
	if (r < 0)
		return error_set(error, r, "cannot watch the ring buffer: %s", strerror(-r));

	/* So that a report can tell which samples fell within a span. */
	pipeline->times_threads = !intake->units;
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot])
			pipeline->recordings[slot]->newest->times_threads = !intake->units;
	return 0;
}

void span_intake_sweep(struct span_intake *intake)
{
	uint32_t last_pid = 0;
	bool has_ended = false;
	for (struct open_span *next, *span = TAILQ_FIRST(&intake->open.by_age); span; span = next) {
		next = TAILQ_NEXT(span, by_age);
		if (span->begin.pid != last_pid)
			has_ended = kill((pid_t)span->begin.pid, 0) < 0 && errno == ESRCH;
		last_pid = span->begin.pid;
		/* Its end may still be in the ring when the process is first found gone. */
		if (has_ended && !span->orphaned_ns)
			span->orphaned_ns = clock_monotonic_ns();
		else if (has_ended && span->orphaned_ns < intake->drained_ns)
			abandon(intake, span);
	}
}

void span_intake_finish(struct span_intake *intake)
{
	while (!intake->units && intake->open.count)
		abandon(intake, TAILQ_FIRST(&intake->open.by_age));
}

void span_intake_init(struct span_intake *intake, struct pipeline *pipeline,
		      const struct span_functions *functions, const struct selection *units)
{
	*intake = (struct span_intake){ pipeline, functions, units };
	open_spans_init(&intake->open);
}

void span_intake_release(struct span_intake *intake)
{
	while (intake->open.count)
		forget(intake, TAILQ_FIRST(&intake->open.by_age));
	open_spans_release(&intake->open);
	sd_event_source_disable_unref(intake->ring_watch);
	span_program_free(intake->program);
}

void span_intake_report(const struct span_intake *intake, gauge_fn *gauge, void *context)
{
	gauge("spans.events", intake->taken, context);
	gauge("spans.dropped", intake->dropped, context);
	gauge("spans.open", intake->open.count, context);
	gauge("spans.open_cap", limits_of(intake)->open_spans, context);
	gauge("spans.open_evicted", intake->evicted, context);
}
