/* What `flamed diff` says of two profiles: each function's weight on both sides. */
#pragma once

#include "view/comparison.h"
#include "view/function_table.h"

struct diff_row {
	const char *name;
	enum name_kind kind;
	int64_t self[SIDE_COUNT], total[SIDE_COUNT]; /* as stored; see comparison_amount() */
	double change; /* in the column that the table is ordered by */
};

struct diff_table {
	const struct comparison *comparison;
	enum function_order order;
	int64_t totals[SIDE_COUNT];
	VECTOR(struct diff_row) rows; /* the largest change first, whichever its sign */
	struct function_table sides[SIDE_COUNT];
};

void diff_table_build(struct diff_table *table, const struct comparison *comparison,
		      const struct spelling *spelling, enum function_order order);
void diff_table_release(struct diff_table *table);

/* `limit` is for the gains, and again for the losses. */
void diff_table_print(const struct diff_table *table, size_t limit, FILE *out);
void diff_table_print_json(const struct diff_table *table, size_t limit, FILE *out);
