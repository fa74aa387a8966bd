#include "pipeline/meter.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/timer.h"
#include "capture/cpu_times.h"
#include "capture/devices.h"

/* A series starts finer, so that a short command has a mean too. */
#define FIRST_STEP_NS (20 * NS_PER_MS)
#define FINE_FOR_NS NS_PER_SECOND
#define STEP_NS (100 * NS_PER_MS)
/* It grows coarser to cost at most this part of a CPU, and each time that it has this many more. */
#define STEP_PER_COST 200
#define READINGS_PER_DOUBLING 250000
#define MAX_DOUBLINGS 10

/* Describing each process costs about 20 µs, and a host may start thousands a second. */
#define BRIEF_CPU_NS (10 * NS_PER_MS)
#define MAX_WAITING_EXITS 1000
#define MAX_DRAINED_RECORDS 100000

struct meter {
	struct meter_options options;
	struct process_meter processes;
	struct cpu_times cpus;
	struct devices *devices;
	sd_event_source *timer;
	uint64_t missed_exits; /* how many of BPF's are counted */
};

static struct usage_state *usage_state(const struct meter *meter)
{
	return &sampler_shared(meter->options.sources->sampler)->usage;
}

/* Adds labels, given as keys and values up to a NULL, to a set. */
static uint32_t with_labels(struct profile *profile, uint32_t set, const char *const *texts)
{
	size_t count;
	const struct profile_label *known = profile_labels(profile, set, &count);
	VECTOR(struct profile_label) labels = {};
	for (size_t i = 0; i < count; i++)
		vector_push(&labels, known[i]);
	for (; *texts; texts += 2)
		vector_push(&labels, { profile_intern_string(profile, texts[0]),
				       profile_intern_string(profile, texts[1]) });
	set = profile_intern_labels(profile, labels.items, labels.count);
	free(labels.items);
	return set;
}

static uint32_t host_labels(const struct meter *meter)
{
	return with_labels(meter->processes.window->profile, 0,
			   (const char *[]){ LABEL_HOST, meter->options.processes->host, NULL });
}

struct cpu_look {
	struct meter *meter;
	uint64_t start_ns, end_ns;
};

static void add_cpu(unsigned cpu, uint64_t busy_ns, void *context)
{
	const struct cpu_look *look = context;
	struct window *window = look->meter->processes.window;
	if (!window)
		return;
	char number[12];
	snprintf(number, sizeof(number), "%u", cpu);
	uint32_t labels = with_labels(window->profile, host_labels(look->meter),
				      (const char *[]){ LABEL_CPU, number, NULL });
	window_add_reading(window, METRIC_CPU_BUSY, look->start_ns, look->end_ns,
			   (struct profile_reading){ .value = busy_ns, .labels = labels });
}

static void read_cpus(struct meter *meter, uint64_t now_ns)
{
	AUTO(buffer) stat = {};
	int r = buffer_read_file(&stat, AT_FDCWD, "/proc/stat", 16 << 20);
	if (r < 0)
		log_limited(LOG_LEVEL_WARNING, "the CPUs' utilisation is left out: /proc/stat: %s",
			    strerror(-r));
	cpu_times_advance(&meter->cpus, buffer_text(&stat), now_ns,
			  NS_PER_SECOND / sysconf(_SC_CLK_TCK), add_cpu,
			  &(struct cpu_look){ meter, meter->cpus.read_ns, now_ns });
}

static void add_device(const struct meter *meter, const struct device_reading *reading)
{
	struct window *window = meter->processes.window;
	uint32_t labels = host_labels(meter);
	if (reading->pid && !process_meter_find(&meter->processes, reading->pid, &labels))
		return;
	labels = with_labels(window->profile, labels,
			     (const char *[]){ LABEL_DEVICE, reading->device.id, LABEL_DEVICE_NAME,
					       reading->device.name, LABEL_ENGINE, reading->engine,
					       NULL });
	bool busy = reading->kind == DEVICE_BUSY;
	window_add_reading(window, busy ? METRIC_DEVICE_BUSY : METRIC_DEVICE_MEMORY,
			   reading->start_ns, reading->end_ns,
			   (struct profile_reading){ .value = reading->value,
						     .peak = busy ? 0 : reading->value,
						     .labels = labels });
}

static void read_devices(struct meter *meter, uint64_t step_ns, bool last)
{
	AUTO(device_readings) readings = {};
	AUTO(id_vector) pids = {};
	if (last)
		devices_stop(meter->devices);
	process_meter_list(&meter->processes, &pids);
	devices_exchange(meter->devices, &pids, step_ns, &readings);
	if (meter->processes.window)
		vector_for_each (reading, &readings)
			add_device(meter, reading);
}

static void count_unmetered(struct meter *meter)
{
	uint64_t missed = SHARED_READ(usage_state(meter)->missed_exits);
	uint64_t count = missed - TAKE_LEAVING(meter->missed_exits, missed) +
			 TAKE_LEAVING(meter->processes.unmetered, 0);
	if (meter->processes.window)
		profile_count(meter->processes.window->profile, COUNTER_UNMETERED, count);
}

static void drain(const struct meter *meter)
{
	sampler_drain(meter->options.sources->sampler, MAX_DRAINED_RECORDS);
	sources_wake(meter->options.sources);
}

static void read_processes(struct meter *meter, uint64_t now_ns, bool closing)
{
	int r = process_meter_read(&meter->processes, meter->options.census, now_ns, closing);
	if (r < 0)
		log_limited(LOG_LEVEL_WARNING, "cannot read the processes' CPU time and memory: %s",
			    strerror(-r));
	count_unmetered(meter);
}

static int on_timer(sd_event_source *source, uint64_t due_us, void *context)
{
	struct meter *meter = context;
	const struct window *window = meter->processes.window;
	drain(meter);
	uint64_t now_ns = clock_monotonic_ns();
	int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	read_processes(meter, now_ns, false);
	/* The file counts in steps of 10 ms. */
	if (now_ns - meter->cpus.read_ns >= STEP_NS)
		read_cpus(meter, now_ns);
	uint64_t affordable_ns =
		(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * STEP_PER_COST;

	size_t doublings = window->profile->readings.count / READINGS_PER_DOUBLING;
	uint64_t step_ns = STEP_NS << (doublings < MAX_DOUBLINGS ? doublings : MAX_DOUBLINGS);
	if (doublings)
		usage_state(meter)->brief_cpu_ns = BRIEF_CPU_NS * doublings;
	if (meter->devices)
		read_devices(meter, step_ns, false);
	if (now_ns - window->start_ns < FINE_FOR_NS) {
		step_ns = FIRST_STEP_NS;
		affordable_ns /= STEP_NS / FIRST_STEP_NS;
	}
	timer_rearm(meter->timer, step_ns > affordable_ns ? step_ns : affordable_ns);
	return 0;
}

struct meter *meter_new(const struct meter_options *options)
{
	struct meter *meter = NEW(struct meter);
	meter->options = *options;
	meter->processes.processes = options->processes;
	usage_state(meter)->brief_cpu_ns = options->series ? 0 : BRIEF_CPU_NS;
	if (options->series) {
		meter->devices = devices_start(in_host_pid_namespace());
		if (sd_event_add_time(options->loop, &meter->timer, CLOCK_MONOTONIC, UINT64_MAX,
				      1000, on_timer, meter) < 0)
			log_warning("cannot set a timer, so resources are read only at the end");
	}
	read_processes(meter, clock_monotonic_ns(), true);
	return meter;
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	sd_event_source_disable_unref(meter->timer);
	devices_free(meter->devices);
	process_meter_release(&meter->processes);
	cpu_times_release(&meter->cpus);
	free(meter);
}

void meter_move_to(struct meter *meter, struct window *next, bool with_processes)
{
	const struct window *ended = meter->processes.window;
	uint64_t now_ns = ended ? ended->end_ns : next->start_ns;
	read_cpus(meter, now_ns);
	if (with_processes || meter->processes.exits > MAX_WAITING_EXITS) {
		drain(meter);
		read_processes(meter, now_ns, true);
	}
	if (meter->devices)
		read_devices(meter, STEP_NS, !next);

	meter->processes.window = next;
	if (!next)
		meter->timer = sd_event_source_disable_unref(meter->timer);
	if (meter->timer)
		timer_rearm(meter->timer, FIRST_STEP_NS);
}

void meter_label(struct meter *meter, bool now)
{
	process_meter_label(&meter->processes, now);
}

void meter_take(struct meter *meter, const struct usage_record *usage)
{
	if (meter->processes.window)
		process_meter_take(&meter->processes, usage);
}

void meter_report(const struct meter *meter, gauge_fn *gauge, void *context)
{
	gauge("resources.processes", meter->processes.accounts.count, context);
	gauge("resources.processes_cap", PROCESS_METER_MAX, context);
	gauge("resources.missed_exits", meter->missed_exits, context);
}
