#include "view/line_table.h"

#include "base/pool.h"

struct tally {
	uint32_t owner, line;
	int64_t self, total;
	size_t last_row; /* plus one */
};
DEFINE_VECTOR(tally_list, struct tally);

/* Tallies, found by a key. */
struct tallies {
	struct pool keys;
	struct tally_list list;
};

static void tallies_release(struct tallies *tallies)
{
	pool_release(&tallies->keys);
	tally_list_release(&tallies->list);
}

static uint32_t find_tally(struct tallies *tallies, const uint32_t key[3], struct tally fresh)
{
	uint32_t id = pool_intern(&tallies->keys, key, 3 * sizeof(*key));
	if (id == tallies->list.count)
		vector_push(&tallies->list, fresh);
	return id;
}

static void count(struct tally *tally, size_t row, int64_t value, bool is_self)
{
	value_add(&tally->total, tally->last_row == row + 1 ? 0 : value);
	value_add(&tally->self, is_self ? value : 0);
	tally->last_row = row + 1;
}

static void count_rows(const struct profile *profile, unsigned value, const bool *chosen,
		       struct tallies *functions, struct tallies *lines)
{
	for (size_t row = 0; row < profile->rows.count; row++) {
		size_t depth;
		const uint32_t *stack =
			profile_stack(profile, profile->rows.items[row].stack, &depth);
		int64_t weight = profile_values(profile, row)[value];
		for (size_t i = 0; weight && i < depth; i++) {
			if (!chosen[stack[i]])
				continue;
			const struct profile_frame *frame = &profile->frames.items[stack[i]];
			const struct profile_function *function =
				&profile->functions.items[frame->function];
			uint32_t owner = find_tally(functions,
						    (uint32_t[]){ function->name, function->file,
								  function->start_line },
						    (struct tally){ .owner = frame->function });
			uint32_t line = find_tally(lines, (uint32_t[]){ owner, frame->line, 0 },
						   (struct tally){ owner, frame->line });
			count(&functions->list.items[owner], row, weight, i + 1 == depth);
			count(&lines->list.items[line], row, weight, i + 1 == depth);
		}
	}
}

static int by_line(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	return (a->line > b->line) - (a->line < b->line);
}

static int heavier_first(const void *left, const void *right)
{
	const struct function_lines *a = left, *b = right;
	return (a->total < b->total) - (a->total > b->total)
		       ?: (a->function > b->function) - (a->function < b->function);
}

void line_table_build(struct line_table *table, const struct profile *profile, unsigned value,
		      const bool *chosen)
{
	AUTO(tallies) functions = {};
	AUTO(tallies) lines = {};
	*table = (struct line_table){};
	count_rows(profile, value, chosen, &functions, &lines);
	if (!functions.list.count || !lines.list.count)
		return;

	for (size_t i = 0; i < functions.list.count; i++) {
		const struct tally *function = &functions.list.items[i];
		vector_push(&table->functions,
			    { function->owner, function->self, function->total });
	}
	qsort(lines.list.items, lines.list.count, sizeof(struct tally), by_line);
	vector_for_each (line, &lines.list)
		vector_push(&table->functions.items[line->owner].lines,
			    { line->line, line->self, line->total });
	qsort(table->functions.items, table->functions.count, sizeof(struct function_lines),
	      heavier_first);
}

void line_table_release(struct line_table *table)
{
	vector_for_each (function, &table->functions)
		free(function->lines.items);
	free(table->functions.items);
	*table = (struct line_table){};
}
