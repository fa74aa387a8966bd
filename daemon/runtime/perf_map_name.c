#include "runtime/perf_map_name.h"

#include <ctype.h>

#include "base/text.h"

#define MOST_ENTRY_LENGTH 4096

static const char *const v8_function_tags[] = {
	"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:",
};

/* Where the ":123" at the end of the text starts, or its end. */
static const char *before_number(const char *start, const char *end)
{
	const char *digits = end;
	while (digits > start && isdigit((unsigned char)digits[-1]))
		digits--;
	return digits < end && digits > start && digits[-1] == ':' ? digits - 1 : end;
}

/* Both a name, as in "get size", and a path may hold spaces. */
static const char *find_v8_location(const char *text)
{
	for (const char *space = strchr(text, ' '); space; space = strchr(space + 1, ' '))
		if (space[1] == '/' || text_starts_with(space, " file://"))
			return space;
	return strrchr(text, ' ');
}

static void spell_v8_function(const char *text, struct buffer *out)
{
	text += *text && strchr("~^+*", *text);
	text += *text == '\''; /* specialised to its closure */
	const char *end = text + strlen(text), *space = find_v8_location(text);
	const char *column = space ? before_number(space, end) : end;
	if (column == end) {
		buffer_add_text(out, *text ? text : "(anonymous)");
		return;
	}
	if (before_number(space, column) != column)
		end = column;

	if (space == text)
		buffer_add_text(out, "(anonymous)");
	buffer_add(out, text, space + 1 - text);
	const char *file = space + 1;
	if (!text_starts_with(file, "node:"))
		file = text_basename(file);
	buffer_add(out, file, end - file);
}

/* A lambda's class ends in an address, which differs from run to run. */
static void add_java_name(const char *name, const char *end, struct buffer *out)
{
	while (name < end) {
		if (text_starts_with(name, "$$Lambda$") && isdigit((unsigned char)name[9])) {
			buffer_add_text(out, "$$Lambda");
			name += 9 + strspn(name + 9, "0123456789");
		} else if (strchr("/.", *name) && text_starts_with(name + 1, "0x")) {
			name += 3 + strspn(name + 3, "0123456789abcdef");
		} else {
			vector_push(out, *name == '/' ? '.' : *name);
			name++;
		}
	}
}

/* HotSpot's own: "TYPE package.Class.method(TYPES)". */
static bool spell_hotspot_method(const char *entry, struct buffer *out)
{
	const char *name = strchr(entry, ' '), *open = strchr(entry, '(');
	if (!name || !open || open < name || !text_ends_with(entry, ")"))
		return false;
	name++;
	size_t length = open - name;
	if (!memchr(name, '.', length) || strcspn(name, " :") < length)
		return false;
	add_java_name(name, open, out);
	return true;
}

/* perf-map-agent's: "Lpackage/Class;::method". */
static bool spell_agent_method(const char *entry, struct buffer *out)
{
	const char *class_end = strstr(entry, ";::");
	if (entry[0] != 'L' || !class_end)
		return false;
	add_java_name(entry + 1, class_end, out);
	buffer_printf(out, ".%s", class_end + strlen(";::"));
	return true;
}

void perf_map_spell_name(const char *entry, struct buffer *out)
{
	if (strlen(entry) > MOST_ENTRY_LENGTH) {
		buffer_add(out, entry, MOST_ENTRY_LENGTH);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(v8_function_tags); i++)
		if (text_starts_with(entry, v8_function_tags[i])) {
			spell_v8_function(entry + strlen(v8_function_tags[i]), out);
			return;
		}
	if (!spell_hotspot_method(entry, out) && !spell_agent_method(entry, out))
		buffer_add_text(out, entry);
}
