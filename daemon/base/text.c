#include "base/text.h"

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t tail = strlen(suffix);
	return length >= tail && text_equal(text + length - tail, suffix);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

size_t text_decode(const char *bytes, size_t size, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	if (!size)
		return 0;

	uint8_t lead = bytes[0];
	if (lead < 0x80) {
		*character = lead;
		return 1;
	}
	size_t length = (lead >= 0xc0) * 2 + (lead >= 0xe0) + (lead >= 0xf0);
	if (!length || lead >= 0xf8 || length > size)
		return 0;

	uint32_t value = lead & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	*character = value;
	return length;
}

void text_make_printable(char *text, bool keep_newlines)
{
	for (char *end = text + strlen(text); text < end;) {
		uint32_t c = 0;
		size_t length = text_decode(text, end - text, &c);
		bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
		if (length && (!control || (keep_newlines && c == '\n')))
			text += length;
		else
			*text++ = '?';
	}
}
