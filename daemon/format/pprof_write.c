#include <inttypes.h>

#include "base/id_map.h"
#include "base/pool.h"
#include "format/gzip.h"
#include "format/pprof.h"
#include "format/pprof_fields.h"
#include "format/pprof_side_tables.h"
#include "format/protobuf.h"

#define FLUSH_SIZE ((size_t)64 * 1024)

/* Numbers things 1..N in the order of their first use, so that what no row uses is left out. */
struct numbering {
	struct id_vector numbers; /* by the model's id */
	struct id_vector ids; /* by number - 1 */
};

struct writer {
	const struct profile *profile;
	struct gzip_writer *gzip;
	struct buffer pending, message, inner;

	struct pool strings;
	struct id_vector string_numbers; /* plus one */
	struct numbering mappings, functions;
	struct pool locations; /* runs of frames: one, and those inlined into it */
	uint32_t *lone_locations; /* by frame, if it is not inlined and has a location to itself */
	struct buffer labels; /* of each label set so far, encoded */
	struct encoded_labels {
		size_t start, size; /* the size is 0 until then */
	} * label_sets;
	struct u64_vector mapping_limits; /* by binary */
};

static void writer_release(struct writer *writer)
{
	gzip_writer_free(writer->gzip);
	buffer_release(&writer->pending);
	buffer_release(&writer->message);
	buffer_release(&writer->inner);
	pool_release(&writer->strings);
	id_vector_release(&writer->string_numbers);
	id_vector_release(&writer->mappings.numbers);
	id_vector_release(&writer->mappings.ids);
	id_vector_release(&writer->functions.numbers);
	id_vector_release(&writer->functions.ids);
	pool_release(&writer->locations);
	free(writer->lone_locations);
	buffer_release(&writer->labels);
	free(writer->label_sets);
	u64_vector_release(&writer->mapping_limits);
}

static uint32_t number_of(struct numbering *numbering, uint32_t id)
{
	uint32_t *number = id_map_slot(&numbering->numbers, id);
	if (!*number) {
		vector_push(&numbering->ids, id);
		*number = numbering->ids.count;
	}
	return *number;
}

static uint32_t text_number(struct writer *writer, const char *text)
{
	return pool_intern(&writer->strings, text, strlen(text));
}

static uint32_t string_number(uint32_t string, void *context)
{
	struct writer *writer = context;
	uint32_t *known = id_map_slot(&writer->string_numbers, string);
	if (!*known)
		*known = text_number(writer, profile_string(writer->profile, string)) + 1;
	return *known - 1;
}

static void add_string(struct writer *writer, struct buffer *message, unsigned field,
		       uint32_t string)
{
	protobuf_add_integer(message, field, string_number(string, writer));
}

/* Makes `message` a field of the profile. */
static void emit(struct writer *writer, unsigned field)
{
	protobuf_move(&writer->pending, field, &writer->message);
	if (writer->pending.count >= FLUSH_SIZE) {
		gzip_write(writer->gzip, writer->pending.items, writer->pending.count);
		writer->pending.count = 0;
	}
}

static void write_value_type(struct writer *writer, unsigned field, const char *name,
			     const char *unit)
{
	protobuf_add_integer(&writer->message, TYPE_NAME, text_number(writer, name));
	protobuf_add_integer(&writer->message, TYPE_UNIT, text_number(writer, unit));
	emit(writer, field);
}

static void write_header(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	vector_for_each (type, &profile->value_types) {
		AUTO(buffer) unit = {};
		buffer_add_text(&unit, profile_string(profile, type->unit));
		if (type->decimals)
			buffer_printf(&unit, "/%" PRId64, value_scale(type->decimals));
		write_value_type(writer, PPROF_SAMPLE_TYPE, profile_string(profile, type->name),
				 buffer_text(&unit));
	}

	/* Where we count samples, pprof's users expect time. */
	if (profile->value_types.count)
		add_string(writer, &writer->pending, PPROF_DEFAULT_SAMPLE_TYPE,
			   profile->value_types.items[profile_timed_value(profile)].name);

	/* pprof merges only profiles that have a period type. */
	if (profile_find_value_type(profile, "wall", "nanoseconds") >= 0)
		write_value_type(writer, PPROF_PERIOD_TYPE, "wall", "nanoseconds");
	else if (profile->period_ns || profile_find_value_type(profile, "cpu", "nanoseconds") >= 0)
		write_value_type(writer, PPROF_PERIOD_TYPE, "cpu", "nanoseconds");
	else
		write_value_type(writer, PPROF_PERIOD_TYPE, "", "");
	protobuf_add_integer(&writer->pending, PPROF_PERIOD, profile->period_ns);
	protobuf_add_integer(&writer->pending, PPROF_TIME_NS, profile->start_ns);
	protobuf_add_integer(&writer->pending, PPROF_DURATION_NS,
			     (uint64_t)profile->end_ns - profile->start_ns);
}

static uint32_t binary_of(const struct profile *profile, uint32_t frame)
{
	return profile->functions.items[profile->frames.items[frame].function].binary;
}

static bool shares_location(const struct profile *profile, uint32_t outer, uint32_t inner)
{
	const struct profile_frame *frames = profile->frames.items;
	return frames[inner].inlined && frames[inner].address == frames[outer].address &&
	       binary_of(profile, inner) == binary_of(profile, outer);
}

/* Gives the number of the location that ends before `end`, which moves to its start. */
static uint32_t take_location(struct writer *writer, const uint32_t *frames, size_t *end)
{
	size_t last = --*end;
	if (writer->lone_locations[frames[last]])
		return writer->lone_locations[frames[last]];

	while (*end && shares_location(writer->profile, frames[*end - 1], frames[*end]))
		--*end;
	uint32_t number = pool_intern(&writer->locations, frames + *end,
				      (last + 1 - *end) * sizeof(*frames)) +
			  1;
	if (!writer->profile->frames.items[frames[last]].inlined)
		writer->lone_locations[frames[last]] = number;
	return number;
}

static void add_labels(struct writer *writer, uint32_t id)
{
	struct encoded_labels *set = &writer->label_sets[id];
	if (!set->size) {
		size_t count;
		const struct profile_label *labels = profile_labels(writer->profile, id, &count);
		set->start = writer->labels.count;
		for (size_t i = 0; i < count; i++) {
			add_string(writer, &writer->inner, TAG_KEY, labels[i].key);
			add_string(writer, &writer->inner, TAG_TEXT, labels[i].value);
			protobuf_move(&writer->labels, SAMPLE_LABEL, &writer->inner);
		}
		set->size = writer->labels.count - set->start;
	}
	if (set->size)
		buffer_add(&writer->message, writer->labels.items + set->start, set->size);
}

static void write_sample(struct writer *writer, size_t row)
{
	const struct profile *profile = writer->profile;
	size_t end;
	const uint32_t *frames = profile_stack(profile, profile->rows.items[row].stack, &end);
	while (end)
		buffer_add_varint(&writer->inner, take_location(writer, frames, &end));
	protobuf_move(&writer->message, SAMPLE_LOCATIONS, &writer->inner);

	for (size_t i = 0; i < profile->value_types.count; i++)
		buffer_add_varint(&writer->inner, profile_values(profile, row)[i]);
	protobuf_move(&writer->message, SAMPLE_VALUES, &writer->inner);

	add_labels(writer, profile->rows.items[row].labels);
	emit(writer, PPROF_SAMPLE);
}

/* pprof takes the first mapping for the program: give it the root of the heaviest stack. */
static void number_main_binary(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	uint32_t binary = 0;
	int64_t heaviest = 0;
	for (size_t row = 0; row < profile->rows.count; row++) {
		int64_t weight = profile_values(profile, row)[profile->shown_value];
		if (weight <= heaviest)
			continue;
		size_t depth;
		const uint32_t *frames =
			profile_stack(profile, profile->rows.items[row].stack, &depth);
		if (depth && binary_of(profile, frames[0])) {
			heaviest = weight;
			binary = binary_of(profile, frames[0]);
		}
	}
	if (binary)
		number_of(&writer->mappings, binary);
}

static void write_location(struct writer *writer, uint32_t index)
{
	const struct profile *profile = writer->profile;
	size_t size;
	const uint32_t *frames = pool_get(&writer->locations, index, &size);
	uint32_t binary = binary_of(profile, frames[0]);
	uint64_t address = profile->frames.items[frames[0]].address;
	if (address >= writer->mapping_limits.items[binary])
		writer->mapping_limits.items[binary] = address + (address < UINT64_MAX);

	protobuf_add_integer(&writer->message, LOCATION_ID, index + 1);
	if (binary)
		protobuf_add_integer(&writer->message, LOCATION_MAPPING,
				     number_of(&writer->mappings, binary));
	protobuf_add_integer(&writer->message, LOCATION_ADDRESS, address);
	for (size_t i = size / sizeof(*frames); i--;) {
		const struct profile_frame *frame = &profile->frames.items[frames[i]];
		protobuf_add_integer(&writer->inner, LINE_FUNCTION,
				     number_of(&writer->functions, frame->function));
		protobuf_add_integer(&writer->inner, LINE_NUMBER, frame->line);
		protobuf_move(&writer->message, LOCATION_LINE, &writer->inner);
	}
	emit(writer, PPROF_LOCATION);
}

static void write_function(struct writer *writer, size_t index)
{
	const struct profile_function *function =
		&writer->profile->functions.items[writer->functions.ids.items[index]];
	protobuf_add_integer(&writer->message, FUNCTION_ID, index + 1);
	add_string(writer, &writer->message, FUNCTION_NAME, function->name);
	add_string(writer, &writer->message, FUNCTION_FILE, function->file);
	protobuf_add_integer(&writer->message, FUNCTION_START_LINE, function->start_line);
	emit(writer, PPROF_FUNCTION);
}

/* Mappings start at 0, since addresses are those of the file. */
static void write_mapping(struct writer *writer, size_t index)
{
	uint32_t id = writer->mappings.ids.items[index];
	const struct profile_binary *binary = &writer->profile->binaries.items[id];
	protobuf_add_integer(&writer->message, MAPPING_ID, index + 1);
	protobuf_add_integer(&writer->message, MAPPING_LIMIT, writer->mapping_limits.items[id]);
	add_string(writer, &writer->message, MAPPING_PATH, binary->path);
	add_string(writer, &writer->message, MAPPING_BUILD_ID, binary->build_id);
	/* Or pprof would name the frames again, from whichever file has that path. */
	for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINING; flag++)
		protobuf_add_integer(&writer->message, flag, true);
	emit(writer, PPROF_MAPPING);
}

static void add_sample_times(struct writer *writer)
{
	uint64_t previous = 0;
	bool any = false;
	vector_for_each (row, &writer->profile->rows) {
		buffer_add_varint(&writer->inner, zigzag_encode(row->time_ns - previous));
		previous = row->time_ns;
		any |= previous != 0;
	}
	if (any)
		protobuf_move(&writer->message, EXTENSION_SAMPLE_TIMES, &writer->inner);
	writer->inner.count = 0;
}

static void write_extension(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	struct buffer *message = &writer->message;
	struct buffer *inner = &writer->inner;
	protobuf_add_integer(message, EXTENSION_VERSION, EXTENSION_CURRENT_VERSION);
	protobuf_add_integer(message, EXTENSION_COVERED_NS, profile->covered_ns);
	protobuf_add_integer(message, EXTENSION_SHOWN_VALUE, profile->shown_value);

	vector_for_each (counter, &profile->counters) {
		add_string(writer, inner, TALLY_NAME, counter->name);
		protobuf_add_integer(inner, TALLY_COUNT, counter->count);
		protobuf_move(message, EXTENSION_COUNTER, inner);
	}
	vector_for_each (type, &profile->value_types)
		buffer_add_varint(inner, type->decimals);
	protobuf_move(message, EXTENSION_DECIMALS, inner);

	vector_for_each (function, &writer->functions.ids)
		buffer_add_varint(inner, profile->functions.items[*function].kind);
	protobuf_move(message, EXTENSION_FUNCTION_KINDS, inner);

	for (size_t i = 0; i < pool_count(&writer->locations); i++) {
		size_t size;
		const uint32_t *frames = pool_get(&writer->locations, i, &size);
		if (profile->frames.items[frames[0]].inlined)
			buffer_add_varint(inner, i + 1);
	}
	protobuf_move(message, EXTENSION_INLINED_LOCATIONS, inner);

	add_sample_times(writer);
	pprof_add_side_tables(profile, string_number, writer, message);
	emit(writer, PPROF_EXTENSION);
}

int pprof_write(const struct profile *profile, FILE *out)
{
	AUTO(writer) writer = {
		.profile = profile,
		.gzip = gzip_writer_new(out),
		.lone_locations = xcalloc(profile->frames.count, sizeof(uint32_t)),
		.label_sets =
			xcalloc(profile_label_set_count(profile), sizeof(struct encoded_labels)),
	};
	text_number(&writer, "");
	for (size_t i = 0; i < profile->binaries.count; i++)
		vector_push(&writer.mapping_limits, 0);

	write_header(&writer);
	number_main_binary(&writer);
	for (size_t i = 0; i < profile->rows.count; i++)
		write_sample(&writer, i);
	for (size_t i = 0; i < pool_count(&writer.locations); i++)
		write_location(&writer, i);
	for (size_t i = 0; i < writer.functions.ids.count; i++)
		write_function(&writer, i);
	for (size_t i = 0; i < writer.mappings.ids.count; i++)
		write_mapping(&writer, i);
	write_extension(&writer);

	/* Last, so that a file cut between two fields lacks strings and is known to be cut. */
	for (size_t i = 0; i < pool_count(&writer.strings); i++) {
		size_t size;
		const void *text = pool_get(&writer.strings, i, &size);
		buffer_add(&writer.message, text, size);
		emit(&writer, PPROF_STRING);
	}
	gzip_write(writer.gzip, writer.pending.items, writer.pending.count);
	return gzip_finish(writer.gzip);
}
