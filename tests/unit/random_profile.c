#include "random_profile.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "unit.h"

static uint32_t random_string(struct profile *profile, uint64_t *seed)
{
	static const char *const words[] = {
		"main",	 "a;b",	   "line\nbreak", "worker 12", "<&]]>",	   "\xff\xfe", "火🔥",
		" pad ", "# note", "f_[k]",	  "[u8; 4]",   "x.py",	   "7",	       "\"\\",
		"",	 "1 2",	   "f (g.py:3)",  "tab\t5",    "half 0.5",
	};
	return profile_intern_string(profile, words[random_below(seed, ARRAY_SIZE(words))]);
}

static uint32_t random_frame(struct profile *profile, uint64_t *seed)
{
	static const uint64_t addresses[] = { 0, 0x1a20, 0xffffffff81000000, UINT64_MAX };
	struct profile_function function = { .name = random_string(profile, seed) };
	function.file = random_string(profile, seed);
	function.start_line = random_below(seed, 3);
	function.kind = random_below(seed, FRAME_MARKER + 1);
	if (random_below(seed, 2)) {
		struct profile_binary binary = { .path = random_string(profile, seed) };
		binary.build_id = random_string(profile, seed);
		function.binary = profile_intern_binary(profile, &binary);
	}
	struct profile_frame frame = { .function = profile_intern_function(profile, &function) };
	frame.address = addresses[random_below(seed, ARRAY_SIZE(addresses))];
	frame.line = random_below(seed, 3);
	frame.inlined = random_below(seed, 2);
	return profile_intern_frame(profile, &frame);
}

static void add_random_row(struct profile *profile, uint64_t *seed)
{
	uint32_t frames[6];
	size_t depth = random_below(seed, ARRAY_SIZE(frames) + 1);
	for (size_t i = 0; i < depth; i++)
		frames[i] = random_below(seed, profile->frames.count);

	static const char *const keys[] = { LABEL_COMM, LABEL_THREAD, LABEL_UNIT };
	struct profile_label labels[ARRAY_SIZE(keys)];
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		labels[i].key = profile_intern_string(profile, keys[i]);
		labels[i].value = random_below(seed, 2) ? random_string(profile, seed) : 0;
	}
	struct profile_row row = {
		.time_ns = random_below(seed, 2) ? profile->start_ns + (int64_t)depth : 0,
		.stack = profile_intern_stack(profile, frames, depth),
		.labels = profile_intern_labels(profile, labels, ARRAY_SIZE(labels)),
	};
	int64_t samples = 1 + (int64_t)random_below(seed, 1000);
	profile_add(profile, &row, (int64_t[]){ samples, samples * (int64_t)profile->period_ns });
}

static void add_random_side_tables(struct profile *profile, uint64_t *seed)
{
	static const uint64_t numbers[] = { 0, 1, 1000, 1001, UINT32_MAX, UINT64_MAX };
	for (size_t i = random_below(seed, profile->rows.count + 1); i--;) {
		struct profile_span span = { .labels = profile->rows.items[i].labels };
		span.start_ns = profile->start_ns + (int64_t)random_below(seed, 100);
		span.kind = random_below(seed, SPAN_KIND_COUNT);
		span.duration_ns = span.kind == SPAN_WHOLE ? numbers[random_below(seed, 5)] : 0;
		span.id = numbers[random_below(seed, ARRAY_SIZE(numbers))];
		span.end_tid = numbers[random_below(seed, 5)];
		span.name = random_string(profile, seed);
		span.message = random_string(profile, seed);
		span.end_message = random_string(profile, seed);
		if (i % 3 == 0)
			profile_add_span(profile, &span);
		else if (i % 3 == 1)
			profile_tally_span(profile, &span);
		else
			vector_push(&profile->readings, { span.start_ns, span.duration_ns, span.id,
							  span.end_tid, span.name, span.labels });
	}
}

struct profile *random_profile(uint64_t *seed)
{
	struct profile *profile = profile_new_cpu(random_below(seed, 4) ? 10101010 : 1003009);
	profile->start_ns = INT64_C(1700000000000000000) + (int64_t)random_below(seed, 1000);
	profile->end_ns = profile->start_ns + 100 + (int64_t)random_below(seed, 1000);
	profile->covered_ns = 1 + random_below(seed, 100);
	profile_count(profile, COUNTER_LOST "ring_full", random_below(seed, 3));
	profile_count(profile, COUNTER_TRUNCATED "depth", random_below(seed, 3));

	for (size_t frames = 1 + random_below(seed, 10); frames; frames--)
		random_frame(profile, seed);
	for (size_t rows = random_below(seed, 30); rows; rows--)
		add_random_row(profile, seed);
	if (!random_below(seed, 4))
		profile_set_decimals(profile, VALUE_SAMPLES, 1 + random_below(seed, 3));
	add_random_side_tables(profile, seed);
	return profile;
}

DEFINE_VECTOR(lines, char *);

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Empties `lines`. */
static void add_sorted(struct buffer *text, struct lines *lines, char separator)
{
	if (lines->count)
		qsort(lines->items, lines->count, sizeof(*lines->items), compare_lines);
	vector_for_each (line, lines) {
		buffer_printf(text, "%s%c", *line, separator);
		free(*line);
	}
	lines_release(lines);
}

static void describe_frame(const struct profile *profile, uint32_t id, struct buffer *text)
{
	const struct profile_frame *frame = &profile->frames.items[id];
	const struct profile_function *function = &profile->functions.items[frame->function];
	const struct profile_binary *binary = &profile->binaries.items[function->binary];
	buffer_printf(text, "{%s|%s|%u|%u|%s|%s|%" PRIx64 "|%u|%d}",
		      profile_string(profile, function->name),
		      profile_string(profile, function->file), function->start_line, function->kind,
		      profile_string(profile, binary->path),
		      profile_string(profile, binary->build_id), frame->address, frame->line,
		      frame->inlined);
}

/* Starts a line. */
static struct buffer describe_labels(const struct profile *profile, uint32_t set)
{
	struct buffer text = {};
	struct lines pairs = {};
	size_t count;
	const struct profile_label *labels = profile_labels(profile, set, &count);
	for (size_t i = 0; i < count; i++)
		vector_push(&pairs, xasprintf("%s=%s", profile_string(profile, labels[i].key),
					      profile_string(profile, labels[i].value)));
	add_sorted(&text, &pairs, ',');
	return text;
}

static char *describe_entry(const struct profile *profile, const char *table, uint32_t name,
			    uint32_t labels, const uint64_t numbers[5], uint32_t message,
			    uint32_t end_message)
{
	struct buffer text = describe_labels(profile, labels);
	buffer_printf(&text, "%s %s|%s|%s", table, profile_string(profile, name),
		      profile_string(profile, message), profile_string(profile, end_message));
	for (size_t i = 0; i < 5; i++)
		buffer_printf(&text, " %" PRIu64, numbers[i]);
	return buffer_text(&text);
}

static void describe_side_tables(const struct profile *profile, struct lines *lines)
{
	static const char *const tallies[] = { "whole", "events", "begins", "ends" };
	vector_for_each (span, &profile->spans.list) {
		uint64_t numbers[] = { span->start_ns, span->duration_ns, span->id, span->end_tid,
				       span->kind };
		vector_push(lines, describe_entry(profile, "span", span->name, span->labels,
						  numbers, span->message, span->end_message));
	}
	vector_for_each (tally, &profile->spans.tallies) {
		uint64_t numbers[] = { tally->start_ns, tally->end_ns, tally->count,
				       tally->total_ns, tally->max_ns };
		vector_push(lines, describe_entry(profile, tallies[tally->kind], tally->name,
						  tally->labels, numbers, 0, 0));
	}
	vector_for_each (reading, &profile->readings) {
		uint64_t numbers[5] = { reading->start_ns, reading->duration_ns, reading->value,
					reading->peak };
		vector_push(lines, describe_entry(profile, "reading", reading->metric,
						  reading->labels, numbers, 0, 0));
	}
}

static char *describe_row(const struct profile *profile, size_t index)
{
	const struct profile_row *row = &profile->rows.items[index];
	struct buffer text = describe_labels(profile, row->labels);
	size_t count;
	const uint32_t *frames = profile_stack(profile, row->stack, &count);
	for (size_t i = 0; i < count; i++)
		describe_frame(profile, frames[i], &text);
	buffer_printf(&text, " at %" PRId64, row->time_ns);
	for (size_t i = 0; i < profile->value_types.count; i++)
		buffer_printf(&text, " %" PRId64, profile_values(profile, index)[i]);
	return buffer_text(&text);
}

char *describe_profile(const struct profile *profile)
{
	struct buffer text = {};
	buffer_printf(&text, "%" PRId64 "..%" PRId64 " %" PRIu64 " every %" PRIu64 " shows %u\n",
		      profile->start_ns, profile->end_ns, profile->covered_ns, profile->period_ns,
		      profile->shown_value);
	vector_for_each (type, &profile->value_types)
		buffer_printf(&text, "%s %s %u\n", profile_string(profile, type->name),
			      profile_string(profile, type->unit), type->decimals);

	struct lines lines = {};
	vector_for_each (counter, &profile->counters)
		vector_push(&lines, xasprintf("%s %" PRIu64, profile_string(profile, counter->name),
					      counter->count));
	for (size_t row = 0; row < profile->rows.count; row++)
		vector_push(&lines, describe_row(profile, row));
	describe_side_tables(profile, &lines);
	add_sorted(&text, &lines, '\n');
	return buffer_text(&text);
}
