#include "capture/events.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/clock.h"

struct cpu_event {
	struct bpf_link *link;
	uint64_t opened_ns;
};

struct events {
	struct sampler *sampler;
	struct cpus wanted;
	uint32_t recording, openings;
	uint64_t period_ns;
	unsigned open_count;
	struct cpu_event cpus[];
};

static int open_event(struct events *events, unsigned cpu)
{
	/* BPF sees every page fault, and picks the ones to sample. */
	bool faults = sampler_event(events->sampler) == EVENT_PAGE_FAULTS;
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = faults ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = faults ? 1 : events->period_ns,
		.disabled = true,
	};
	AUTO_FD fd =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;

	uint64_t cookie = (uint64_t)++events->openings << 32 | events->recording;
	struct bpf_link *link = sampler_attach(events->sampler, fd, cookie);
	if (!link)
		return -errno;
	TAKE_FD(fd);
	events->cpus[cpu] = (struct cpu_event){ link, clock_monotonic_ns() };
	events->open_count++;
	return 0;
}

static void close_event(struct events *events, unsigned cpu)
{
	if (events->cpus[cpu].link) {
		bpf_link__destroy(TAKE(events->cpus[cpu].link));
		events->open_count--;
	}
}

static int explain_failure(int r, unsigned cpu, struct error *error)
{
	if (r != -EACCES && r != -EPERM)
		return error_set(error, r, "cannot sample CPU %u: %s", cpu, strerror(-r));
	AUTO(buffer) level = {};
	buffer_read_file(&level, AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", 64);
	return error_set(
		error, -EPERM,
		"cannot sample CPU %u: permission denied (kernel.perf_event_paranoid is %ld).\n"
		"Run as root, or see `flamed doctor`.",
		cpu, strtol(buffer_text(&level), NULL, 10));
}

static int open_missing(struct events *events, struct error *error)
{
	struct cpus online;
	cpus_read(CPUS_DIRECTORY, "online", &online);
	for (unsigned cpu = 0; cpu < sampler_cpu_count(); cpu++) {
		if (events->cpus[cpu].link || !cpus_has(&events->wanted, cpu) ||
		    !cpus_has(&online, cpu))
			continue;
		int r = open_event(events, cpu);
		if (r < 0 && r != -ENODEV)
			return explain_failure(r, cpu, error);
	}
	return 0;
}

int events_open(struct sampler *sampler, const struct cpus *cpus, uint32_t recording,
		uint64_t period_ns, struct events **out, struct error *error)
{
	AUTO_PTR(events)
	events = xcalloc(1, sizeof(*events) + sampler_cpu_count() * sizeof(*events->cpus));
	events->sampler = sampler;
	events->wanted = *cpus;
	events->recording = recording;
	events->period_ns = period_ns;
	sampler_shared(sampler)->fault_period_ns = period_ns;

	int r = open_missing(events, error);
	if (r < 0)
		return r;
	if (!events->open_count)
		return error_set(error, -ENODEV, "none of the CPUs to sample is online");
	*out = TAKE(events);
	return 0;
}

void events_free(struct events *events)
{
	for (unsigned cpu = 0; events && cpu < sampler_cpu_count(); cpu++)
		close_event(events, cpu);
	free(events);
}

static void close_dead(struct events *events)
{
	/* An event dies without a word when its CPU goes offline, and stays dead when it returns.
	 */
	int64_t silent_since =
		(int64_t)clock_monotonic_ns() - NS_PER_SECOND - 2 * (int64_t)events->period_ns;
	AUTO_FREE struct tick *ticks = xcalloc(sampler_cpu_count(), sizeof(*ticks));
	if (sampler_last_ticks(events->sampler, events->recording, ticks) < 0)
		return;
	for (unsigned cpu = 0; cpu < sampler_cpu_count(); cpu++)
		if ((int64_t)ticks[cpu].due_ns < silent_since &&
		    (int64_t)events->cpus[cpu].opened_ns < silent_since)
			close_event(events, cpu);
}

void events_refresh(struct events *events)
{
	if (sampler_event(events->sampler) != EVENT_PAGE_FAULTS)
		close_dead(events);
	struct error error;
	if (open_missing(events, &error) < 0)
		log_limited(LOG_LEVEL_WARNING, "%s", error.text);
}

unsigned events_count(const struct events *events)
{
	return events->open_count;
}
