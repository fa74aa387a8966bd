#include "service/status.h"

#include "base/clock.h"
#include "base/text.h"
#include "service/own_cost.h"

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

static uint64_t get_count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static void set_real(json_t *object, const char *key, double value)
{
	json_object_set_new(object, key, json_real(value));
}

static void set_seconds(json_t *object, const char *key, uint64_t ns)
{
	set_count(object, key, (ns + NS_PER_SECOND / 2) / NS_PER_SECOND);
}

static void set_problem(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, text && *text ? json_text(text) : json_null());
}

static json_t *add_object(json_t *parent, const char *key)
{
	json_t *object = json_object();
	json_object_set_new(parent, key, object);
	return object;
}

static void add_counters(json_t *object, const struct profile *counters, const char *prefix)
{
	vector_for_each (counter, &counters->counters) {
		const char *name = profile_string(counters, counter->name);
		if (counter->count && text_starts_with(name, prefix))
			set_count(object, name + strlen(prefix), counter->count);
	}
}

static void describe_samples(json_t *samples, const struct slicer_totals *totals, uint64_t dropped)
{
	const struct profile *counters = totals->counters;
	set_count(samples, "total", totals->samples);
	set_count(samples, "lost", profile_counted(counters, COUNTER_LOST) + dropped);
	set_count(samples, "truncated", profile_counted(counters, COUNTER_TRUNCATED));
	set_count(samples, "skipped", profile_counted(counters, COUNTER_SKIPPED));
	set_count(samples, "estimated", profile_counted(counters, COUNTER_ESTIMATED));
	set_count(samples, "finished_in_kernel",
		  profile_counted(counters, COUNTER_FINISHED_IN_KERNEL));
	set_real(samples, "per_second", totals->recent_samples_per_second);

	json_t *causes = add_object(samples, "lost_by_cause");
	add_counters(causes, counters, COUNTER_LOST);
	if (dropped)
		set_count(causes, "disk_backlog", dropped);
	add_counters(add_object(samples, "truncated_by_reason"), counters, COUNTER_TRUNCATED);
	add_counters(add_object(samples, "truncated_by_binary"), counters, COUNTER_TRUNCATED_IN);
}

static void describe_cost(json_t *object, const json_t *gauges, uint64_t uptime_ns,
			  uint64_t profiled_ns)
{
	struct own_cost cost = own_cost_measure();
	uint64_t bpf_ns = get_count(gauges, "cpu.bpf_ns");
	double all_ns = (double)(cost.cpu_ns + bpf_ns);
	set_real(object, "cpu_seconds", all_ns / NS_PER_SECOND);
	set_real(object, "bpf_seconds", (double)bpf_ns / NS_PER_SECOND);
	set_real(object, "cpu_percent", 100 * all_ns / (double)uptime_ns);
	set_real(object, "profiled_cpu_seconds", (double)profiled_ns / NS_PER_SECOND);
	set_count(object, "resident_bytes", cost.private_bytes + cost.shared_bytes);
	set_count(object, "bpf_maps_bytes", get_count(gauges, "memory.bpf_maps_bytes"));
	set_count(object, "processes", cost.processes);
}

static void describe_budget(json_t *object, const struct daemon *daemon)
{
	struct budget_state state = pipeline_budget_state(slicer_engine(daemon->slicer)->pipeline);
	set_real(object, "max_cpu_percent",
		 100 * settings_budget(daemon->settings).rates[RESOURCE_CPU]);
	set_count(object, "max_memory_bytes", daemon->settings->limits.max_memory);
	set_real(object, "stack_share", state.stack_share);
	set_real(object, "frequency",
		 (double)daemon->settings->hz / tick_stride(state.stack_share));
	set_problem(object, "limited_by", state.limited_by);
	set_real(object, "limited_seconds", state.limited_seconds);
	json_object_set_new(object, "exceeded", json_boolean(state.exceeded));
}

static void describe_history(json_t *object, const struct keeper_state *state,
			     const struct history_limits *limits)
{
	const struct history_summary *stored = &state->stored;
	struct time_range span = state->unsaved_span;
	if (stored->end_ns)
		time_range_widen(&span, stored->start_ns, stored->end_ns);

	json_object_set_new(object, "directory", json_text(state->path));
	set_count(object, "start_ns", span.since_ns);
	set_count(object, "end_ns", span.until_ns);
	set_seconds(object, "covered_seconds", stored->covered_ns + state->unsaved_ns);
	set_seconds(object, "unsaved_seconds", state->unsaved_ns);
	set_seconds(object, "thinned_seconds", stored->thinned_ns);
	set_seconds(object, "reach_seconds", stored->reach_ns);
	set_seconds(object, "full_detail_reach_seconds", stored->full_detail_reach_ns);
	set_seconds(object, "max_age_seconds", limits->max_age_ns);
	set_count(object, "last_saved_slot", stored->last_slot);
	set_count(object, "bytes", stored->bytes);
	set_count(object, "export_bytes", stored->export_bytes);
	set_count(object, "allowed_bytes", stored->allowed_bytes);
	set_count(object, "max_bytes", limits->max_bytes);
	set_count(object, "files", stored->files);
	set_count(object, "unreadable_files", stored->unreadable_files);
	json_object_set_new(object, "disk_is_low", json_boolean(stored->disk_is_low));
	set_problem(object, "problem", state->problem);
}

static void describe_clients(json_t *object, const struct server *server)
{
	struct server_counts counts = server_counts(server);
	json_object_set_new(object, "socket", json_text(server_path(server)));
	set_count(object, "connected", counts.connected);
	set_count(object, "requests", counts.requests);
	set_count(object, "denied", counts.denied);
	set_count(object, "malformed", counts.malformed);
	set_count(object, "dropped", counts.dropped);
}

static void add_gauge(const char *name, uint64_t value, void *object)
{
	set_count(object, name, value);
}

json_t *status_describe(const struct daemon *daemon)
{
	const struct settings *settings = daemon->settings;
	struct slicer_totals totals = slicer_totals(daemon->slicer);
	struct keeper_state state = keeper_state(daemon->keeper);
	uint64_t uptime_ns = clock_monotonic_ns() - daemon->started_ns;
	json_t *gauges = json_object();
	pipeline_report(slicer_engine(daemon->slicer)->pipeline, add_gauge, gauges);

	json_t *status = reply_new();
	json_object_set_new(status, "release", json_string(FLAMED_VERSION));
	set_count(status, "pid", getpid());
	set_seconds(status, "uptime_seconds", uptime_ns);
	set_count(status, "frequency", settings->hz);
	set_real(status, "interval_seconds", (double)settings->interval_ns / NS_PER_SECOND);
	set_count(status, "reloads", daemon->reloads);
	set_problem(status, "reload_problem", daemon->reload_failure.text);
	describe_samples(add_object(status, "samples"), &totals, state.dropped_samples);
	describe_cost(add_object(status, "cost"), gauges, uptime_ns, totals.cpu_ns);
	describe_budget(add_object(status, "budget"), daemon);
	describe_history(add_object(status, "history"), &state, &settings->limits);
	describe_clients(add_object(status, "clients"), daemon->server);
	json_object_set_new(status, "pipeline", gauges);
	return status;
}
