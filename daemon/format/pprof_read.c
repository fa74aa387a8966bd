/* A file's fields come in any order, so each table gets a pass of its own. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "format/gzip.h"
#include "format/limits.h"
#include "format/pprof.h"
#include "format/pprof_fields.h"
#include "format/pprof_side_tables.h"

static int read_counter(struct pprof_reader *reader, struct cursor message)
{
	uint64_t fields[TALLY_FIELD_COUNT];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a counter is malformed");
	uint32_t name;
	int r = pprof_string(reader, fields[TALLY_NAME], &name);
	if (r == 0)
		profile_count(reader->profile, profile_string(reader->profile, name),
			      fields[TALLY_COUNT]);
	return r;
}

static struct u64_vector *extension_list(struct pprof_reader *reader, uint64_t number)
{
	switch (number) {
	case EXTENSION_DECIMALS:
		return &reader->decimals;
	case EXTENSION_FUNCTION_KINDS:
		return &reader->function_kinds;
	case EXTENSION_INLINED_LOCATIONS:
		return &reader->inlined_locations;
	case EXTENSION_SAMPLE_TIMES:
		return &reader->sample_times;
	default:
		return NULL;
	}
}

static int read_extension(struct pprof_reader *reader, struct cursor message)
{
	uint64_t fields[EXTENSION_COUNTER];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "flamed's extension is malformed");
	if (fields[EXTENSION_VERSION] > EXTENSION_CURRENT_VERSION)
		return error_set(reader->error, -ENOTSUP,
				 "a later flamed wrote it (format %" PRIu64
				 ", and this one reads %d): upgrade flamed",
				 fields[EXTENSION_VERSION], EXTENSION_CURRENT_VERSION);
	reader->has_extension = true;
	reader->profile->covered_ns = fields[EXTENSION_COVERED_NS];
	reader->profile->shown_value = fields[EXTENSION_SHOWN_VALUE];

	int r = 0;
	for (struct protobuf_field field; r == 0 && protobuf_next(&message, &field);) {
		struct u64_vector *list = extension_list(reader, field.number);
		if (field.number == EXTENSION_COUNTER)
			r = read_counter(reader, field.bytes);
		else if (list && !protobuf_integers(&field, list))
			r = pprof_damaged(reader, "flamed's extension is malformed");
	}
	return r;
}

static int parse_value_type(struct pprof_reader *reader, struct cursor message,
			    struct profile_value_type *type)
{
	uint64_t fields[TYPE_FIELD_COUNT];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a sample type is malformed");
	int r = pprof_string(reader, fields[TYPE_NAME], &type->name);
	return r < 0 ? r : pprof_string(reader, fields[TYPE_UNIT], &type->unit);
}

static int read_sample_type(struct pprof_reader *reader, struct cursor message)
{
	struct profile *profile = reader->profile;
	size_t place = profile->value_types.count;
	if (place == LIMIT_VALUE_TYPES)
		return error_set(reader->error, -E2BIG,
				 "it has more than the limit of %d sample types",
				 LIMIT_VALUE_TYPES);
	struct profile_value_type type = {};
	int r = parse_value_type(reader, message, &type);
	if (r < 0)
		return r;

	if (place < reader->decimals.count && reader->decimals.items[place]) {
		const char *unit = profile_string(profile, type.unit);
		const char *divisor = strrchr(unit, '/');
		if (!divisor || reader->decimals.items[place] > PROFILE_MAX_DECIMALS)
			return pprof_damaged(reader, "a sample type has the wrong decimals");
		type.decimals = reader->decimals.items[place];
		type.unit = profile_intern_bytes(profile, unit, divisor - unit);
	}
	vector_push(&profile->value_types, type);
	return 0;
}

/* A heap profile's period is in bytes. */
static int read_period_type(struct pprof_reader *reader, struct cursor message)
{
	struct profile_value_type type;
	int r = parse_value_type(reader, message, &type);
	if (r == 0 && !text_equal(profile_string(reader->profile, type.unit), "nanoseconds"))
		reader->profile->period_ns = 0;
	return r;
}

/* pprof shows the default sample type or else the last. We count a CPU profile in samples. */
static unsigned choose_shown_value(const struct profile *profile, uint32_t default_name)
{
	int shown = (int)profile->value_types.count - 1;
	for (size_t i = 0; default_name && i < profile->value_types.count; i++)
		if (profile->value_types.items[i].name == default_name)
			shown = (int)i;
	int samples = profile_find_value_type(profile, "samples", "count");
	if (samples >= 0 && shown == profile_find_value_type(profile, "cpu", "nanoseconds"))
		return samples;
	return shown;
}

static int read_header(struct pprof_reader *reader, const uint64_t *fields)
{
	struct profile *profile = reader->profile;
	int r = pprof_visit(reader, PPROF_SAMPLE_TYPE, read_sample_type);
	if (r < 0)
		return r;
	if (!profile->value_types.count)
		return pprof_damaged(reader, "it has no sample types");

	profile->start_ns = (int64_t)fields[PPROF_TIME_NS];
	profile->end_ns = (int64_t)(fields[PPROF_TIME_NS] + fields[PPROF_DURATION_NS]);
	profile->period_ns = fields[PPROF_PERIOD];
	if (!reader->has_extension) {
		uint32_t default_name;
		r = pprof_string(reader, fields[PPROF_DEFAULT_SAMPLE_TYPE], &default_name);
		if (r < 0)
			return r;
		profile->shown_value = choose_shown_value(profile, default_name);
		profile->covered_ns =
			fields[PPROF_DURATION_NS] <= INT64_MAX ? fields[PPROF_DURATION_NS] : 0;
		if (profile->start_ns <= 0 || profile->end_ns < profile->start_ns)
			profile->start_ns = profile->end_ns = 0;
	}
	if (profile->shown_value >= profile->value_types.count)
		return pprof_damaged(reader, "its default sample type is missing");
	return pprof_visit(reader, PPROF_PERIOD_TYPE, read_period_type);
}

int pprof_read_label(struct pprof_reader *reader, struct cursor message)
{
	uint64_t fields[TAG_FIELD_COUNT];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a label is malformed");
	struct profile_label label;
	if (pprof_string(reader, fields[TAG_KEY], &label.key) < 0 ||
	    pprof_string(reader, fields[TAG_TEXT], &label.value) < 0)
		return -EBADMSG;
	if (fields[TAG_NUMBER] && !label.value) {
		char number[sizeof("-9223372036854775808")];
		snprintf(number, sizeof(number), "%" PRId64, (int64_t)fields[TAG_NUMBER]);
		label.value = profile_intern_string(reader->profile, number);
	}
	vector_push(&reader->labels, label);
	return 0;
}

static int refuse_depth(struct pprof_reader *reader)
{
	return error_set(reader->error, -E2BIG, "a stack is deeper than the limit of %d frames",
			 LIMIT_STACK_DEPTH);
}

static int build_stack(struct pprof_reader *reader)
{
	reader->stack.count = 0;
	for (size_t i = reader->locations.count; i--;) {
		const uint32_t *frames;
		size_t count;
		int r = pprof_location(reader, reader->locations.items[i], &frames, &count);
		if (r < 0)
			return r;
		if (reader->stack.count + count > LIMIT_STACK_DEPTH)
			return refuse_depth(reader);
		while (count)
			vector_push(&reader->stack, frames[--count]);
	}
	/* One byte can stand for a location of many frames, so a small file can be vast. */
	reader->frames_seen += reader->stack.count;
	if (reader->frames_seen > LIMIT_PROFILE_BYTES / sizeof(uint32_t))
		return error_set(reader->error, -EFBIG,
				 "its stacks take more than the limit of %" PRIu64 " MiB",
				 LIMIT_PROFILE_BYTES / MIB);
	return 0;
}

static int read_sample_field(struct pprof_reader *reader, const struct protobuf_field *field)
{
	const size_t longest_varint = 10;
	if (field->number == SAMPLE_LABEL)
		return pprof_read_label(reader, field->bytes);
	if (field->number != SAMPLE_LOCATIONS && field->number != SAMPLE_VALUES)
		return 0;
	struct u64_vector *list =
		field->number == SAMPLE_VALUES ? &reader->values : &reader->locations;
	if (list->count + field->bytes.left / longest_varint > LIMIT_STACK_DEPTH)
		return refuse_depth(reader);
	return protobuf_integers(field, list) ? 0 : pprof_damaged(reader, "a sample is malformed");
}

static int read_sample(struct pprof_reader *reader, struct cursor message)
{
	struct profile *profile = reader->profile;
	reader->locations.count = reader->values.count = reader->labels.count = 0;
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		int r = read_sample_field(reader, &field);
		if (r < 0)
			return r;
	}
	if (message.failed || reader->values.count != profile->value_types.count)
		return pprof_damaged(reader, "a sample is malformed");
	int r = build_stack(reader);
	if (r < 0)
		return r;

	if (reader->sample_count < reader->sample_times.count)
		reader->time_ns += zigzag_decode(reader->sample_times.items[reader->sample_count]);
	reader->sample_count++;
	struct profile_row row = {
		.time_ns = (int64_t)reader->time_ns,
		.stack = profile_intern_stack(profile, reader->stack.items, reader->stack.count),
		.labels =
			profile_intern_labels(profile, reader->labels.items, reader->labels.count),
	};
	profile_add(profile, &row, (const int64_t *)reader->values.items);
	return 0;
}

static int read_profile(struct pprof_reader *reader)
{
	uint64_t fields[PPROF_FIELD_COUNT];
	if (!protobuf_scalars(reader->file, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a field is incomplete");
	int r = pprof_read_strings(reader);
	if (r == 0)
		r = pprof_visit(reader, PPROF_EXTENSION, read_extension);
	if (r == 0)
		r = read_header(reader, fields);
	if (r == 0)
		r = pprof_read_tables(reader);
	if (r == 0)
		r = pprof_read_side_tables(reader);
	return r < 0 ? r : pprof_visit(reader, PPROF_SAMPLE, read_sample);
}

int pprof_read_source(struct source *source, struct profile **out, struct error *error)
{
	int r = source_fill(source, LIMIT_PPROF_BYTES + 1, error);
	if (r < 0)
		return r;
	if (source->left > LIMIT_PPROF_BYTES)
		return error_set(error, -EFBIG,
				 "it holds more than the limit of %" PRIu64 " MiB of pprof data",
				 LIMIT_PPROF_BYTES / MIB);

	AUTO(pprof_reader) reader = {};
	reader.profile = profile_new();
	reader.file = cursor_over(source->next, source->left);
	reader.error = error;
	r = read_profile(&reader);
	if (r == 0)
		*out = TAKE(reader.profile);
	return r;
}

int pprof_read(const void *bytes, size_t size, struct profile **out, struct error *error)
{
	AUTO(source) file = source_from_memory(bytes, size);
	if (!is_gzip(&file))
		return pprof_read_source(&file, out, error);
	AUTO(source) contents = source_gunzip(&file);
	return pprof_read_source(&contents, out, error);
}

static bool is_profile_field(const struct protobuf_field *field)
{
	if (field->number <= PPROF_STRING || field->number == PPROF_PERIOD_TYPE)
		return field->number && field->type == WIRE_BYTES;
	return field->type == WIRE_VARINT || field->type == WIRE_BYTES;
}

bool pprof_recognise(const void *bytes, size_t size)
{
	/* Text can pass for protobuf, but not with a sample type or the empty string first. */
	struct cursor file = cursor_over(bytes, size);
	for (struct protobuf_field field; protobuf_next(&file, &field);) {
		if (!is_profile_field(&field))
			return false;
		if (field.number == PPROF_STRING && !field.bytes.left)
			return true;
		bool is_type =
			field.number == PPROF_SAMPLE_TYPE || field.number == PPROF_PERIOD_TYPE;
		bool has_id = field.number >= PPROF_MAPPING && field.number <= PPROF_FUNCTION;
		/* Each of these starts with its field 1, an integer: the byte is a backspace. */
		if ((is_type || has_id) && field.bytes.left && field.bytes.next[0] == 1 << 3)
			return protobuf_scalars(field.bytes, (uint64_t[1]){}, 1);
	}
	return false;
}
