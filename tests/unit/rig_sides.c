/* Readings and spans by simple rules, so that a test can work out what they add up to. */
#include "history/side_detail.h"
#include "history_rig.h"

#define MIB (UINT64_C(1) << 20)

static struct profile_label label(struct profile *profile, const char *key, const char *stem,
				  uint64_t number)
{
	AUTO_FREE char *value = xasprintf("%s%llu", stem, (unsigned long long)number);
	return (struct profile_label){ profile_intern_string(profile, key),
				       profile_intern_string(profile, value) };
}

/* `tid` may be 0. */
static uint32_t process_labels(struct profile *profile, const char *comm, uint64_t pid,
			       uint32_t tid)
{
	struct profile_label labels[] = { label(profile, LABEL_PID, "", pid),
					  label(profile, LABEL_COMM, comm, pid % 2),
					  label(profile, LABEL_UNIT, "unit", pid % 2),
					  label(profile, LABEL_TID, "", tid) };
	return profile_intern_labels(profile, labels, ARRAY_SIZE(labels) - !tid);
}

static void add_process(struct profile *window, struct profile_reading reading, uint64_t cpu_ms,
			uint64_t mean_mib)
{
	reading.metric = profile_intern_string(window, METRIC_PROCESS_CPU);
	reading.value = cpu_ms * NS_PER_MS;
	vector_push(&window->readings, reading);
	reading.metric = profile_intern_string(window, METRIC_PROCESS_RSS);
	reading.value = mean_mib * MIB;
	reading.peak = reading.value + MIB;
	vector_push(&window->readings, reading);
}

/*
 * Process N, from 1, has pid N, takes 100 N ms of each slot, and holds 10 N and 30 N MiB by turns.
 * A command lives 5 ms, in 2 MiB, and takes 1 ms. CPU 0 is busy a quarter of the time, and CPU 1
 * half.
 */
static void add_readings(const struct rig *rig, struct profile *window)
{
	struct profile_reading whole = { window->start_ns, rig->slot_ns };
	for (uint64_t pid = 1; pid <= rig->processes; pid++) {
		whole.labels = process_labels(window, "app", pid, 0);
		add_process(window, whole, 100 * pid, pid * (rig->slots % 2 ? 30 : 10));
	}
	for (unsigned i = 0; i < rig->commands; i++) {
		uint64_t pid = 1000 + rig->slots * rig->commands + i;
		struct profile_reading brief = { window->start_ns + i * NS_PER_MS, 5 * NS_PER_MS,
						 .labels = process_labels(window, "cc", pid, 0) };
		add_process(window, brief, 1, 2);
	}
	whole.metric = profile_intern_string(window, METRIC_CPU_BUSY);
	for (unsigned cpu = 0; rig->processes && cpu < 2; cpu++) {
		struct profile_label number = label(window, LABEL_CPU, "", cpu);
		whole.labels = profile_intern_labels(window, &number, 1);
		whole.value = rig->slot_ns / 4 * (cpu + 1);
		vector_push(&window->readings, whole);
	}
}

/* Request N, from 0, takes N % 10 + 1 ms and N ns. An event comes first. */
static void add_spans(const struct rig *rig, struct profile *window)
{
	for (unsigned i = 0; rig->spans && i <= rig->spans; i++) {
		unsigned number = i - 1;
		struct profile_span span = {
			.start_ns = window->start_ns + i * NS_PER_MS,
			.duration_ns = i ? (number % 10 + 1) * NS_PER_MS + number : 0,
			.id = UINT64_MAX - i,
			.name = profile_intern_string(window, i ? "request" : "ready"),
			.message = profile_intern_string(window, i % 2 ? "GET /" : ""),
			.end_message = profile_intern_string(window, i % 3 ? "" : "200"),
			.labels = process_labels(window, "app", 1, 1 + i % 4),
			.end_tid = i % 5 ? 0 : 9,
			.kind = i ? SPAN_WHOLE : SPAN_EVENT,
		};
		profile_add_span(window, &span);
	}
	spans_tally_rest(window, SLOT_MAX_SPANS);
}

void rig_add_sides(const struct rig *rig, struct profile *window)
{
	add_readings(rig, window);
	add_spans(rig, window);
}
