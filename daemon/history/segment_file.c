#include "history/segment_file.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "history/side_coding.h"
#include "history/table_coding.h"
#include "history/version.h"

#define MAGIC "FLAMEDHS"
/* Times and a segment's totals stay below this, so that sums of them cannot overflow. */
#define LARGEST (UINT64_C(1) << 62)

static void encode_extent(const struct segment *segment, struct extent extent, struct buffer *body)
{
	buffer_add_varint(body, extent.size);
	buffer_add(body, segment_bytes(segment, extent).next, extent.size);
}

static void encode_body(const struct segment *segment, struct buffer *body)
{
	tables_encode(&segment->tables, body);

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
		encode_extent(segment, slot->sides, body);
		previous = *slot;
	}
}

static struct extent decode_extent(struct cursor *body, const struct segment *segment)
{
	struct extent extent = { .size = decode_count(body) };
	extent.offset = segment->data.count - body->left;
	cursor_take(body, extent.size);
	return extent;
}

/* What the rows so far come to. */
struct row_totals {
	struct weight weight;
	uint64_t series; /* how many of the table's they need */
};

static bool rows_are_sound(const struct segment *segment, const struct slot *slot,
			   struct row_totals *totals)
{
	struct weight total = totals->weight;
	struct row_reader reader = row_reader_of(segment, slot);
	for (struct row row; row_next(&reader, &row);) {
		if (row.weight.samples >= LARGEST - total.samples ||
		    row.weight.cpu_ns >= LARGEST - total.cpu_ns)
			return false;
		weight_add(&total, row.weight);
	}
	totals->weight = total;
	if (reader.next_series > totals->series)
		totals->series = reader.next_series;
	return !reader.cursor.failed;
}

static bool decode_slots(struct cursor *body, struct segment *segment, struct time_range wanted,
			 struct row_totals *totals)
{
	struct slot slot = {};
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
		slot.sides = decode_extent(body, segment);
		if (slot.end_ns < wanted.since_ns ||
		    (wanted.until_ns && slot.start_ns >= wanted.until_ns))
			slot.rows = (struct extent){};
		else if (!body->failed && !rows_are_sound(segment, &slot, totals))
			return false;
		if (body->failed || !sides_decode(segment_bytes(segment, slot.sides), slot.start_ns,
						  &(struct loader){ .tables = &segment->tables }))
			return false;
		vector_push(&segment->slots, slot);
	}
	return segment->slots.count && !body->left;
}

struct segment *segment_decode_body(struct buffer *body, struct time_range wanted)
{
	AUTO_PTR(segment) segment = segment_new();
	segment->data = TAKE_LEAVING(*body, (struct buffer){});
	struct cursor cursor = cursor_over(segment->data.items, segment->data.count);
	struct waiting_tables waiting = {};
	struct row_totals totals = { .series = 1 };
	if (!tables_decode_names(&cursor, &segment->tables, &waiting) ||
	    !decode_slots(&cursor, segment, wanted, &totals) ||
	    !tables_decode_series(&waiting, &segment->tables, totals.series))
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

int segment_decode(struct cursor file, struct time_range wanted, struct segment **out,
		   struct error *error)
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
	prefault(vector_extend(&body, header.body_size), header.body_size);
	size_t size = ZSTD_decompress(body.items, body.count, file.next, header.stored_size);
	*out = size == header.body_size ? segment_decode_body(&body, wanted) : NULL;
	if (!*out)
		return error_set(error, -EBADMSG, "its contents are malformed");
	(*out)->age_clock_ns = header.age_clock_ns;
	return 0;
}
