/* The tables that a pprof file's samples refer to. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "format/limits.h"
#include "format/pprof_fields.h"
#include "format/pprof_reader.h"
#include "format/spelling.h"

static void pprof_ids_release(struct pprof_ids *ids)
{
	u64_vector_release(&ids->ids);
	hash_table_release(&ids->index);
}

void pprof_reader_release(struct pprof_reader *reader)
{
	profile_free(reader->profile);
	u64_vector_release(&reader->decimals);
	u64_vector_release(&reader->function_kinds);
	u64_vector_release(&reader->inlined_locations);
	u64_vector_release(&reader->sample_times);
	id_vector_release(&reader->strings);
	pprof_ids_release(&reader->mapping_ids);
	pprof_ids_release(&reader->function_ids);
	pprof_ids_release(&reader->location_ids);
	free(reader->mappings.items);
	free(reader->functions.items);
	id_vector_release(&reader->location_frames);
	id_vector_release(&reader->location_ends);
	id_vector_release(&reader->label_sets);
	u64_vector_release(&reader->locations);
	u64_vector_release(&reader->values);
	id_vector_release(&reader->stack);
	free(reader->labels.items);
}

int pprof_damaged(struct pprof_reader *reader, const char *fault)
{
	error_set(reader->error, -EBADMSG, "it is a pprof file that is cut off or damaged: %s",
		  fault);
	return -EBADMSG;
}

int pprof_visit(struct pprof_reader *reader, unsigned number, pprof_visitor *visit)
{
	struct cursor file = reader->file;
	for (struct protobuf_field field; protobuf_next(&file, &field);) {
		if (field.number != number)
			continue;
		if (field.type != WIRE_BYTES)
			return pprof_damaged(reader, "a field has the wrong type");
		int r = visit(reader, field.bytes);
		if (r < 0)
			return r;
	}
	return 0;
}

static bool find_id(const struct pprof_ids *ids, uint64_t id, size_t *place)
{
	*place = id - 1;
	if (*place < ids->ids.count && ids->ids.items[*place] == id)
		return true;
	hash_for_each_match (candidate, &ids->index, hash_pair(id, 0)) {
		*place = candidate;
		if (ids->ids.items[candidate] == id)
			return true;
	}
	return false;
}

static int add_id(struct pprof_reader *reader, struct pprof_ids *ids, uint64_t id)
{
	size_t place;
	if (find_id(ids, id, &place))
		return pprof_damaged(reader, "an id is used twice");
	if (id != ids->ids.count + 1)
		hash_insert(&ids->index, hash_pair(id, 0), ids->ids.count);
	vector_push(&ids->ids, id);
	return 0;
}

static int read_string(struct pprof_reader *reader, struct cursor text)
{
	vector_push(&reader->strings,
		    profile_intern_bytes(reader->profile, (const char *)text.next, text.left));
	return 0;
}

int pprof_read_strings(struct pprof_reader *reader)
{
	int r = pprof_visit(reader, PPROF_STRING, read_string);
	if (r == 0 && !reader->strings.count)
		return pprof_damaged(reader, "it has no strings");
	return r;
}

int pprof_string(struct pprof_reader *reader, uint64_t index, uint32_t *string)
{
	if (index >= reader->strings.count)
		return pprof_damaged(reader, "a string is missing");
	*string = reader->strings.items[index];
	return 0;
}

static int read_mapping(struct pprof_reader *reader, struct cursor message)
{
	uint64_t fields[MAPPING_FIELD_COUNT];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a mapping is malformed");
	struct profile_binary binary;
	if (pprof_string(reader, fields[MAPPING_PATH], &binary.path) < 0 ||
	    pprof_string(reader, fields[MAPPING_BUILD_ID], &binary.build_id) < 0)
		return -EBADMSG;
	vector_push(&reader->mappings,
		    (struct pprof_mapping){ profile_intern_binary(reader->profile, &binary),
					    fields[MAPPING_START], fields[MAPPING_OFFSET] });
	return add_id(reader, &reader->mapping_ids, fields[MAPPING_ID]);
}

static uint32_t line_number(uint64_t number)
{
	return number <= UINT32_MAX ? number : 0;
}

static int read_function(struct pprof_reader *reader, struct cursor message)
{
	uint64_t fields[FUNCTION_FIELD_COUNT];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a function is malformed");
	struct profile_function function = { .start_line =
						     line_number(fields[FUNCTION_START_LINE]) };
	uint64_t name = fields[FUNCTION_NAME] ?: fields[FUNCTION_SYSTEM_NAME];
	if (pprof_string(reader, name, &function.name) < 0 ||
	    pprof_string(reader, fields[FUNCTION_FILE], &function.file) < 0)
		return -EBADMSG;

	size_t place = reader->functions.count;
	/* A kind from a later release reads as native. */
	if (place < reader->function_kinds.count &&
	    reader->function_kinds.items[place] <= FRAME_MARKER)
		function.kind = reader->function_kinds.items[place];
	vector_push(&reader->functions, function);
	return add_id(reader, &reader->function_ids, fields[FUNCTION_ID]);
}

static enum frame_kind guess_kind(const struct profile *profile,
				  const struct profile_function *function)
{
	const char *binary = text_basename(profile_binary_path(profile, function->binary));
	const char *file = profile_string(profile, function->file);
	if (is_marker_name(profile_string(profile, function->name)))
		return FRAME_MARKER;
	if (text_starts_with(binary, "[kernel") || text_starts_with(binary, "vmlinu") ||
	    text_ends_with(binary, ".ko"))
		return FRAME_KERNEL;
	/* Go gives its generated wrappers this file. */
	return is_python_file(file) && !text_equal(file, "<autogenerated>") ? FRAME_PYTHON
									    : FRAME_NATIVE;
}

struct location {
	uint64_t id, address;
	struct pprof_mapping mapping;
	bool outermost_is_inlined;
};

static uint32_t name_by_address(struct profile *profile, const struct location *location)
{
	const char *binary = text_basename(profile_binary_path(profile, location->mapping.binary));
	uint64_t offset = location->address - location->mapping.start + location->mapping.offset;
	AUTO_FREE char *name = *binary ? xasprintf("[%s+0x%" PRIx64 "]", binary, offset)
				       : xasprintf("[0x%" PRIx64 "]", location->address);
	return profile_intern_string(profile, name);
}

static void add_frame(struct pprof_reader *reader, const struct location *location,
		      struct profile_function function, uint32_t line, bool inlined)
{
	function.binary = location->mapping.binary;
	if (!reader->has_extension) {
		if (!function.name)
			function.name = name_by_address(reader->profile, location);
		function.kind = guess_kind(reader->profile, &function);
	}
	/* A process's addresses do not tell those that the binary was linked at. */
	bool as_linked = !location->mapping.start && !location->mapping.offset;
	struct profile_frame frame = {
		.address = as_linked ? location->address : 0,
		.function = profile_intern_function(reader->profile, &function),
		.line = line,
		.inlined = inlined,
	};
	vector_push(&reader->location_frames, profile_intern_frame(reader->profile, &frame));
}

static int read_line(struct pprof_reader *reader, const struct location *location,
		     struct cursor message, bool inlined)
{
	uint64_t fields[LINE_FIELD_COUNT];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a line is malformed");
	struct profile_function function = {};
	size_t place;
	if (find_id(&reader->function_ids, fields[LINE_FUNCTION], &place))
		function = reader->functions.items[place];
	else if (fields[LINE_FUNCTION])
		return pprof_damaged(reader, "a function is missing");
	add_frame(reader, location, function, line_number(fields[LINE_NUMBER]), inlined);
	return 0;
}

static int describe_location(struct pprof_reader *reader, struct cursor message,
			     struct location *location)
{
	uint64_t fields[LOCATION_LINE];
	if (!protobuf_scalars(message, fields, ARRAY_SIZE(fields)))
		return pprof_damaged(reader, "a location is malformed");
	*location = (struct location){ fields[LOCATION_ID], fields[LOCATION_ADDRESS] };

	/* Some tools give ids of mappings that they do not write, which pprof tolerates. */
	size_t place;
	if (find_id(&reader->mapping_ids, fields[LOCATION_MAPPING], &place))
		location->mapping = reader->mappings.items[place];

	location->outermost_is_inlined =
		reader->inlined_locations_seen < reader->inlined_locations.count &&
		reader->inlined_locations.items[reader->inlined_locations_seen] == location->id;
	reader->inlined_locations_seen += location->outermost_is_inlined;
	return 0;
}

static int read_location(struct pprof_reader *reader, struct cursor message)
{
	struct location location;
	int r = describe_location(reader, message, &location);
	if (r < 0)
		return r;

	/* Each line is inlined into the next, so it waits until we know whether there is one. */
	struct cursor line = {};
	size_t lines = 0;
	for (struct protobuf_field field; r == 0 && protobuf_next(&message, &field);) {
		if (field.number != LOCATION_LINE)
			continue;
		if (lines++)
			r = read_line(reader, &location, line, true);
		if (lines > LIMIT_STACK_DEPTH)
			return pprof_damaged(reader, "a location has too many lines");
		line = field.bytes;
	}
	if (r == 0)
		r = read_line(reader, &location, line, location.outermost_is_inlined);
	if (r < 0)
		return r;
	vector_push(&reader->location_ends, reader->location_frames.count);
	return add_id(reader, &reader->location_ids, location.id);
}

int pprof_read_tables(struct pprof_reader *reader)
{
	int r = pprof_visit(reader, PPROF_MAPPING, read_mapping);
	if (r == 0)
		r = pprof_visit(reader, PPROF_FUNCTION, read_function);
	return r < 0 ? r : pprof_visit(reader, PPROF_LOCATION, read_location);
}

int pprof_location(struct pprof_reader *reader, uint64_t id, const uint32_t **frames, size_t *count)
{
	size_t place;
	if (!find_id(&reader->location_ids, id, &place))
		return pprof_damaged(reader, "a location is missing");
	size_t start = place ? reader->location_ends.items[place - 1] : 0;
	*frames = reader->location_frames.items + start;
	*count = reader->location_ends.items[place] - start;
	return 0;
}
