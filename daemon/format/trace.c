#include "format/trace.h"

#include <inttypes.h>

#include "base/atomic_file.h"
#include "base/pair_map.h"
#include "base/units.h"
#include "format/json_string.h"
#include "profile/span_tree.h"

/* The pids of each host get a range of their own. No process has the last one of a range. */
#define PID_RANGE (UINT32_C(1) << 23)
#define MACHINE_PID (PID_RANGE - 1)

struct track {
	uint32_t pid, tid; /* 0 until the label set is first used */
};

struct tracer {
	const struct profile *profile;
	FILE *out;
	int64_t origin_ns;
	bool any_event;
	struct track *tracks; /* by label set */
	struct pool hosts;
};

static void tracer_release(struct tracer *tracer)
{
	free(tracer->tracks);
	pool_release(&tracer->hosts);
}

/* Leaves the event open. */
static void begin_event(struct tracer *tracer, char phase, const char *name, struct track track)
{
	fprintf(tracer->out,
		"%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"name\":", tracer->any_event ? "," : "",
		phase, track.pid, track.tid);
	write_json_string(name, tracer->out);
	tracer->any_event = true;
}

static void put_microseconds(struct tracer *tracer, const char *key, uint64_t ns)
{
	fprintf(tracer->out, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned)(ns % 1000));
}

static void put_time(struct tracer *tracer, int64_t time_ns)
{
	put_microseconds(tracer, "ts", time_ns - tracer->origin_ns);
}

static void name_track(struct tracer *tracer, const char *what, struct track track,
		       const char *name)
{
	if (!*name)
		return;
	begin_event(tracer, 'M', what, track);
	fputs(",\"args\":{\"name\":", tracer->out);
	write_json_string(name, tracer->out);
	fputs("}}", tracer->out);
}

static uint32_t number_label(const struct profile *profile, uint32_t labels, const char *key)
{
	uint64_t number = 0;
	parse_unsigned(profile_label(profile, labels, key), 1, MACHINE_PID - 1, &number, NULL);
	return number;
}

static struct track track_of(struct tracer *tracer, uint32_t labels)
{
	const struct profile *profile = tracer->profile;
	struct track *track = &tracer->tracks[labels];
	if (track->pid)
		return *track;
	const char *host = profile_label(profile, labels, LABEL_HOST);
	uint32_t base = pool_intern(&tracer->hosts, host, strlen(host)) * PID_RANGE;
	uint32_t pid = number_label(profile, labels, LABEL_PID);
	uint32_t tid = number_label(profile, labels, LABEL_TID);
	*track = (struct track){ base + (pid ?: MACHINE_PID), base + (tid ?: pid ?: MACHINE_PID) };

	name_track(tracer, "process_name", *track,
		   pid	   ? profile_label(profile, labels, LABEL_COMM)
		   : *host ? host
			   : "machine");
	if (tid)
		name_track(tracer, "thread_name", *track,
			   profile_label(profile, labels, LABEL_THREAD));
	return *track;
}

static void put_text_argument(struct tracer *tracer, const char *key, uint32_t string)
{
	if (!string)
		return;
	fprintf(tracer->out, ",\"%s\":", key);
	write_json_string(profile_string(tracer->profile, string), tracer->out);
}

/* The id is text, since readers of JSON keep only 53 bits of a number. */
static void end_with_arguments(struct tracer *tracer, const struct profile_span *span)
{
	fprintf(tracer->out, ",\"args\":{\"id\":\"%" PRIu64 "\"", span->id);
	put_text_argument(tracer, "message", span->message);
	put_text_argument(tracer, "end_message", span->end_message);
	if (span->end_tid)
		fprintf(tracer->out, ",\"end_tid\":%u", span->end_tid);
	fputs("}}", tracer->out);
}

static void write_moment(struct tracer *tracer, const struct profile_span *span)
{
	static const char *const suffixes[SPAN_KIND_COUNT] = {
		[SPAN_EVENT] = "",
		[SPAN_UNMATCHED_BEGIN] = " (never ended)",
		[SPAN_UNMATCHED_END] = " (never begun)",
	};
	AUTO_FREE char *name = xasprintf("%s%s", profile_string(tracer->profile, span->name),
					 suffixes[span->kind]);
	begin_event(tracer, 'i', name, track_of(tracer, span->labels));
	put_time(tracer, span->start_ns);
	fputs(",\"cat\":\"event\",\"s\":\"t\"", tracer->out);
	end_with_arguments(tracer, span);
}

static void write_on_thread(struct tracer *tracer, const struct profile_span *span)
{
	begin_event(tracer, 'X', profile_string(tracer->profile, span->name),
		    track_of(tracer, span->labels));
	put_time(tracer, span->start_ns);
	put_microseconds(tracer, "dur", span->duration_ns);
	fputs(",\"cat\":\"span\"", tracer->out);
	end_with_arguments(tracer, span);
}

static void write_on_process(struct tracer *tracer, const struct profile_span *span, uint32_t id)
{
	for (const char *phase = "be"; *phase; phase++) {
		begin_event(tracer, *phase, profile_string(tracer->profile, span->name),
			    track_of(tracer, span->labels));
		put_time(tracer, *phase == 'b' ? span->start_ns : span_end(span));
		fprintf(tracer->out, ",\"cat\":\"span\",\"id2\":{\"local\":\"0x%x\"}", id + 1);
		if (*phase == 'b')
			end_with_arguments(tracer, span);
		else
			putc('}', tracer->out);
	}
}

/* Readers drop a slice that overlaps another on its thread without nesting in it. */
static void write_spans(struct tracer *tracer)
{
	AUTO(span_tree) tree = span_tree_of(tracer->profile);
	/* Stacks of the open slices. Links are spans plus one. */
	AUTO(pair_map) tops = {};
	AUTO_FREE uint32_t *below = xcalloc(tree.order.count, sizeof(*below));
	vector_for_each (id, &tree.order) {
		const struct profile_span *span = span_at(&tree, *id);
		if (span->kind != SPAN_WHOLE) {
			write_moment(tracer, span);
			continue;
		}
		uint32_t *top = pair_map_slot(&tops, span_owner(&tree, *id).thread, 0);
		while (*top && span_end(span_at(&tree, *top - 1)) <= span->start_ns)
			*top = below[*top - 1];
		if (tree.links[*id].detached ||
		    (*top && span_end(span_at(&tree, *top - 1)) < span_end(span))) {
			write_on_process(tracer, span, *id);
			continue;
		}
		below[*id] = *top;
		*top = *id + 1;
		write_on_thread(tracer, span);
	}
}

/* "RSS", "CPU 3", "0000:01:00.0 gfx busy". Readers add the name of the value. */
static void name_counter(const struct profile *profile, const struct profile_reading *reading,
			 struct buffer *name)
{
	static const char *const titles[][2] = {
		{ METRIC_PROCESS_CPU, "CPU" },	    { METRIC_PROCESS_RSS, "RSS" },
		{ METRIC_CPU_BUSY, "CPU" },	    { METRIC_DEVICE_BUSY, "busy" },
		{ METRIC_DEVICE_MEMORY, "memory" },
	};
	const char *title = profile_string(profile, reading->metric);
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		if (text_equal(title, titles[i][0]))
			title = titles[i][1];

	bool has_pid = *profile_label(profile, reading->labels, LABEL_PID);
	const char *words[] = {
		has_pid ? "" : profile_label(profile, reading->labels, LABEL_COMM),
		profile_label(profile, reading->labels, LABEL_DEVICE),
		profile_label(profile, reading->labels, LABEL_ENGINE),
		title,
		profile_label(profile, reading->labels, LABEL_CPU),
	};
	name->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (*words[i])
			buffer_printf(name, "%s%s", name->count ? " " : "", words[i]);
}

static void write_counter(struct tracer *tracer, const struct profile_reading *reading,
			  const char *name, bool is_end)
{
	const char *metric = profile_string(tracer->profile, reading->metric);
	uint64_t value = is_end ? 0 : reading->value;
	begin_event(tracer, 'C', name, track_of(tracer, reading->labels));
	put_time(tracer, time_after(reading->start_ns, is_end ? reading->duration_ns : 0));
	if (text_ends_with(metric, "_ns"))
		fprintf(tracer->out, ",\"args\":{\"%%\":%.2f}}",
			100 * (double)value / (double)(reading->duration_ns ?: 1));
	else
		fprintf(tracer->out, ",\"args\":{\"%s\":%" PRIu64 "}}",
			text_ends_with(metric, "_bytes") ? "bytes" : "value", value);
}

/* A counter keeps its value until the next, so it falls to zero where its readings stop. */
static void write_readings(struct tracer *tracer)
{
	const struct profile *profile = tracer->profile;
	AUTO(buffer) name = {};
	AUTO(pool) names = {};
	AUTO(pair_map) starts = {};
	for (int ends = 0; ends <= 1; ends++) {
		vector_for_each (reading, &profile->readings) {
			name_counter(profile, reading, &name);
			uint64_t counter = (uint64_t)track_of(tracer, reading->labels).pid << 32 |
					   pool_intern(&names, buffer_text(&name), name.count);
			uint32_t *begins = pair_map_slot(
				&starts, counter,
				time_after(reading->start_ns, ends ? reading->duration_ns : 0));
			if (!ends || !*begins)
				write_counter(tracer, reading, name.items, ends);
			*begins = true;
		}
	}
}

static int64_t find_origin(const struct profile *profile)
{
	int64_t origin_ns = profile->start_ns > 0 ? profile->start_ns : INT64_MAX;
	vector_for_each (span, &profile->spans.list)
		origin_ns = span->start_ns < origin_ns ? span->start_ns : origin_ns;
	vector_for_each (reading, &profile->readings)
		origin_ns = reading->start_ns < origin_ns ? reading->start_ns : origin_ns;
	return origin_ns < INT64_MAX ? origin_ns : 0;
}

int trace_write(const struct profile *profile, FILE *out)
{
	AUTO(tracer) tracer = { profile, out, find_origin(profile) };
	tracer.tracks = xcalloc(profile_label_set_count(profile), sizeof(*tracer.tracks));
	fputs("{\"traceEvents\":[", out);
	write_readings(&tracer);
	write_spans(&tracer);
	fprintf(out,
		"],\n\"displayTimeUnit\":\"ns\",\"otherData\":{\"version\":\"flamed " FLAMED_VERSION
		"\",\"start_unix_ns\":\"%" PRId64 "\"}}\n",
		tracer.origin_ns);
	return stream_flush(out);
}
