#include "history/segment_file.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "history/version.h"

#define MAGIC "FLAMEDHS"
/* Times and a segment's totals stay below this, so that sums of them cannot overflow. */
#define LARGEST (UINT64_C(1) << 62)

/*
 * Tables are in order of first use, so the usual reference is to the entry just added. Each coding
 * turns the usual value of its column into a zero or a small number.
 */
enum coding {
	CODING_PLAIN,
	CODING_NEW, /* 0 for one more than the highest so far, else the value plus one */
	CODING_BACK, /* how far before this entry its parent is, less one */
	CODING_STEP, /* the signed difference from the entry before, zigzagged */
};

static enum coding coding_of(enum table table, unsigned column)
{
	enum table target = table_shapes[table].refers_to[column];
	if (target == TABLE_NONE)
		return CODING_PLAIN;
	if (target == table)
		return CODING_BACK;
	return target == TABLE_STRINGS || target == TABLE_STACKS ? CODING_STEP : CODING_NEW;
}

static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

static void encode_column(const struct tables *tables, enum table table, unsigned column,
			  struct buffer *body)
{
	enum coding coding = coding_of(table, column);
	uint64_t previous = 0;
	uint64_t highest = 0;
	for (uint32_t id = 1, count = tables_count(tables, table); id < count; id++) {
		uint64_t value = tables_entry(tables, table, id)[column];
		uint64_t code = value;
		if (coding == CODING_NEW)
			code = value == highest + 1 ? 0 : value + 1;
		else if (coding == CODING_BACK)
			code = id - 1 - value;
		else if (coding == CODING_STEP)
			code = zigzag(value - previous);
		buffer_add_varint(body, code);
		previous = value;
		highest = value > highest ? value : highest;
	}
}

static void decode_column(struct cursor *body, struct tables *tables, enum table table,
			  unsigned column)
{
	enum coding coding = coding_of(table, column);
	const struct table_shape *shape = &table_shapes[table];
	uint64_t limit = coding == CODING_PLAIN ? UINT32_MAX + UINT64_C(1)
						: tables_count(tables, shape->refers_to[column]);
	uint64_t previous = 0;
	uint64_t highest = 0;
	for (uint32_t id = 1, count = tables_count(tables, table); id < count; id++) {
		uint64_t value = cursor_varint(body);
		if (coding == CODING_NEW)
			value = value ? value - 1 : highest + 1;
		else if (coding == CODING_BACK)
			value = id - 1 - value;
		else if (coding == CODING_STEP)
			value = previous + unzigzag(value);
		if (value >= (coding == CODING_BACK ? id : limit))
			cursor_fail(body);
		tables->cells[table].items[(size_t)id * shape->width + column] = value;
		previous = value;
		highest = value > highest ? value : highest;
	}
}

static void encode_extent(const struct segment *segment, struct extent extent, struct buffer *body)
{
	buffer_add_varint(body, extent.size);
	buffer_add(body, segment_bytes(segment, extent).next, extent.size);
}

static void encode_body(const struct segment *segment, struct buffer *body)
{
	const struct tables *tables = &segment->tables;
	buffer_add_varint(body, tables_count(tables, TABLE_STRINGS) - 1);
	buffer_add(body, tables->text.items + 1, tables->text.count - 1);
	for (enum table table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
		buffer_add_varint(body, tables_count(tables, table) - 1);
		for (unsigned column = 0; column < table_shapes[table].width; column++)
			encode_column(tables, table, column, body);
	}

	struct slot previous = {};
	buffer_add_varint(body, segment->slots.count);
	vector_for_each (slot, &segment->slots) {
		buffer_add_varint(body, slot->number - previous.number);
		buffer_add_varint(body, zigzag(slot->start_ns - previous.end_ns));
		buffer_add_varint(body, slot->end_ns - slot->start_ns);
		buffer_add_varint(body, slot->covered_ns);
		buffer_add_varint(body, slot->period_ns);
		buffer_add_varint(body, slot->thinning);
		encode_extent(segment, slot->notes, body);
		encode_extent(segment, slot->rows, body);
		previous = *slot;
	}
}

/* A count of things that take at least a byte each. */
static size_t decode_count(struct cursor *body)
{
	uint64_t count = cursor_varint(body);
	if (count > body->left)
		cursor_fail(body);
	return body->failed ? 0 : count;
}

static bool chains_are_short(const struct tables *tables, enum table table)
{
	uint32_t count = tables_count(tables, table);
	AUTO_FREE uint16_t *lengths = xcalloc(count, sizeof(*lengths));
	for (uint32_t id = 1; id < count; id++) {
		lengths[id] = lengths[tables_entry(tables, table, id)[0]] + 1;
		if (lengths[id] > TABLE_MAX_CHAIN)
			return false;
	}
	return true;
}

static bool decode_tables(struct cursor *body, struct tables *tables)
{
	for (size_t left = decode_count(body); left; left--) {
		const char *text = cursor_string(body);
		vector_push(&tables->cells[TABLE_STRINGS], tables->text.count);
		buffer_add(&tables->text, text, strlen(text) + 1);
	}
	for (enum table table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
		vector_extend(&tables->cells[table],
			      decode_count(body) * table_shapes[table].width);
		for (unsigned column = 0; column < table_shapes[table].width; column++)
			decode_column(body, tables, table, column);
	}
	return !body->failed && chains_are_short(tables, TABLE_STACKS) &&
	       chains_are_short(tables, TABLE_LABELS);
}

static struct extent decode_extent(struct cursor *body, const struct segment *segment)
{
	struct extent extent = { .size = decode_count(body) };
	extent.offset = segment->data.count - body->left;
	cursor_take(body, extent.size);
	return extent;
}

static bool rows_are_sound(const struct segment *segment, const struct slot *slot,
			   struct weight *total)
{
	uint32_t series = tables_count(&segment->tables, TABLE_SERIES);
	struct row_reader reader = row_reader_of(segment, slot);
	for (struct row row; row_next(&reader, &row);) {
		if (row.series >= series || row.weight.samples >= LARGEST - total->samples ||
		    row.weight.cpu_ns >= LARGEST - total->cpu_ns)
			return false;
		weight_add(total, row.weight);
	}
	return !reader.cursor.failed;
}

static bool decode_slots(struct cursor *body, struct segment *segment)
{
	struct slot slot = {};
	struct weight total = {};
	for (size_t left = decode_count(body); left; left--) {
		uint64_t step = cursor_varint(body);
		uint64_t start_ns = slot.end_ns + unzigzag(cursor_varint(body));
		uint64_t length_ns = cursor_varint(body);
		if (!step || step >= LARGEST - slot.number || start_ns >= LARGEST ||
		    length_ns >= LARGEST - start_ns)
			return false;
		slot.number += step;
		slot.start_ns = (int64_t)start_ns;
		slot.end_ns = (int64_t)(start_ns + length_ns);
		slot.covered_ns = cursor_varint(body);
		slot.period_ns = cursor_varint(body);
		slot.thinning = cursor_varint(body);
		slot.notes = decode_extent(body, segment);
		slot.rows = decode_extent(body, segment);
		if (body->failed || !rows_are_sound(segment, &slot, &total))
			return false;
		vector_push(&segment->slots, slot);
	}
	return segment->slots.count && !body->left;
}

struct segment *segment_decode_body(struct buffer *body)
{
	AUTO_PTR(segment) segment = segment_new();
	segment->data = TAKE_LEAVING(*body, (struct buffer){});
	struct cursor cursor = cursor_over(segment->data.items, segment->data.count);
	if (!decode_tables(&cursor, &segment->tables) || !decode_slots(&cursor, segment))
		return NULL;
	return TAKE(segment);
}

static uint32_t checksum(const void *bytes, size_t size)
{
	return crc32_z(0, bytes, size);
}

static struct segment_header describe(const struct segment *segment)
{
	struct segment_header header = { .magic = MAGIC,
					 .version = SEGMENT_VERSION,
					 .thinning = THINNING_MOST,
					 .first_slot = segment->slots.items[0].number,
					 .start_ns = INT64_MAX,
					 .age_clock_ns = segment->age_clock_ns };
	vector_for_each (slot, &segment->slots) {
		header.last_slot = slot->number;
		header.covered_ns += slot->covered_ns;
		if (slot->thinning < header.thinning)
			header.thinning = slot->thinning;
		if (slot->start_ns < header.start_ns)
			header.start_ns = slot->start_ns;
		if (slot->end_ns > header.end_ns)
			header.end_ns = slot->end_ns;
	}
	return header;
}

void segment_encode(const struct segment *segment, enum compression level, struct buffer *file)
{
	AUTO(buffer) body = {};
	encode_body(segment, &body);

	struct segment_header header = describe(segment);
	size_t room = ZSTD_compressBound(body.count);
	char *start = vector_extend(file, sizeof(header) + room);
	header.body_size = body.count;
	header.stored_size =
		ZSTD_compress(start + sizeof(header), room, body.items, body.count, level);
	if (ZSTD_isError(header.stored_size)) {
		/* With room for the worst case, only an allocation can have failed. */
		log_error("cannot compress the history: %s", ZSTD_getErrorName(header.stored_size));
		abort();
	}
	header.body_crc = checksum(start + sizeof(header), header.stored_size);
	header.header_crc = checksum(&header, offsetof(struct segment_header, header_crc));
	memcpy(start, &header, sizeof(header));
	file->count -= room - header.stored_size;
}

int segment_header_decode(struct cursor file, struct segment_header *header, struct error *error)
{
	if (!cursor_copy(&file, header, sizeof(*header)))
		return error_set(error, -EBADMSG, "it is cut short");
	if (memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0)
		return error_set(error, -EBADMSG, "it does not start as a segment does");
	if (header->header_crc != checksum(header, offsetof(struct segment_header, header_crc)))
		return error_set(error, -EBADMSG, "its header fails its checksum");
	if (header->version > SEGMENT_VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "it has format version %u, and this flamed reads up to %d",
				 header->version, SEGMENT_VERSION);
	if (header->body_size > SEGMENT_MAX_BYTES || header->start_ns < 0 ||
	    header->end_ns < header->start_ns || (uint64_t)header->end_ns >= LARGEST ||
	    (uint64_t)header->age_clock_ns >= LARGEST || header->covered_ns >= LARGEST)
		return error_set(error, -EBADMSG, "its header is malformed");
	return 0;
}

int segment_decode(struct cursor file, struct segment **out, struct error *error)
{
	struct segment_header header;
	int r = segment_header_decode(file, &header, error);
	if (r < 0)
		return r;
	file = cursor_at(file, sizeof(header));
	if (file.left < header.stored_size)
		return error_set(error, -EBADMSG, "it is cut short");
	if (checksum(file.next, header.stored_size) != header.body_crc)
		return error_set(error, -EBADMSG, "it fails its checksum");

	AUTO(buffer) body = {};
	vector_extend(&body, header.body_size);
	size_t size = ZSTD_decompress(body.items, body.count, file.next, header.stored_size);
	*out = size == header.body_size ? segment_decode_body(&body) : NULL;
	if (!*out)
		return error_set(error, -EBADMSG, "its contents are malformed");
	(*out)->age_clock_ns = header.age_clock_ns;
	return 0;
}
