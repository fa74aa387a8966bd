#include "format/protobuf.h"

void protobuf_add_integer(struct buffer *message, unsigned field, uint64_t value)
{
	if (!value)
		return;
	buffer_add_varint(message, field << 3 | WIRE_VARINT);
	buffer_add_varint(message, value);
}

void protobuf_add_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
	buffer_add_varint(message, field << 3 | WIRE_BYTES);
	buffer_add_varint(message, size);
	buffer_add(message, bytes, size);
}

void protobuf_move(struct buffer *message, unsigned field, struct buffer *inner)
{
	protobuf_add_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}

bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
	if (!message->left)
		return false;
	uint64_t tag = cursor_varint(message);
	*field = (struct protobuf_field){ .number = tag >> 3, .type = tag & 7, .bytes = *message };

	if (field->type == WIRE_BYTES) {
		field->bytes = cursor_split(message, cursor_varint(message));
	} else {
		if (field->type == WIRE_VARINT)
			field->integer = cursor_varint(message);
		else if (field->type == WIRE_FIXED64)
			field->integer = cursor_u64(message);
		else if (field->type == WIRE_FIXED32)
			field->integer = cursor_u32(message);
		else
			cursor_fail(message);
		field->bytes.left -= message->left;
	}
	if (!field->number)
		cursor_fail(message);
	return !message->failed;
}

bool protobuf_integers(const struct protobuf_field *field, struct u64_vector *list)
{
	struct cursor packed = field->bytes;
	while (packed.left)
		vector_push(list, cursor_varint(&packed));
	return !packed.failed;
}

bool protobuf_scalars(struct cursor message, uint64_t *values, size_t count)
{
	memset(values, 0, count * sizeof(*values));
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.number < count)
			values[field.number] = field.integer;
	return !message.failed;
}
