#include "view/function_table.h"

struct tally {
	int64_t self, total;
	size_t last_stack; /* plus one, so that recursion counts once */
};

static void count(struct tally *tally, size_t stack, int64_t value, bool is_self)
{
	if (tally->last_stack != stack + 1)
		value_add(&tally->total, value);
	tally->last_stack = stack + 1;
	if (is_self)
		value_add(&tally->self, value);
}

static void collect(const struct stack_list *list, const struct tally *tallies,
		    struct function_rows *rows)
{
	for (uint32_t id = 0; id < list->names.count; id++)
		if (tallies[id].last_stack)
			vector_push(rows,
				    { stack_list_text(list, id), id, list->names.items[id].kind,
				      tallies[id].self, tallies[id].total });
}

void function_table_build(struct function_table *table, const struct profile *profile,
			  unsigned value, const struct spelling *spelling)
{
	*table = (struct function_table){ .stacks = { .spelling = *spelling,
						      .merge_inlined = true } };
	struct stack_list *list = &table->stacks;
	stack_list_add(list, profile, value);
	table->total = list->totals[0];

	AUTO_FREE struct tally *tallies = xcalloc(list->names.count, sizeof(*tallies));
	int64_t nameless = 0;
	for (size_t i = 0; i < list->stacks.count; i++) {
		const struct named_stack *stack = &list->stacks.items[i];
		if (!stack->depth)
			value_add(&nameless, stack->value);
		else if (stack->depth == stack->head_count)
			count(&tallies[stack->heads[0]], i, stack->value, true);
		for (uint32_t level = stack->head_count; level < stack->depth; level++)
			count(&tallies[stack_list_name(list, stack, level)], i, stack->value,
			      level + 1 == stack->depth);
	}
	collect(list, tallies, &table->rows);
	if (nameless)
		vector_push(&table->rows,
			    { "[no stack]", UINT32_MAX, NAME_MARKER, nameless, nameless });
	function_rows_sort(&table->rows, ORDER_BY_SELF);
}

void function_table_release(struct function_table *table)
{
	function_rows_release(&table->rows);
	stack_list_release(&table->stacks);
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct function_row *a = left, *b = right;
	int by_self = (a->self < b->self) - (a->self > b->self);
	int by_total = (a->total < b->total) - (a->total > b->total);
	int first = *(enum function_order *)order == ORDER_BY_SELF ? by_self : by_total;
	return first ?: (by_self + by_total ?: strcmp(a->name, b->name));
}

void function_rows_sort(struct function_rows *rows, enum function_order order)
{
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &order);
}

void function_table_neighbours(const struct function_table *table, uint32_t id,
			       struct function_rows *callers, struct function_rows *callees)
{
	const struct stack_list *list = &table->stacks;
	AUTO_FREE struct tally *above = xcalloc(list->names.count, sizeof(*above));
	AUTO_FREE struct tally *below = xcalloc(list->names.count, sizeof(*below));

	for (size_t i = 0; i < list->stacks.count; i++) {
		const struct named_stack *stack = &list->stacks.items[i];
		for (uint32_t level = 1; level < stack->depth; level++) {
			uint32_t caller = stack_list_name(list, stack, level - 1);
			uint32_t callee = stack_list_name(list, stack, level);
			bool last = level + 1 == stack->depth;
			if (callee == id)
				count(&above[caller], i, stack->value, last);
			if (caller == id)
				count(&below[callee], i, stack->value, last);
		}
	}
	collect(list, above, callers);
	collect(list, below, callees);
	function_rows_sort(callers, ORDER_BY_TOTAL);
	function_rows_sort(callees, ORDER_BY_TOTAL);
}
