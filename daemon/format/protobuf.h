/* The protobuf wire format, one field at a time. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

/* Leaves out a zero, which is every field's default. */
void protobuf_add_integer(struct buffer *message, unsigned field, uint64_t value);
void protobuf_add_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size);
/* Adds a nested message or a packed list, and empties `inner` for its next use. */
void protobuf_move(struct buffer *message, unsigned field, struct buffer *inner);

struct protobuf_field {
	uint64_t number;
	enum wire_type type;
	uint64_t integer; /* 0 for WIRE_BYTES */
	struct cursor bytes; /* the encoded value, so that a lone varint reads as a packed list */
};

/* False at the end of the message, or if it is malformed, which sets `message->failed`. */
bool protobuf_next(struct cursor *message, struct protobuf_field *field);

/* Appends the items of a repeated integer field, packed or not. False if it is malformed. */
bool protobuf_integers(const struct protobuf_field *field, struct u64_vector *list);

/* Reads a message into `values`, indexed by field number. False if it is malformed. */
bool protobuf_scalars(struct cursor message, uint64_t *values, size_t count);

static inline uint64_t zigzag_encode(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t zigzag_decode(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}
