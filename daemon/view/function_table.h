/* Self and total weight for each function, and the weight of the calls between functions. */
#pragma once

#include "view/stack_list.h"

struct function_row {
	const char *name;
	uint32_t id; /* the name's, in the table's stack list */
	enum name_kind kind;
	int64_t self; /* of the stacks that end in it */
	int64_t total; /* of the stacks that hold it, however many times */
};
DEFINE_VECTOR(function_rows, struct function_row);

enum function_order { ORDER_BY_SELF, ORDER_BY_TOTAL };

/*
 * Inlined calls count towards their function. A process gets a row only for samples that have no
 * frames, so that the self weights add up to `total`.
 */
struct function_table {
	struct function_rows rows;
	int64_t total;
	struct stack_list stacks;
};

/* Rows come heaviest first, by self. `profile` must not change while the table lives. */
void function_table_build(struct function_table *table, const struct profile *profile,
			  unsigned value, const struct spelling *spelling);
void function_table_release(struct function_table *table);

/* Heaviest first; ties go by the other column, then by name. */
void function_rows_sort(struct function_rows *rows, enum function_order order);

/*
 * The direct callers and callees of the function `id`, heaviest first. In both, `total` is the
 * weight of the stacks that hold that call, and `self` of those that end in it.
 */
void function_table_neighbours(const struct function_table *table, uint32_t id,
			       struct function_rows *callers, struct function_rows *callees);
