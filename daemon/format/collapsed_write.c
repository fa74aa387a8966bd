#include "base/atomic_file.h"
#include "base/clock.h"
#include "format/collapsed.h"
#include "format/collapsed_count.h"
#include "format/paths.h"

/* A file system takes large writes several times as fast as those of a stream's own buffer. */
#define WRITE_SIZE ((size_t)256 << 10)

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

/* Lines come sorted, so each keeps most of the text of the one before. */
struct line {
	const uint32_t *names;
	struct u64_vector ends; /* of each name in `text` */
	struct buffer text;
};

static void line_release(struct line *line)
{
	u64_vector_release(&line->ends);
	buffer_release(&line->text);
}

static void spell_line(const struct paths *paths, uint32_t id, struct line *line)
{
	size_t count, kept = 0;
	const uint32_t *names = paths_line(paths, id, &count);
	while (kept < count && kept < line->ends.count && names[kept] == line->names[kept])
		kept++;
	line->names = names;
	line->ends.count = kept;
	line->text.count = kept ? line->ends.items[kept - 1] : 0;

	for (size_t i = kept; i < count; i++) {
		size_t size;
		const char *name = pool_get(&paths->speller.names, names[i], &size);
		if (i)
			vector_push(&line->text, ';');
		buffer_add(&line->text, name, size);
		vector_push(&line->ends, line->text.count);
	}
	/* Or the line would be a comment. */
	if (count && line->text.items[0] == '#')
		line->text.items[0] = '_';
}

/* The lines after this place in the order lie scattered. */
static void prefetch_lines(const struct paths *paths, size_t place)
{
	enum { AHEAD = 4, NAMES_IN_CACHE_LINE = 16 };
	if (place + AHEAD + AHEAD >= paths->order.count)
		return;
	const uint32_t *ids = paths->order.items + place;
	__builtin_prefetch(&paths->lines.ends.items[ids[AHEAD + AHEAD]]);
	__builtin_prefetch(&paths->weights.items[ids[AHEAD]]);
	size_t count;
	const uint32_t *names = paths_line(paths, ids[AHEAD], &count);
	for (size_t i = 0; i < count; i += NAMES_IN_CACHE_LINE)
		__builtin_prefetch(names + i);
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
	AUTO(line) line = {};
	AUTO(buffer) text = {};
	for (size_t i = 0; i < paths.order.count; i++) {
		uint32_t id = paths.order.items[i];
		prefetch_lines(&paths, i);
		spell_line(&paths, id, &line);
		buffer_add(&text, line.text.items, line.text.count);
		vector_push(&text, ' ');
		spell_count(profile, paths.weights.items[id], &text);
		vector_push(&text, '\n');
		if (text.count < WRITE_SIZE && i + 1 < paths.order.count)
			continue;
		if (fwrite(text.items, 1, text.count, out) < text.count)
			break;
		text.count = 0;
	}
	return stream_flush(out);
}
