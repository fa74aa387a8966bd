#include "format/otlp.h"

#include "base/id_map.h"
#include "base/pool.h"
#include "format/protobuf.h"

enum { REQUEST_RESOURCE_PROFILES = 1, REQUEST_DICTIONARY };
enum { RESPONSE_PARTIAL_SUCCESS = 1 };
enum { PARTIAL_REJECTED = 1, PARTIAL_MESSAGE };
enum { STATUS_MESSAGE = 2 };
enum { RESOURCE_PROFILES_RESOURCE = 1, RESOURCE_PROFILES_SCOPES };
enum { RESOURCE_ATTRIBUTES = 1 };
enum { SCOPE_PROFILES_SCOPE = 1, SCOPE_PROFILES_PROFILES };
enum { SCOPE_NAME = 1, SCOPE_VERSION };
enum { PAIR_KEY = 1, PAIR_VALUE };
enum { ANY_STRING = 1 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_STACK = 1, SAMPLE_VALUES = 4 };
enum { STACK_LOCATIONS = 1 };
enum { LINK_TRACE = 1, LINK_SPAN };
enum { MAPPING_FILE = 4, MAPPING_ATTRIBUTES };
enum { LOCATION_MAPPING = 1, LOCATION_LINES = 3, LOCATION_ATTRIBUTES };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 1, FUNCTION_FILE = 3, FUNCTION_START_LINE };

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLES,
	PROFILE_TIME,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_ID,
};

/* The dictionary's fields. */
enum table { MAPPINGS = 1, LOCATIONS, FUNCTIONS, LINKS, STRINGS, ATTRIBUTES, STACKS, TABLES_END };

/* An entry's identity is its value, so each table is a pool of encoded messages. */
struct encoder {
	const struct profile *profile;
	struct pool tables[TABLES_END];
	struct id_vector mappings, functions, lone_locations; /* by the model's id */
};

static void encoder_release(struct encoder *encoder)
{
	for (enum table table = MAPPINGS; table < TABLES_END; table++)
		pool_release(&encoder->tables[table]);
	id_vector_release(&encoder->mappings);
	id_vector_release(&encoder->functions);
	id_vector_release(&encoder->lone_locations);
}

static uint32_t intern(struct encoder *encoder, enum table table, struct buffer *message)
{
	return pool_intern(&encoder->tables[table], buffer_text(message), message->count);
}

static uint32_t text_index(struct encoder *encoder, const char *text)
{
	return pool_intern(&encoder->tables[STRINGS], text, strlen(text));
}

static uint32_t string_index(struct encoder *encoder, uint32_t string)
{
	return text_index(encoder, profile_string(encoder->profile, string));
}

static void add_text(struct buffer *message, unsigned field, const char *text)
{
	protobuf_add_bytes(message, field, text, strlen(text));
}

static void add_any_text(struct buffer *message, unsigned field, const char *text)
{
	AUTO(buffer) any = {};
	add_text(&any, ANY_STRING, text);
	protobuf_move(message, field, &any);
}

static void add_packed_one(struct buffer *message, unsigned field, uint64_t value)
{
	AUTO(buffer) list = {};
	buffer_add_varint(&list, value);
	protobuf_move(message, field, &list);
}

static void add_attribute(struct encoder *encoder, struct buffer *message, unsigned field,
			  const char *key, const char *value)
{
	AUTO(buffer) pair = {};
	protobuf_add_integer(&pair, PAIR_KEY, text_index(encoder, key));
	add_any_text(&pair, PAIR_VALUE, value);
	add_packed_one(message, field, intern(encoder, ATTRIBUTES, &pair));
}

static uint32_t mapping_index(struct encoder *encoder, uint32_t id)
{
	uint32_t *known = id_map_slot(&encoder->mappings, id);
	if (*known || !id)
		return *known;
	const struct profile_binary *binary = &encoder->profile->binaries.items[id];
	AUTO(buffer) mapping = {};
	protobuf_add_integer(&mapping, MAPPING_FILE, string_index(encoder, binary->path));
	if (binary->build_id)
		add_attribute(encoder, &mapping, MAPPING_ATTRIBUTES,
			      "process.executable.build_id.gnu",
			      profile_string(encoder->profile, binary->build_id));
	return *known = intern(encoder, MAPPINGS, &mapping);
}

static uint32_t function_index(struct encoder *encoder, uint32_t id)
{
	uint32_t *known = id_map_slot(&encoder->functions, id);
	if (*known)
		return *known;
	const struct profile_function *function = &encoder->profile->functions.items[id];
	AUTO(buffer) message = {};
	protobuf_add_integer(&message, FUNCTION_NAME, string_index(encoder, function->name));
	protobuf_add_integer(&message, FUNCTION_FILE, string_index(encoder, function->file));
	protobuf_add_integer(&message, FUNCTION_START_LINE, function->start_line);
	return *known = intern(encoder, FUNCTIONS, &message);
}

static const struct profile_function *function_of(const struct profile *profile, uint32_t frame)
{
	return &profile->functions.items[profile->frames.items[frame].function];
}

/* For a frame, and those after it that were inlined into it. */
static uint32_t encode_location(struct encoder *encoder, const uint32_t *frames, size_t count)
{
	static const char *const frame_types[FRAME_MARKER + 1] = {
		[FRAME_NATIVE] = "native", [FRAME_KERNEL] = "kernel", [FRAME_PYTHON] = "cpython"
	};
	const struct profile_function *outer = function_of(encoder->profile, frames[0]);
	AUTO(buffer) location = {};
	AUTO(buffer) line = {};
	protobuf_add_integer(&location, LOCATION_MAPPING, mapping_index(encoder, outer->binary));
	for (size_t i = count; i--;) {
		const struct profile_frame *frame = &encoder->profile->frames.items[frames[i]];
		protobuf_add_integer(&line, LINE_FUNCTION,
				     function_index(encoder, frame->function));
		protobuf_add_integer(&line, LINE_NUMBER, frame->line);
		protobuf_move(&location, LOCATION_LINES, &line);
	}
	if (outer->kind < ARRAY_SIZE(frame_types) && frame_types[outer->kind])
		add_attribute(encoder, &location, LOCATION_ATTRIBUTES, "profile.frame.type",
			      frame_types[outer->kind]);
	return intern(encoder, LOCATIONS, &location);
}

static uint32_t location_index(struct encoder *encoder, const uint32_t *frames, size_t count)
{
	if (count > 1)
		return encode_location(encoder, frames, count);
	uint32_t *known = id_map_slot(&encoder->lone_locations, *frames);
	if (!*known)
		*known = encode_location(encoder, frames, 1);
	return *known;
}

static uint32_t stack_index(struct encoder *encoder, uint32_t id)
{
	const struct profile *profile = encoder->profile;
	AUTO(buffer) locations = {};
	size_t end;
	const uint32_t *frames = profile_stack(profile, id, &end);
	if (!end)
		return 0;
	while (end) {
		size_t start = end - 1;
		while (start && profile->frames.items[frames[start]].inlined &&
		       function_of(profile, frames[start])->binary ==
			       function_of(profile, frames[start - 1])->binary)
			start--;
		buffer_add_varint(&locations, location_index(encoder, frames + start, end - start));
		end = start;
	}
	AUTO(buffer) stack = {};
	protobuf_move(&stack, STACK_LOCATIONS, &locations);
	return intern(encoder, STACKS, &stack);
}

static void add_value_type(struct encoder *encoder, struct buffer *message, unsigned field,
			   const char *name, const char *unit)
{
	AUTO(buffer) type = {};
	protobuf_add_integer(&type, TYPE_NAME, text_index(encoder, name));
	protobuf_add_integer(&type, TYPE_UNIT, text_index(encoder, unit));
	protobuf_move(message, field, &type);
}

/* Receivers multiply the counts by this, so it is the mean where samples differ in weight. */
static int64_t mean_period_ns(const struct profile *profile)
{
	int64_t samples = profile_total(profile, VALUE_SAMPLES);
	return samples > 0 ? (profile_total(profile, VALUE_CPU_NS) + samples / 2) / samples : 0;
}

static void add_profile(struct encoder *encoder, const uint8_t id[static 16], struct buffer *scope)
{
	const struct profile *profile = encoder->profile;
	AUTO(buffer) message = {};
	AUTO(buffer) sample = {};
	add_value_type(encoder, &message, PROFILE_SAMPLE_TYPE, "samples", "count");
	for (size_t row = 0; row < profile->rows.count; row++) {
		protobuf_add_integer(&sample, SAMPLE_STACK,
				     stack_index(encoder, profile->rows.items[row].stack));
		add_packed_one(&sample, SAMPLE_VALUES, profile_values(profile, row)[VALUE_SAMPLES]);
		protobuf_move(&message, PROFILE_SAMPLES, &sample);
	}
	buffer_add_varint(&message, PROFILE_TIME << 3 | WIRE_FIXED64);
	buffer_add(&message, &profile->start_ns, sizeof(profile->start_ns));
	protobuf_add_integer(&message, PROFILE_DURATION, profile->end_ns - profile->start_ns);
	add_value_type(encoder, &message, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	protobuf_add_integer(&message, PROFILE_PERIOD, mean_period_ns(profile));
	protobuf_add_bytes(&message, PROFILE_ID, id, 16);
	protobuf_move(scope, SCOPE_PROFILES_PROFILES, &message);
}

static void add_resource(struct buffer *message, struct otlp_resource resource)
{
	AUTO(buffer) attributes = {};
	AUTO(buffer) pair = {};
	for (size_t i = 0; i < resource.count; i++) {
		add_text(&pair, PAIR_KEY, resource.attributes[i].key);
		add_any_text(&pair, PAIR_VALUE, resource.attributes[i].value);
		protobuf_move(&attributes, RESOURCE_ATTRIBUTES, &pair);
	}
	protobuf_move(message, RESOURCE_PROFILES_RESOURCE, &attributes);
}

/* Each table starts with its zero value. Strict readers want a link's ids at their full length. */
static void start_tables(struct encoder *encoder)
{
	static const uint8_t zeros[16];
	AUTO(buffer) empty = {};
	AUTO(buffer) link = {};
	protobuf_add_bytes(&link, LINK_TRACE, zeros, 16);
	protobuf_add_bytes(&link, LINK_SPAN, zeros, 8);
	for (enum table table = MAPPINGS; table < TABLES_END; table++)
		intern(encoder, table, table == LINKS ? &link : &empty);
}

static void add_dictionary(const struct encoder *encoder, struct buffer *request)
{
	AUTO(buffer) dictionary = {};
	for (enum table table = MAPPINGS; table < TABLES_END; table++) {
		for (uint32_t i = 0; i < pool_count(&encoder->tables[table]); i++) {
			size_t size;
			const void *entry = pool_get(&encoder->tables[table], i, &size);
			protobuf_add_bytes(&dictionary, table, entry, size);
		}
	}
	protobuf_move(request, REQUEST_DICTIONARY, &dictionary);
}

void otlp_encode(const struct profile *profile, struct otlp_resource resource,
		 const uint8_t id[static 16], struct buffer *request)
{
	AUTO(encoder) encoder = { .profile = profile };
	start_tables(&encoder);

	AUTO(buffer) scope = {};
	AUTO(buffer) scope_profiles = {};
	add_text(&scope, SCOPE_NAME, "flamed");
	add_text(&scope, SCOPE_VERSION, FLAMED_VERSION);
	protobuf_move(&scope_profiles, SCOPE_PROFILES_SCOPE, &scope);
	add_profile(&encoder, id, &scope_profiles);

	AUTO(buffer) resource_profiles = {};
	add_resource(&resource_profiles, resource);
	protobuf_move(&resource_profiles, RESOURCE_PROFILES_SCOPES, &scope_profiles);
	protobuf_move(request, REQUEST_RESOURCE_PROFILES, &resource_profiles);
	add_dictionary(&encoder, request);
}

static struct protobuf_field find_field(struct cursor message, unsigned number, enum wire_type type)
{
	struct protobuf_field found = {};
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.number == number && field.type == type)
			found = field;
	return message.failed ? (struct protobuf_field){} : found;
}

bool otlp_response_rejects(struct cursor response, struct cursor *reason)
{
	struct cursor partial = find_field(response, RESPONSE_PARTIAL_SUCCESS, WIRE_BYTES).bytes;
	*reason = find_field(partial, PARTIAL_MESSAGE, WIRE_BYTES).bytes;
	return find_field(partial, PARTIAL_REJECTED, WIRE_VARINT).integer > 0;
}

struct cursor otlp_status_message(struct cursor status)
{
	return find_field(status, STATUS_MESSAGE, WIRE_BYTES).bytes;
}
