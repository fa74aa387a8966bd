#include "sandbox/names_wire.h"

static void encode_string(struct buffer *out, const char *text)
{
	if (text)
		buffer_add(out, text, strnlen(text, WIRE_MAX_STRING));
	buffer_add(out, "", 1);
}

static const char *decode_string(struct cursor *in)
{
	const char *text = cursor_string(in);
	if (strlen(text) > WIRE_MAX_STRING)
		cursor_fail(in);
	return *text ? text : NULL;
}

void names_encode(struct buffer *out, const struct code_names *names)
{
	buffer_add_varint(out, names->address);
	buffer_add_varint(out, names->function_start);
	buffer_add_varint(out, names->count);
	for (unsigned i = 0; i < names->count; i++) {
		encode_string(out, names->frames[i].name);
		encode_string(out, names->frames[i].file);
		buffer_add_varint(out, names->frames[i].line);
		buffer_add_varint(out, names->frames[i].start_line);
	}
}

void names_encode_plain(struct buffer *out, uint64_t address, uint64_t start, const char *name)
{
	struct code_names names = { .address = address, .function_start = start, .count = 1 };
	names.frames[0].name = name;
	names_encode(out, &names);
}

bool names_decode(struct cursor *in, struct code_names *names)
{
	names->address = cursor_varint(in);
	names->function_start = cursor_varint(in);
	uint64_t count = cursor_varint(in);
	if (count < 1 || count > CODE_MAX_FRAMES)
		return false;
	names->count = count;
	for (struct source_frame *frame = names->frames; frame < names->frames + count; frame++) {
		frame->name = decode_string(in);
		frame->file = decode_string(in);
		frame->line = cursor_varint(in);
		frame->start_line = cursor_varint(in);
	}
	return !in->failed;
}
