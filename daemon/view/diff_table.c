#include "view/diff_table.h"

#include <math.h>

static int larger_change_first(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;
	return (fabs(a->change) < fabs(b->change)) - (fabs(a->change) > fabs(b->change))
		       ?: strcmp(a->name, b->name);
}

static void join_side(struct diff_table *table, struct pool *names, enum side side)
{
	vector_for_each (function, &table->sides[side].rows) {
		uint32_t id = pool_intern(names, function->name, strlen(function->name));
		if (id == table->rows.count)
			vector_push(&table->rows, { function->name, function->kind });
		value_add(&table->rows.items[id].self[side], function->self);
		value_add(&table->rows.items[id].total[side], function->total);
	}
}

void diff_table_build(struct diff_table *table, const struct comparison *comparison,
		      const struct spelling *spelling, enum function_order order)
{
	*table = (struct diff_table){ comparison, order };
	AUTO(pool) names = {};
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		function_table_build(&table->sides[side], comparison->profiles[side],
				     comparison->measures[side].value, spelling);
		table->totals[side] = table->sides[side].total;
		join_side(table, &names, side);
	}
	vector_for_each (row, &table->rows)
		row->change = comparison_change(comparison,
						order == ORDER_BY_SELF ? row->self : row->total);
	if (table->rows.count)
		qsort(table->rows.items, table->rows.count, sizeof(struct diff_row),
		      larger_change_first);
}

void diff_table_release(struct diff_table *table)
{
	free(table->rows.items);
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		function_table_release(&table->sides[side]);
}
