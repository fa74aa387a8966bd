#include "format/utf16.h"

#include <errno.h>

#define SAMPLE_BYTES 256
#define LONGEST_CHARACTER 4 /* in either encoding */
#define REPLACEMENT_CHARACTER 0xfffd

enum text_encoding encoding_of(const struct source *source)
{
	if (source_starts_with(source, "\xff\xfe", 2))
		return ENCODING_UTF16LE;
	if (source_starts_with(source, "\xfe\xff", 2))
		return ENCODING_UTF16BE;

	size_t units = (source->left < SAMPLE_BYTES ? source->left : SAMPLE_BYTES) / 2;
	size_t little = 0;
	size_t big = 0;
	for (size_t i = 0; i < units; i++) {
		const char *unit = source->next + 2 * i;
		little += unit[0] && !unit[1];
		big += !unit[0] && unit[1];
	}
	if (little > units / 2)
		return ENCODING_UTF16LE;
	return big > units / 2 ? ENCODING_UTF16BE : ENCODING_UTF8;
}

/* Not iconv, which would have the daemon's one executable load modules for this. */
struct decoder {
	struct source *utf16;
	bool big_endian;
};

static uint32_t peek_unit(const struct decoder *decoder)
{
	const uint8_t *bytes = (const uint8_t *)decoder->utf16->next;
	return bytes[decoder->big_endian] | bytes[!decoder->big_endian] << 8;
}

static uint32_t take_character(struct decoder *decoder)
{
	uint32_t first = peek_unit(decoder);
	source_skip(decoder->utf16, 2);
	if (first < 0xd800 || first >= 0xe000)
		return first;
	uint32_t second = decoder->utf16->left >= 2 ? peek_unit(decoder) : 0;
	if (first >= 0xdc00 || second < 0xdc00 || second >= 0xe000)
		return REPLACEMENT_CHARACTER;
	source_skip(decoder->utf16, 2);
	return 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
}

static size_t encode_utf8(uint32_t character, char *to)
{
	static const uint8_t leads[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
	size_t length = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	for (size_t i = length - 1; i; i--, character >>= 6)
		to[i] = (char)(0x80 | (character & 0x3f));
	to[0] = (char)(leads[length] | character);
	return length;
}

static ssize_t pull_utf8(void *state, char *to, size_t room, struct error *error)
{
	struct decoder *decoder = state;
	size_t length = 0;
	while (length + LONGEST_CHARACTER <= room) {
		int r = source_fill(decoder->utf16, LONGEST_CHARACTER, error);
		if (r < 0)
			return r;
		if (decoder->utf16->left == 1)
			return error_set(error, -EBADMSG,
					 "it is cut off: it ends inside a UTF-16 character");
		if (!decoder->utf16->left)
			break;
		length += encode_utf8(take_character(decoder), to + length);
	}
	return (ssize_t)length;
}

struct source source_from_utf16(struct source *utf16, enum text_encoding encoding)
{
	struct decoder decoder = { utf16, encoding == ENCODING_UTF16BE };
	return (struct source){ .pull = pull_utf8,
				.close = free,
				.state = xmemdup(&decoder, sizeof(decoder)) };
}
