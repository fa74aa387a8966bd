#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "capture/followed.h"
#include "capture/kernel_check.h"
#include "pipeline/parts.h"

/* Each drain costs a wake-up, so at low rates they are rare. */
#define LOW_HZ 200
#define SLOW_DRAIN_NS NS_PER_SECOND
#define CALM_DRAIN_NS (5 * NS_PER_SECOND)
#define FAST_DRAIN_NS (100 * NS_PER_MS)
#define SLOW_MISS_WAKE_NS (250 * NS_PER_MS)
#define AGEING_NS (300 * NS_PER_SECOND)
#define SWEEP_NS (2 * NS_PER_SECOND)
/* Then the event loop gets a turn. */
#define RECORDS_IN_A_TURN 2048

struct sizes {
	size_t ring, backlog;
	uint64_t rule_rows;
};

static struct sizes choose_sizes(const struct pipeline_options *options)
{
	/* For the tests of what happens when they overflow. */
	if (getenv("FLAMED_TEST_SMALL_MAPS"))
		return (struct sizes){ 64 << 10, 1 << 20, UNWIND_BLOCK_SIZE };

	/* Room for the stack copies of a cold start, while the daemon waits for a CPU. */
	bool fast = options->usual_hz > LOW_HZ;
	size_t wanted = (size_t)sampler_cpu_count() * (fast ? 2 << 20 : 256 << 10);
	size_t ring = fast ? 8 << 20 : 2 << 20;
	size_t most = options->max_memory ? MIN(ring * 8, options->max_memory / 16) : ring * 8;
	while (ring > most)
		ring /= 2;
	while (ring < wanted && ring < most)
		ring *= 2;
	size_t backlog = fast ? 128 << 20 : 16 << 20;
	if (options->max_memory)
		backlog = MIN(backlog, options->max_memory / 16);
	return (struct sizes){ ring, backlog, RULE_CACHE_ROWS };
}

static void take_sample(struct pipeline *pipeline, struct raw_sample *raw)
{
	const struct sample_record *head = &raw->head;
	pipeline->bpf_ns += head->cost_ns;
	struct recording *recording = recording_find(pipeline, head->recording);
	struct process *process = processes_get(&pipeline->processes, head->process_key, head->pid,
						head->comm, head->header.time_ns);
	if (!recording || !processes_admit(&pipeline->processes, process)) {
		raw_sample_release(raw);
		return;
	}

	vector_for_each (mapping, &raw->mappings)
		pipeline->met_fleeting |= mapping->file_id == FILE_ID_ANONYMOUS;
	recording->sample_count += head->weight;
	files_see(&pipeline->files, raw, &process->identity);
	backlog_add(&pipeline->backlog, raw, process,
		    recording_window(recording, head->header.time_ns));
}

static void take_record(const struct record_header *record, size_t size, void *context)
{
	struct pipeline *pipeline = context;
	/* The ring is in order, but for the microseconds that a sample takes. */
	if (record->time_ns > pipeline->drained_ns + NS_PER_SECOND)
		pipeline->drained_ns = record->time_ns - NS_PER_SECOND;

	switch (record->type) {
	case RECORD_FILE:
		files_announce(&pipeline->files, (const void *)record, size);
		break;
	case RECORD_PROCESS:
		processes_announce(&pipeline->processes, (const void *)record, size);
		pipeline->met_fleeting = true;
		break;
	case RECORD_USAGE:
		for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
			if (pipeline->recordings[slot] && pipeline->recordings[slot]->meter)
				meter_take(pipeline->recordings[slot]->meter, (const void *)record);
		break;
	case RECORD_PYTHON_CODE:
		cpython_add_code(pipeline->sources.python, record, size);
		break;
	default:
		if (raw_sample_gather(&pipeline->gathering[record->cpu], record, size))
			take_sample(pipeline, &pipeline->gathering[record->cpu]);
	}
}

/* Without this, churn would fill each cache up to its cap with what has long gone. */
static void age_caches(struct pipeline *pipeline)
{
	/* A sample that still waits would have to ask again, perhaps about a file that has gone. */
	uint64_t patience_ns = pipeline_waiting_samples(pipeline) ? AGEING_NS / 5 : 0;
	if (pipeline->drained_ns < pipeline->aged_ns + AGEING_NS + patience_ns)
		return;
	pipeline->aged_ns = pipeline->drained_ns;
	sites_age(&pipeline->sites);
	cpython_age(pipeline->sources.python);
}

static void work(struct pipeline *pipeline)
{
	uint64_t now_ns = clock_monotonic_ns();
	if (sampler_drain(pipeline->sources.sampler, RECORDS_IN_A_TURN))
		pipeline->drained_ns = now_ns;
	else
		sources_wake(&pipeline->sources);
	recordings_count_losses(pipeline);
	probes_work(pipeline->probes);

	bool regular = TAKE_LEAVING(pipeline->names_due, false);
	bool ended = recordings_are_due(pipeline);
	backlog_advance(&pipeline->backlog,
			regular || (ended && !sites_await_answers(&pipeline->sites)));
	bool pressed = ended || backlog_is_filling(&pipeline->backlog);
	if (regular || pressed)
		sites_ask(&pipeline->sites, pressed || sites_are_filling(&pipeline->sites)
						    ? ASK_ALL
						    : pipeline->name_urgency);
	recordings_deliver(pipeline);
	age_caches(pipeline);
}

static void sweep(struct pipeline *pipeline)
{
	/* By the samples' clock: nothing is idle merely because we were stopped. */
	if (files_sweep(&pipeline->files, pipeline->drained_ns))
		sites_ask(&pipeline->sites, pipeline->name_urgency);
	probes_sweep(pipeline->probes);
	processes_sweep(&pipeline->processes, pipeline->drained_ns);
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot] && pipeline->recordings[slot]->events)
			events_refresh(pipeline->recordings[slot]->events);
}

static int on_timer(sd_event_source *source, uint64_t due_us, void *context)
{
	struct pipeline *pipeline = context;
	pipeline->regular_ns = clock_monotonic_ns();
	sites_trim(&pipeline->sites);
	pipeline->names_due = true;
	work(pipeline);
	if (pipeline->drained_ns - pipeline->swept_ns >= SWEEP_NS) {
		pipeline->swept_ns = pipeline->drained_ns;
		sweep(pipeline);
	}
	budget_review(pipeline);
	pipeline_set_timer(pipeline);
	return 0;
}

/* Being awake anyway, it may as well do the regular drain, and put off the timer. */
static int on_work(sd_event_source *source, void *context)
{
	struct pipeline *pipeline = context;
	if (clock_monotonic_ns() - pipeline->regular_ns > SLOW_DRAIN_NS)
		return on_timer(pipeline->timer, 0, pipeline);
	work(pipeline);
	return 0;
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *context)
{
	return on_work(source, context);
}

/* Whether, since this was last asked, nothing was seen that may soon be gone or get out of hand. */
static bool has_been_calm(struct pipeline *pipeline)
{
	return !TAKE_LEAVING(pipeline->met_fleeting, false) && !pipeline->probes &&
	       pipeline->regular_ns && !pipeline->governor.state.limited_by &&
	       !pipeline->backlog.unwinding.count;
}

void pipeline_set_timer(struct pipeline *pipeline)
{
	uint64_t wait_ns = has_been_calm(pipeline) ? CALM_DRAIN_NS : SLOW_DRAIN_NS;
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot] && pipeline->recordings[slot]->options.hz > LOW_HZ)
			wait_ns = FAST_DRAIN_NS;
	timer_rearm(pipeline->timer, wait_ns);
}

static int watch(struct pipeline *pipeline, sd_event *loop)
{
	int r = sd_event_add_defer(loop, &pipeline->sources.work, on_work, pipeline);
	if (r < 0)
		return r;
	/* By edge: the ring is seldom empty, and BPF decides when it is worth a wake-up. */
	r = sd_event_add_io(loop, &pipeline->ring_watch, sampler_wake_fd(pipeline->sources.sampler),
			    EPOLLIN | EPOLLET, on_ring, pipeline);
	if (r < 0)
		return r;
	return sd_event_add_time(loop, &pipeline->timer, CLOCK_MONOTONIC, 0, 10000, on_timer,
				 pipeline);
}

/* The pids that BPF is to follow: none unless every pid term is a plain number. */
static void list_pids(const struct selection *selection, struct id_vector *pids)
{
	vector_for_each (term, &selection->terms) {
		uint64_t pid;
		if (!text_equal(term->key, LABEL_PID))
			continue;
		if (parse_unsigned(term->pattern, 1, PID_LIMIT - 1, &pid, NULL) < 0) {
			pids->count = 0;
			return;
		}
		vector_push(pids, pid);
	}
}

/* Each recording takes two descriptors for each CPU. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int pipeline_new(sd_event *loop, const struct pipeline_options *options, struct pipeline **out,
		 struct error *error)
{
	AUTO_PTR(pipeline) pipeline = NEW(struct pipeline);
	struct sources *sources = &pipeline->sources;
	int r = cpus_choose(CPUS_DIRECTORY, options->cpus, &pipeline->cpus, error);
	if (r < 0 || (!options->allow_unsafe_kernel && (r = kernel_check_running(error)) < 0))
		return r;
	raise_descriptor_limit();

	AUTO(id_vector) pids = {};
	if (options->selection)
		list_pids(options->selection, &pids);
	struct sizes sizes = choose_sizes(options);
	struct sampler_options sampling = { options->event, sizes.ring, pids.count > 0, take_record,
					    pipeline };
	sampling.miss_wake_ns = options->usual_hz > LOW_HZ ? 0 : SLOW_MISS_WAKE_NS;
	r = sampler_new(&sampling, &sources->sampler, error);
	if (r < 0)
		return r;
	if (pids.count)
		follow_with_descendants(sampler_followed(sources->sampler), &pids);

	struct inspector_options inspecting = { options->source_lines, options->debug_dirs,
						.max_memory = options->max_memory };
	r = inspector_new(loop, &inspecting, &sources->inspector, error);
	if (r < 0)
		return r;
	sources->python =
		cpython_new(sampler_object(sources->sampler), options->interpreter_frames);

	/* Reading DWARF takes seconds, so even a new file's would disturb a short recording. */
	pipeline->name_urgency = options->source_lines ? ASK_IF_ABANDONED : ASK_IF_NEW;
	pipeline->max_memory = options->max_memory;
	pipeline->governor = governor_new();
	pipeline->aged_ns = clock_monotonic_ns();
	pipeline->gathering = xcalloc(sampler_cpu_count(), sizeof(*pipeline->gathering));
	files_init(&pipeline->files, sources, sizes.rule_rows);
	processes_init(&pipeline->processes, sources, options->selection, pids.count > 0);
	sites_init(&pipeline->sites, sources, &pipeline->files, options->max_memory);
	pipeline->backlog = (struct backlog){
		.files = &pipeline->files,
		.builder = { .sites = &pipeline->sites, .processes = &pipeline->processes },
		.max_bytes = sizes.backlog,
	};

	pipeline->metering = (struct meter_options){ sources, NULL, &pipeline->processes, loop,
						     options->resource_series };
	r = census_open(sources->sampler, &pipeline->metering.census);
	if (r < 0)
		return error_set(error, r, "cannot follow the exits of processes: %s",
				 strerror(-r));

	r = watch(pipeline, loop);
	if (r < 0)
		return error_set(error, r, "cannot watch the ring buffer: %s", strerror(-r));
	if (options->probes &&
	    (r = probes_new(pipeline, options->probes, &pipeline->probes, error)) < 0)
		return r;
	*out = TAKE(pipeline);
	return 0;
}

void pipeline_free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	sd_event_source_disable_unref(pipeline->timer);
	sd_event_source_disable_unref(pipeline->ring_watch);
	sd_event_source_disable_unref(pipeline->sources.work);
	if (pipeline->sources.inspector)
		inspector_free(pipeline->sources.inspector);
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		recording_free(pipeline->recordings[slot]);

	for (unsigned cpu = 0; pipeline->gathering && cpu < sampler_cpu_count(); cpu++)
		raw_sample_release(&pipeline->gathering[cpu]);
	free(pipeline->gathering);
	probes_free(pipeline->probes);
	backlog_release(&pipeline->backlog);
	sites_release(&pipeline->sites);
	processes_release(&pipeline->processes);
	files_release(&pipeline->files);
	if (pipeline->sources.python)
		cpython_free(pipeline->sources.python);
	census_free(pipeline->metering.census);
	sampler_free(pipeline->sources.sampler);
	free(pipeline);
}

size_t pipeline_waiting_samples(const struct pipeline *pipeline)
{
	return pipeline->backlog.unwinding.count + pipeline->backlog.naming.count;
}

void pipeline_hurry(struct pipeline *pipeline)
{
	pipeline->backlog.max_bytes = 0;
	sources_wake(&pipeline->sources);
}

void pipeline_report(const struct pipeline *pipeline, gauge_fn *gauge, void *context)
{
	gauge("memory.bpf_maps_bytes", sampler_map_bytes(pipeline->sources.sampler), context);
	gauge("cpu.bpf_ns", pipeline->bpf_ns, context);
	files_report(&pipeline->files, gauge, context);
	processes_report(&pipeline->processes, gauge, context);
	sites_report(&pipeline->sites, gauge, context);
	backlog_report(&pipeline->backlog, gauge, context);
	cpython_report(pipeline->sources.python, gauge, context);
	probes_report(pipeline->probes, gauge, context);
	inspector_report(pipeline->sources.inspector, gauge, context);
	for (unsigned slot = 0; slot < RECORDING_SLOTS; slot++)
		if (pipeline->recordings[slot] && pipeline->recordings[slot]->options.budgeted)
			meter_report(pipeline->recordings[slot]->meter, gauge, context);
}
