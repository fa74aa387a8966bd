#include "base/atomic_file.h"
#include "base/clock.h"
#include "format/collapsed.h"
#include "format/collapsed_count.h"
#include "format/paths.h"

/* Changes what a reader would take for the end of a frame, for a count or for padding. */
static void tidy_name(struct buffer *name)
{
	if (!name->count)
		buffer_add_text(name, "[unknown]");
	char *text = buffer_text(name);
	for (char *semicolon = text; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';

	char *last_space = strrchr(text, ' ');
	struct collapsed_count count;
	if (last_space && (!last_space[1] ||
			   collapsed_parse_count(last_space + 1, strlen(last_space + 1), &count)))
		*last_space = '_';
	if (text[0] == ' ')
		text[0] = '_';
}

static void spell_line(const struct paths *paths, uint32_t line, struct buffer *text)
{
	size_t count;
	const uint32_t *names = paths_line(paths, line, &count);
	for (size_t i = 0; i < count; i++) {
		size_t size;
		const char *name = pool_get(&paths->speller.names, names[i], &size);
		if (i)
			vector_push(text, ';');
		buffer_add(text, name, size);
	}
	/* Or the line would be a comment. */
	if (count && text->items[0] == '#')
		text->items[0] = '_';
}

/* Wall time is written in whole microseconds, as other tools' off-CPU stacks are. */
static void spell_count(const struct profile *profile, int64_t value, struct buffer *text)
{
	if ((int)profile->shown_value == profile_find_value_type(profile, "wall", "nanoseconds"))
		value = value_sum(value, NS_PER_US / 2) / NS_PER_US;
	spell_value(value, profile->value_types.items[profile->shown_value].decimals, text);
}

int collapsed_write(const struct profile *profile, const struct spelling *spelling, FILE *out)
{
	AUTO(paths) paths = paths_of(profile, profile->shown_value, spelling, tidy_name);
	AUTO(buffer) text = {};
	vector_for_each (line, &paths.order) {
		text.count = 0;
		spell_line(&paths, *line, &text);
		vector_push(&text, ' ');
		spell_count(profile, paths.weights.items[*line], &text);
		vector_push(&text, '\n');
		if (fwrite(text.items, 1, text.count, out) < text.count)
			break;
	}
	return stream_flush(out);
}
