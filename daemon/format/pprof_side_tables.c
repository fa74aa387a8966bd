#include "format/pprof_side_tables.h"

#include <errno.h>
#include <inttypes.h>

#include "base/id_map.h"
#include "format/limits.h"
#include "format/pprof_fields.h"

struct table_writer {
	const struct profile *profile;
	pprof_string_number *string_number;
	void *context;
	struct buffer *extension;

	struct id_vector set_numbers; /* by label set, plus one */
	uint32_t set_count;
	uint64_t start_ns; /* of the table's last entry */
	struct buffer entry, label;
};

static void table_writer_release(struct table_writer *writer)
{
	id_vector_release(&writer->set_numbers);
	buffer_release(&writer->entry);
	buffer_release(&writer->label);
}

static void add_string(struct table_writer *writer, struct buffer *message, unsigned field,
		       uint32_t string)
{
	protobuf_add_integer(message, field, writer->string_number(string, writer->context));
}

/* Writes the set on its first use. */
static uint32_t label_set_number(struct table_writer *writer, uint32_t set)
{
	uint32_t *known = id_map_slot(&writer->set_numbers, set);
	if (*known)
		return *known - 1;
	size_t count;
	const struct profile_label *labels = profile_labels(writer->profile, set, &count);
	for (size_t i = 0; i < count; i++) {
		add_string(writer, &writer->label, TAG_KEY, labels[i].key);
		add_string(writer, &writer->label, TAG_TEXT, labels[i].value);
		protobuf_move(&writer->entry, LABEL_SET_LABEL, &writer->label);
	}
	protobuf_move(writer->extension, EXTENSION_LABEL_SET, &writer->entry);
	*known = ++writer->set_count;
	return *known - 1;
}

static void begin_entry(struct table_writer *writer, uint32_t name, uint32_t labels,
			int64_t start_ns, uint64_t duration_ns)
{
	uint32_t set = label_set_number(writer, labels);
	add_string(writer, &writer->entry, ENTRY_NAME, name);
	protobuf_add_integer(&writer->entry, ENTRY_LABELS, set);
	protobuf_add_integer(&writer->entry, ENTRY_START,
			     zigzag_encode(start_ns - writer->start_ns));
	protobuf_add_integer(&writer->entry, ENTRY_DURATION, duration_ns);
	writer->start_ns = start_ns;
}

static void write_span(struct table_writer *writer, const struct profile_span *span)
{
	struct buffer *entry = &writer->entry;
	begin_entry(writer, span->name, span->labels, span->start_ns, span->duration_ns);
	protobuf_add_integer(entry, SPAN_FIELD_KIND, span->kind);
	protobuf_add_integer(entry, SPAN_FIELD_ID, span->id);
	add_string(writer, entry, SPAN_FIELD_MESSAGE, span->message);
	add_string(writer, entry, SPAN_FIELD_END_MESSAGE, span->end_message);
	protobuf_add_integer(entry, SPAN_FIELD_END_TID, span->end_tid);
	protobuf_move(writer->extension, EXTENSION_SPAN, entry);
}

static void write_tally(struct table_writer *writer, const struct span_tally *tally)
{
	struct buffer *entry = &writer->entry;
	begin_entry(writer, tally->name, tally->labels, tally->start_ns,
		    (uint64_t)tally->end_ns - tally->start_ns);
	protobuf_add_integer(entry, SPAN_TALLY_KIND, tally->kind);
	protobuf_add_integer(entry, SPAN_TALLY_COUNT, tally->count);
	protobuf_add_integer(entry, SPAN_TALLY_TOTAL, tally->total_ns);
	protobuf_add_integer(entry, SPAN_TALLY_MAX, tally->max_ns);
	protobuf_move(writer->extension, EXTENSION_SPAN_TALLY, entry);
}

static void write_reading(struct table_writer *writer, const struct profile_reading *reading)
{
	begin_entry(writer, reading->metric, reading->labels, reading->start_ns,
		    reading->duration_ns);
	protobuf_add_integer(&writer->entry, READING_VALUE, reading->value);
	protobuf_add_integer(&writer->entry, READING_PEAK, reading->peak);
	protobuf_move(writer->extension, EXTENSION_READING, &writer->entry);
}

void pprof_add_side_tables(const struct profile *profile, pprof_string_number *string_number,
			   void *context, struct buffer *extension)
{
	AUTO(table_writer) writer = { profile, string_number, context, extension };
	vector_for_each (span, &profile->spans.list)
		write_span(&writer, span);
	writer.start_ns = 0;
	vector_for_each (tally, &profile->spans.tallies)
		write_tally(&writer, tally);
	writer.start_ns = 0;
	vector_for_each (reading, &profile->readings)
		write_reading(&writer, reading);
}

static int read_label_set(struct pprof_reader *reader, struct cursor message)
{
	reader->labels.count = 0;
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		int r = field.number == LABEL_SET_LABEL ? pprof_read_label(reader, field.bytes) : 0;
		if (r < 0)
			return r;
	}
	if (message.failed)
		return pprof_damaged(reader, "a label set is malformed");
	vector_push(
		&reader->label_sets,
		profile_intern_labels(reader->profile, reader->labels.items, reader->labels.count));
	return 0;
}

struct entry {
	uint64_t fields[ENTRY_FIELD_COUNT];
	uint32_t name, labels;
	int64_t start_ns;
	uint64_t duration_ns;
};

static int read_entry(struct pprof_reader *reader, struct cursor message, struct entry *entry)
{
	const uint64_t *fields = entry->fields;
	if (!protobuf_scalars(message, entry->fields, ARRAY_SIZE(entry->fields)))
		return pprof_damaged(reader, "a span or a reading is malformed");
	if (fields[ENTRY_LABELS] >= reader->label_sets.count)
		return pprof_damaged(reader, "a label set is missing");
	reader->entry_start_ns += zigzag_decode(fields[ENTRY_START]);
	entry->labels = reader->label_sets.items[fields[ENTRY_LABELS]];
	entry->start_ns = (int64_t)reader->entry_start_ns;
	entry->duration_ns = fields[ENTRY_DURATION];
	/* So that every view may add and subtract times. */
	if (entry->start_ns < 0 || entry->duration_ns > (uint64_t)(INT64_MAX - entry->start_ns))
		return pprof_damaged(reader, "a span or a reading has an impossible time");
	if (profile_memory(reader->profile) > LIMIT_PROFILE_BYTES)
		return error_set(reader->error, -EFBIG,
				 "its spans and readings take more than the limit of %" PRIu64
				 " MiB",
				 LIMIT_PROFILE_BYTES / MIB);
	return pprof_string(reader, fields[ENTRY_NAME], &entry->name);
}

static int read_span(struct pprof_reader *reader, struct cursor message)
{
	struct entry entry = {};
	int r = read_entry(reader, message, &entry);
	if (r < 0 || entry.fields[SPAN_FIELD_KIND] >= SPAN_KIND_COUNT)
		return r;
	struct profile_span span = {
		.start_ns = entry.start_ns,
		.duration_ns = entry.duration_ns,
		.id = entry.fields[SPAN_FIELD_ID],
		.name = entry.name,
		.labels = entry.labels,
		.end_tid = entry.fields[SPAN_FIELD_END_TID],
		.kind = entry.fields[SPAN_FIELD_KIND],
	};
	if (pprof_string(reader, entry.fields[SPAN_FIELD_MESSAGE], &span.message) < 0 ||
	    pprof_string(reader, entry.fields[SPAN_FIELD_END_MESSAGE], &span.end_message) < 0)
		return -EBADMSG;
	profile_add_span(reader->profile, &span);
	return 0;
}

static int read_tally(struct pprof_reader *reader, struct cursor message)
{
	struct entry entry = {};
	int r = read_entry(reader, message, &entry);
	if (r < 0 || entry.fields[SPAN_TALLY_KIND] >= SPAN_KIND_COUNT)
		return r;
	struct span_tally tally = {
		.start_ns = entry.start_ns,
		.end_ns = time_after(entry.start_ns, entry.duration_ns),
		.count = entry.fields[SPAN_TALLY_COUNT],
		.total_ns = entry.fields[SPAN_TALLY_TOTAL],
		.max_ns = entry.fields[SPAN_TALLY_MAX],
		.name = entry.name,
		.labels = entry.labels,
		.kind = entry.fields[SPAN_TALLY_KIND],
	};
	if (!tally.count)
		return pprof_damaged(reader, "a tally of spans is empty");
	profile_add_tally(reader->profile, &tally);
	return 0;
}

static int read_reading(struct pprof_reader *reader, struct cursor message)
{
	struct entry entry = {};
	int r = read_entry(reader, message, &entry);
	if (r < 0)
		return r;
	struct profile_reading reading = {
		.start_ns = entry.start_ns,
		.duration_ns = entry.duration_ns,
		.value = entry.fields[READING_VALUE],
		.peak = entry.fields[READING_PEAK],
		.metric = entry.name,
		.labels = entry.labels,
	};
	vector_push(&reader->profile->readings, reading);
	return 0;
}

static int read_table(struct pprof_reader *reader, struct cursor extension, unsigned number,
		      pprof_visitor *visit)
{
	reader->entry_start_ns = 0;
	int r = 0;
	for (struct protobuf_field field; r == 0 && protobuf_next(&extension, &field);)
		r = field.number == number ? visit(reader, field.bytes) : 0;
	return r;
}

static int read_tables(struct pprof_reader *reader, struct cursor extension)
{
	int r = read_table(reader, extension, EXTENSION_LABEL_SET, read_label_set);
	r = r ?: read_table(reader, extension, EXTENSION_SPAN, read_span);
	r = r ?: read_table(reader, extension, EXTENSION_SPAN_TALLY, read_tally);
	return r ?: read_table(reader, extension, EXTENSION_READING, read_reading);
}

int pprof_read_side_tables(struct pprof_reader *reader)
{
	return pprof_visit(reader, PPROF_EXTENSION, read_tables);
}
