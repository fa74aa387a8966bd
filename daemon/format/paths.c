#include "format/paths.h"

#include <inttypes.h>

struct sorted_line {
	const uint32_t *names;
	uint32_t count, id;
};

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct pool *names = context;
	const struct sorted_line *a = left, *b = right;
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (a->names[i] != b->names[i])
			return strcmp(pool_text(names, a->names[i]), pool_text(names, b->names[i]));
	return COMPARE(a->count, b->count);
}

static void sort_lines(struct paths *paths)
{
	size_t count = paths->order.count;
	AUTO_FREE struct sorted_line *lines = xcalloc(count, sizeof(*lines));
	for (uint32_t id = 0; id < count; id++) {
		size_t length;
		const uint32_t *names = paths_line(paths, id, &length);
		lines[id] = (struct sorted_line){ names, length, id };
	}
	qsort_r(lines, count, sizeof(*lines), compare_lines, &paths->speller.names);
	for (size_t i = 0; i < count; i++)
		paths->order.items[i] = lines[i].id;
}

struct paths paths_of(const struct profile *profile, unsigned value,
		      const struct spelling *spelling, void (*tidy)(struct buffer *name))
{
	struct paths paths = { .speller = speller_for(profile, spelling) };
	paths.speller.tidy = tidy;
	const struct id_vector *names = &paths.speller.path;

	for (size_t row = 0; row < profile->rows.count; row++) {
		int64_t weight = profile_values(profile, row)[value];
		if (!weight)
			continue;
		speller_row(&paths.speller, &profile->rows.items[row]);
		uint32_t line = pool_intern(&paths.lines, names->items,
					    names->count * sizeof(*names->items));
		if (line == paths.weights.count) {
			vector_push(&paths.weights, 0);
			vector_push(&paths.order, line);
		}
		paths.weights.items[line] = value_sum(paths.weights.items[line], weight);
	}
	sort_lines(&paths);
	return paths;
}

void paths_release(struct paths *paths)
{
	speller_release(&paths->speller);
	pool_release(&paths->lines);
	free(paths->weights.items);
	id_vector_release(&paths->order);
}

void spell_value(int64_t value, unsigned decimals, struct buffer *text)
{
	uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	uint64_t scale = value_scale(decimals);
	buffer_printf(text, "%s%" PRIu64, value < 0 ? "-" : "", size / scale);
	if (size % scale == 0)
		return;
	buffer_printf(text, ".%0*" PRIu64, (int)decimals, size % scale);
	while (text->items[text->count - 1] == '0')
		text->count--;
}
