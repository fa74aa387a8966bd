#include "history/row_sum.h"

#include "history/activity.h"

void row_sum_wait(struct row_sum *sum)
{
	errand_release(&sum->errand);
	slot_list_release(&sum->slots);
}

void row_sum_release(struct row_sum *sum)
{
	row_sum_wait(sum);
	tally_release(&sum->tally);
	no_match_release(&sum->no_match);
}

/* Whoever follows the history with a cursor expects quiet spells. */
bool row_sum_may_be_mistyped(const struct row_sum *sum)
{
	const struct history_query *query = sum->query;
	return query->selection && query->selection->terms.count && !query->after_slot &&
	       !sum->tally.weights.count;
}

static void add_slots(void *context)
{
	struct row_sum *sum = context;
	const struct history_query *query = sum->query;
	if (query->activity) {
		vector_for_each (slot, &sum->slots)
			activity_add_slot(query->activity, sum->segment, *slot);
		return;
	}

	const struct tables *tables = &sum->segment->tables;
	AUTO_FREE struct weight *weights =
		xcalloc_dense(tables_count(tables, TABLE_SERIES), sizeof(*weights));
	vector_for_each (slot, &sum->slots)
		slot_weigh(sum->segment, *slot, weights);
	if (row_sum_may_be_mistyped(sum))
		no_match_add(&sum->no_match, query->selection, tables, weights);
	tally_add(&sum->tally, tables, weights, query->selection);
}

void row_sum_add(struct row_sum *sum, const struct segment *segment, struct slot_list *slots)
{
	row_sum_wait(sum);
	sum->segment = segment;
	sum->slots = TAKE_LEAVING(*slots, (struct slot_list){});
	if (sum->slots.count && (segment->data.count < ROW_SUM_LEAST_ERRAND_BYTES ||
				 !errand_start(&sum->errand, add_slots, sum)))
		add_slots(sum);
}
