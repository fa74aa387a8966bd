#include "format/paths.h"

#include <inttypes.h>

/*
 * Lines start alike for dozens of names. So each notes how many it shares with the one before it,
 * which decides most steps of a merge without a look at either line.
 */
struct sorted_line {
	const uint32_t *names;
	uint32_t count, id;
	uint32_t shared;
};

/* Both note what they share with the line last merged; the loser then does so with the winner. */
static bool comes_first(const struct pool *names, struct sorted_line *a, struct sorted_line *b)
{
	if (a->shared != b->shared)
		return a->shared > b->shared;
	uint32_t at = a->shared;
	while (at < a->count && at < b->count && a->names[at] == b->names[at])
		at++;
	bool first = at == a->count ||
		     (at < b->count &&
		      strcmp(pool_text(names, a->names[at]), pool_text(names, b->names[at])) < 0);
	(first ? b : a)->shared = at;
	return first;
}

// NOLINTNEXTLINE(misc-no-recursion): it halves.
static void merge_sort(const struct pool *names, struct sorted_line *lines, size_t count,
		       struct sorted_line *spare)
{
	if (count < 2)
		return;
	size_t half = count / 2;
	merge_sort(names, lines, half, spare);
	merge_sort(names, lines + half, count - half, spare);

	struct sorted_line *a = memcpy(spare, lines, half * sizeof(*lines)), *b = lines + half;
	for (struct sorted_line *next = lines; a < spare + half; next++)
		*next = b == lines + count || comes_first(names, a, b) ? *a++ : *b++;
}

static void sort_lines(struct paths *paths)
{
	size_t count = paths->order.count;
	AUTO_FREE struct sorted_line *lines = xcalloc(count + count / 2, sizeof(*lines));
	for (uint32_t id = 0; id < count; id++) {
		size_t length;
		const uint32_t *names = paths_line(paths, id, &length);
		lines[id] = (struct sorted_line){ names, length, id };
	}
	merge_sort(&paths->speller.names, lines, count, lines + count);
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
