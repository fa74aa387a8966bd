#include "view/frame_label.h"

#include "base/cleanup.h"
#include "base/text.h"

#define FEWEST_COLUMNS 3

static size_t without_suffix(const char *name)
{
	size_t length = strlen(name);
	bool marked =
		length > 4 && text_starts_with(name + length - 4, "_[") && name[length - 1] == ']';
	return marked ? length - 4 : length;
}

/* Go writes a method as pkg.(*Type).name, and Rust a trait's as <Type as Trait>::name. */
static bool opens_detail(const char *name, size_t at)
{
	return at && strchr("(<", name[at]) && !strchr(".:", name[at - 1]) &&
	       !memmem(name, at, "operator", strlen("operator"));
}

static void drop_details(const char *name, size_t length, struct buffer *text)
{
	unsigned nesting = 0;
	for (size_t at = 0; at < length; at++) {
		if (nesting ? strchr("(<", name[at]) != NULL : opens_detail(name, at))
			nesting++;
		else if (!nesting)
			vector_push(text, name[at]);
		else if (strchr(")>", name[at]) && name[at - 1] != '-')
			nesting--;
	}
	while (text->count && text->items[text->count - 1] == ' ')
		text->count--;
}

static const char *last_two_scopes(const char *name)
{
	const char *starts[2] = { name, name };
	for (const char *next = name; *next && !strchr("<[ ", *next); next++) {
		if (*next == '/' && next[1])
			starts[0] = starts[1] = next + 1;
		if (next[0] == ':' && next[1] == ':') {
			starts[0] = starts[1];
			starts[1] = next + 2;
		}
	}
	return starts[0];
}

void frame_label_shorten(const char *name, struct buffer *text)
{
	AUTO(buffer) plain = {};
	drop_details(name, without_suffix(name), &plain);
	const char *kept = last_two_scopes(buffer_text(&plain));
	buffer_add_text(text, *kept ? kept : name);
}

/* Fonts draw most of what lies past the alphabets twice as wide. */
static size_t character_columns(const char *text, size_t *bytes)
{
	uint32_t character = 0;
	*bytes = text_decode(text, strnlen(text, 4), &character) ?: 1;
	return character >= 0x1100 ? 2 : 1;
}

/* How many bytes fit, and in `columns` how many columns they leave. */
static size_t fitting_bytes(const char *text, size_t *columns)
{
	size_t length = 0;
	while (text[length]) {
		size_t bytes, needed = character_columns(text + length, &bytes);
		if (needed > *columns)
			break;
		*columns -= needed;
		length += bytes;
	}
	return length;
}

size_t frame_label_fit(const char *name, size_t columns, struct buffer *text)
{
	if (columns < FEWEST_COLUMNS)
		return 0;
	size_t left = columns;
	if (!name[fitting_bytes(name, &left)]) {
		buffer_add_text(text, name);
		return left;
	}

	AUTO(buffer) brief = {};
	frame_label_shorten(name, &brief);
	left = columns;
	if (fitting_bytes(buffer_text(&brief), &left) == brief.count) {
		buffer_add(text, brief.items, brief.count);
		return left;
	}
	left = columns - 1;
	buffer_add(text, brief.items, fitting_bytes(brief.items, &left));
	buffer_add_text(text, "…");
	return 0;
}
