#include "view/frame_label.h"

#include <ctype.h>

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
	size_t at = strcspn(name, "(<");
	buffer_add(text, name, at < length ? at : length);
	for (unsigned nesting = 0; at < length; at++) {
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

struct scopes {
	const char *outer, *last;
};

/* A dot ends a scope only before or after a class, so that `copy.isra.0` and `app.js` stay whole.
 */
static struct scopes last_two_scopes(const char *name)
{
	struct scopes scopes = { name, name };
	for (const char *next = name, *end = name + strcspn(name, "<[ "); next < end; next++) {
		if (*next != '/' && *next != ':' && *next != '.')
			continue;
		bool in_class = isupper((uint8_t)*scopes.last) || *scopes.last == '(';
		if (*next == '/' && next[1])
			scopes = (struct scopes){ next + 1, next + 1 };
		else if (next[0] == ':' && next[1] == ':' && next[2])
			scopes = (struct scopes){ scopes.last, next + 2 };
		else if (*next == '.' && (isupper((uint8_t)next[1]) || next[1] == '(' ||
					  (in_class && next[1] && !isdigit((uint8_t)next[1]))))
			scopes = (struct scopes){ scopes.last, next + 1 };
	}
	return scopes;
}

size_t frame_label_shorten(const char *name, struct buffer *text)
{
	AUTO(buffer) plain = {};
	drop_details(name, without_suffix(name), &plain);
	struct scopes scopes = last_two_scopes(buffer_text(&plain));
	buffer_add_text(text, *scopes.outer ? scopes.outer : name);
	return scopes.last - scopes.outer;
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
	AUTO_FREE char *whole = xstrndup(name, without_suffix(name));
	AUTO(buffer) brief = {};
	size_t last_scope = frame_label_shorten(name, &brief);
	const char *shortest = buffer_text(&brief) + last_scope;

	const char *forms[] = { whole, brief.items, shortest };
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t left = columns;
		if (!forms[i][fitting_bytes(forms[i], &left)]) {
			buffer_add_text(text, forms[i]);
			return left;
		}
	}
	size_t room = columns - 1;
	buffer_add(text, shortest, fitting_bytes(shortest, &room));
	buffer_add_text(text, "…");
	return 0;
}
