#include "format/paths.h"

#include <inttypes.h>

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct paths *paths = context;
	size_t a_count;
	size_t b_count;
	const uint32_t *a = paths_line(paths, *(const uint32_t *)left, &a_count);
	const uint32_t *b = paths_line(paths, *(const uint32_t *)right, &b_count);
	for (size_t i = 0; i < a_count && i < b_count; i++)
		if (a[i] != b[i])
			return strcmp(pool_text(&paths->speller.names, a[i]),
				      pool_text(&paths->speller.names, b[i]));
	return (a_count > b_count) - (a_count < b_count);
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
	if (paths.order.count)
		qsort_r(paths.order.items, paths.order.count, sizeof(*paths.order.items),
			compare_lines, &paths);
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
