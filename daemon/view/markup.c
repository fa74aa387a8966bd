#include "view/markup.h"

#include "base/text.h"

static const char *replacement(uint32_t character, bool in_json)
{
	switch (character) {
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '&':
		return "&amp;";
	case '"':
		return in_json ? "\\\"" : NULL;
	case '\\':
		return in_json ? "\\\\" : NULL;
	case 0xfffe:
	case 0xffff:
		return "?";
	default:
		return character < 0x20 || (character >= 0x7f && character < 0xa0) ? "?" : NULL;
	}
}

static void write_escaped(const char *text, bool in_json, FILE *out)
{
	const char *end = text + strlen(text), *unwritten = text;
	while (text < end) {
		uint32_t character = (uint8_t)*text < 0x80 ? (uint8_t)*text : 0;
		size_t length = character ? 1 : text_decode(text, end - text, &character) ?: 1;
		const char *instead = replacement(character, in_json);
		if (instead) {
			fwrite_unlocked(unwritten, 1, text - unwritten, out);
			fputs_unlocked(instead, out);
			unwritten = text + length;
		}
		text += length;
	}
	fwrite_unlocked(unwritten, 1, end - unwritten, out);
}

void markup_write_text(const char *text, FILE *out)
{
	write_escaped(text, false, out);
}

void markup_write_json_string(const char *text, FILE *out)
{
	putc_unlocked('"', out);
	write_escaped(text, true, out);
	putc_unlocked('"', out);
}
