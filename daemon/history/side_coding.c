#include "history/side_coding.h"

#include "base/clock.h"
#include "base/text.h"
#include "history/table_coding.h"

enum { HAS_TIMES = 1, HAS_PEAK = 2, READING_FLAGS = 4 };

static uint64_t unit_of(const char *metric)
{
	return text_ends_with(metric, "_ns")	  ? NS_PER_US
	       : text_ends_with(metric, "_bytes") ? 1024
						  : 1;
}

static uint64_t in_units(uint64_t value, uint64_t unit)
{
	return value / unit + (value % unit * 2 >= unit);
}

#define ORDER_BY(member)                                                                           \
	if (left->member != right->member)                                                         \
	return left->member < right->member ? -1 : 1

static int compare_readings(const void *a, const void *b)
{
	const struct profile_reading *left = a, *right = b;
	ORDER_BY(metric);
	ORDER_BY(labels);
	ORDER_BY(start_ns);
	return 0;
}

/* Most have the times of the one before: the whole slot. */
static void encode_metric(const struct profile_reading *readings, size_t count, uint64_t unit,
			  int64_t slot_start_ns, struct buffer *bytes)
{
	uint64_t start_us = 0, duration_us = 0;
	uint32_t labels = 0;
	buffer_add_varint(bytes, readings->metric);
	buffer_add_varint(bytes, count);
	for (const struct profile_reading *each = readings; each < readings + count; each++) {
		uint64_t own_start_us =
			(int64_t)((uint64_t)each->start_ns - slot_start_ns) / NS_PER_US;
		uint64_t own_duration_us = in_units(each->duration_ns, NS_PER_US) ?: 1;
		uint64_t value = in_units(each->value, unit), peak = in_units(each->peak, unit);
		unsigned flags =
			(own_start_us != start_us || own_duration_us != duration_us ? HAS_TIMES
										    : 0) |
			(peak > value ? HAS_PEAK : 0);
		buffer_add_varint(bytes, (uint64_t)(each->labels - labels) * READING_FLAGS + flags);
		labels = each->labels;
		if (flags & HAS_TIMES) {
			buffer_add_varint(bytes, zigzag(start_us = own_start_us));
			buffer_add_varint(bytes, duration_us = own_duration_us);
		}
		buffer_add_varint(bytes, value);
		if (flags & HAS_PEAK)
			buffer_add_varint(bytes, peak - value);
	}
}

static void encode_readings(struct storer *storer, int64_t slot_start_ns, struct buffer *bytes)
{
	size_t count = storer->profile->readings.count;
	AUTO_FREE struct profile_reading *sorted = xcalloc(count, sizeof(*sorted));
	for (size_t i = 0; i < count; i++) {
		sorted[i] = storer->profile->readings.items[i];
		sorted[i].metric = store_string(storer, sorted[i].metric);
		sorted[i].labels = store_labels(storer, sorted[i].labels);
	}
	qsort(sorted, count, sizeof(*sorted), compare_readings);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end].metric == sorted[first].metric)
			end++;
		if (sorted[first].metric)
			encode_metric(sorted + first, end - first,
				      unit_of(tables_string(storer->tables, sorted[first].metric)),
				      slot_start_ns, bytes);
	}
	buffer_add_varint(bytes, 0);
}

static void encode_spans(struct storer *storer, int64_t slot_start_ns, struct buffer *bytes)
{
	struct profile_span previous = { .start_ns = slot_start_ns };
	buffer_add_varint(bytes, storer->profile->spans.list.count);
	vector_for_each (span, &storer->profile->spans.list) {
		buffer_add_varint(bytes, span->kind);
		buffer_add_varint(bytes, store_string(storer, span->name));
		buffer_add_varint(bytes, store_labels(storer, span->labels));
		buffer_add_varint(bytes, store_string(storer, span->message));
		buffer_add_varint(bytes, store_string(storer, span->end_message));
		buffer_add_varint(bytes, span->end_tid);
		buffer_add_varint(bytes, zigzag(span->id - previous.id));
		buffer_add_varint(bytes, zigzag((uint64_t)span->start_ns - previous.start_ns));
		buffer_add_varint(bytes, span->duration_ns);
		previous = *span;
	}
}

static int compare_groups(const struct span_tally *left, const struct span_tally *right)
{
	ORDER_BY(name);
	ORDER_BY(labels);
	ORDER_BY(kind);
	return 0;
}

static int compare_tallies(const void *a, const void *b)
{
	const struct span_tally *left = a, *right = b;
	return compare_groups(left, right)
		       ?: (left->max_ns > right->max_ns) - (left->max_ns < right->max_ns);
}

static void encode_group(const struct span_tally *tallies, size_t count, int64_t slot_start_ns,
			 struct buffer *bytes)
{
	int64_t start_ns = INT64_MAX, end_ns = INT64_MIN;
	for (size_t i = 0; i < count; i++) {
		start_ns = tallies[i].start_ns < start_ns ? tallies[i].start_ns : start_ns;
		end_ns = tallies[i].end_ns > end_ns ? tallies[i].end_ns : end_ns;
	}
	buffer_add_varint(bytes, count);
	buffer_add_varint(bytes, tallies->kind);
	buffer_add_varint(bytes, tallies->name);
	buffer_add_varint(bytes, tallies->labels);
	buffer_add_varint(bytes, zigzag((uint64_t)start_ns - slot_start_ns));
	buffer_add_varint(bytes, (uint64_t)end_ns - start_ns);
	for (size_t i = 0; i < count; i++) {
		buffer_add_varint(bytes, tallies[i].count);
		buffer_add_varint(bytes, tallies[i].max_ns - (i ? tallies[i - 1].max_ns : 0));
		buffer_add_varint(bytes,
				  tallies[i].count * tallies[i].max_ns - tallies[i].total_ns);
	}
}

static void encode_tallies(struct storer *storer, int64_t slot_start_ns, struct buffer *bytes)
{
	size_t count = storer->profile->spans.tallies.count;
	AUTO_FREE struct span_tally *sorted = xcalloc(count, sizeof(*sorted));
	for (size_t i = 0; i < count; i++) {
		sorted[i] = storer->profile->spans.tallies.items[i];
		sorted[i].name = store_string(storer, sorted[i].name);
		sorted[i].labels = store_labels(storer, sorted[i].labels);
	}
	qsort(sorted, count, sizeof(*sorted), compare_tallies);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_groups(&sorted[end], &sorted[first]) == 0)
			end++;
		encode_group(sorted + first, end - first, slot_start_ns, bytes);
	}
	buffer_add_varint(bytes, 0);
}

void sides_encode(struct storer *storer, int64_t slot_start_ns, struct buffer *bytes)
{
	const struct profile *profile = storer->profile;
	if (!profile->readings.count && !profile->spans.list.count && !profile->spans.tallies.count)
		return;
	encode_readings(storer, slot_start_ns, bytes);
	encode_spans(storer, slot_start_ns, bytes);
	encode_tallies(storer, slot_start_ns, bytes);
}

struct decoder {
	struct cursor bytes;
	uint64_t slot_start_ns;
	struct loader *loader;
};

/* Gives the id in the profile, if there is one. */
static uint32_t resolve(struct decoder *decoder, enum table table, uint64_t id)
{
	struct loader *loader = decoder->loader;
	if (id >= tables_count(loader->tables, table))
		cursor_fail(&decoder->bytes);
	if (decoder->bytes.failed || !loader->profile)
		return 0;
	return table == TABLE_STRINGS ? load_string(loader, id) : load_labels(loader, id);
}

static uint32_t decode_id(struct decoder *decoder, enum table table)
{
	return resolve(decoder, table, cursor_varint(&decoder->bytes));
}

static bool is_kept(const struct decoder *decoder)
{
	return decoder->loader->profile && !decoder->bytes.failed;
}

static void decode_metric(struct decoder *decoder, uint64_t metric)
{
	struct cursor *bytes = &decoder->bytes;
	struct profile_reading reading = { .start_ns = (int64_t)decoder->slot_start_ns,
					   .metric = resolve(decoder, TABLE_STRINGS, metric) };
	if (bytes->failed)
		return;
	const char *name = tables_string(decoder->loader->tables, metric);
	uint64_t unit = unit_of(name), labels = 0;
	bool is_level = !text_ends_with(name, "_ns");
	for (size_t left = decode_count(bytes); left; left--) {
		uint64_t token = cursor_varint(bytes);
		reading.labels = resolve(decoder, TABLE_LABELS, labels += token / READING_FLAGS);
		if (token & HAS_TIMES) {
			reading.start_ns = (int64_t)(decoder->slot_start_ns +
						     unzigzag(cursor_varint(bytes)) * NS_PER_US);
			reading.duration_ns = cursor_varint(bytes) * NS_PER_US;
		}
		reading.value = cursor_varint(bytes) * unit;
		uint64_t above = token & HAS_PEAK ? cursor_varint(bytes) * unit : 0;
		reading.peak = is_level ? reading.value + above : 0;
		if (is_kept(decoder))
			vector_push(&decoder->loader->profile->readings, reading);
	}
}

static void decode_spans(struct decoder *decoder)
{
	struct cursor *bytes = &decoder->bytes;
	struct profile_span span = { .start_ns = (int64_t)decoder->slot_start_ns };
	for (size_t left = decode_count(bytes); left; left--) {
		uint64_t kind = cursor_varint(bytes);
		span.kind = kind;
		span.name = decode_id(decoder, TABLE_STRINGS);
		span.labels = decode_id(decoder, TABLE_LABELS);
		span.message = decode_id(decoder, TABLE_STRINGS);
		span.end_message = decode_id(decoder, TABLE_STRINGS);
		span.end_tid = cursor_varint(bytes);
		span.id += unzigzag(cursor_varint(bytes));
		span.start_ns = (int64_t)(span.start_ns + unzigzag(cursor_varint(bytes)));
		span.duration_ns = cursor_varint(bytes);
		if (kind >= SPAN_KIND_COUNT)
			cursor_fail(bytes);
		if (is_kept(decoder))
			profile_add_span(decoder->loader->profile, &span);
	}
}

static void decode_group(struct decoder *decoder, size_t count)
{
	struct cursor *bytes = &decoder->bytes;
	uint64_t kind = cursor_varint(bytes);
	struct span_tally tally = { .kind = kind };
	tally.name = decode_id(decoder, TABLE_STRINGS);
	tally.labels = decode_id(decoder, TABLE_LABELS);
	tally.start_ns = (int64_t)(decoder->slot_start_ns + unzigzag(cursor_varint(bytes)));
	tally.end_ns = time_after(tally.start_ns, cursor_varint(bytes));
	for (; count; count--) {
		tally.count = cursor_varint(bytes);
		tally.max_ns += cursor_varint(bytes);
		tally.total_ns = tally.count * tally.max_ns - cursor_varint(bytes);
		if (kind >= SPAN_KIND_COUNT || !tally.count)
			cursor_fail(bytes);
		if (is_kept(decoder))
			profile_add_tally(decoder->loader->profile, &tally);
	}
}

static void decode_readings(struct decoder *decoder)
{
	for (uint64_t metric; (metric = cursor_varint(&decoder->bytes));)
		decode_metric(decoder, metric);
}

void sides_decode_readings(struct cursor bytes, int64_t slot_start_ns, struct loader *loader)
{
	decode_readings(&(struct decoder){ bytes, slot_start_ns, loader });
}

bool sides_decode(struct cursor bytes, int64_t slot_start_ns, struct loader *loader)
{
	if (!bytes.left)
		return true;
	struct decoder decoder = { bytes, slot_start_ns, loader };
	decode_readings(&decoder);
	decode_spans(&decoder);
	for (size_t count; (count = decode_count(&decoder.bytes));)
		decode_group(&decoder, count);
	return !decoder.bytes.failed && !decoder.bytes.left;
}
