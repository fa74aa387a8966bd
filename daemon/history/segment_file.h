/* A segment as bytes: the format in docs/history.md. */
#pragma once

#include "base/log.h"
#include "history/range.h"
#include "history/segment.h"

/* No segment is larger, compressed or not. */
#define SEGMENT_MAX_BYTES ((size_t)512 << 20)

struct segment_header {
	char magic[8];
	uint32_t version;
	uint32_t thinning; /* the least of any slot */
	uint64_t first_slot, last_slot;
	int64_t start_ns, end_ns; /* the earliest and latest of any slot */
	uint64_t covered_ns;
	int64_t age_clock_ns;
	uint64_t body_size, stored_size; /* before and after compression */
	uint32_t body_crc, header_crc;
};
_Static_assert(sizeof(struct segment_header) == 88, "the header is stored as it is");

enum compression { COMPRESS_FAST = 1, COMPRESS_WELL = 9 };

/* The segment has at least one slot. */
void segment_encode(const struct segment *segment, enum compression level, struct buffer *file);

/* These return -EBADMSG for damage and -EPROTONOSUPPORT for a later release's file. */
int segment_header_decode(struct cursor file, struct segment_header *header, struct error *error);
/* Slots that lie wholly outside `wanted` come without their rows, which spares time and memory. */
int segment_decode(struct cursor file, struct time_range wanted, struct segment **out,
		   struct error *error);

/* The body alone, uncompressed. The segment takes the buffer over. NULL if it is malformed. */
struct segment *segment_decode_body(struct buffer *body, struct time_range wanted);
