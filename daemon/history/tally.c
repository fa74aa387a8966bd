#include "history/tally.h"

#include "history/copier.h"

struct tally tally_new(unsigned limit)
{
	return (struct tally){ .sum = segment_new(), .limit = limit };
}

void tally_release(struct tally *tally)
{
	segment_free(tally->sum);
	free(tally->weights.items);
}

static void copy_weights(struct tally *tally, const struct tables *from,
			 const struct weight *weights)
{
	AUTO(copier) copier = copier_between(&tally->sum->tables, from, tally->dropped_identity);
	if (tally->rare_below)
		copier_fold_rare(&copier, weights, tally->rare_below);
	for (uint32_t id = 0, count = tables_count(from, TABLE_SERIES); id < count; id++) {
		if (!weights[id].samples && !weights[id].cpu_ns)
			continue;
		uint32_t series = copier_copy(&copier, TABLE_SERIES, id);
		while (tally->weights.count <= series)
			vector_push(&tally->weights, {});
		weight_add(&tally->weights.items[series], weights[id]);
	}
}

static bool exceeds(const struct tally *tally, uint64_t limit)
{
	enum { FRAMES_FOR_EACH_SERIES = 16 };
	return tally->weights.count > limit + 1 ||
	       tables_count(&tally->sum->tables, TABLE_STACKS) >
		       (limit + TABLE_MAX_CHAIN) * FRAMES_FOR_EACH_SERIES;
}

static uint64_t total_samples(const struct tally *tally)
{
	uint64_t total = 0;
	vector_for_each (weight, &tally->weights)
		total += weight->samples;
	return total;
}

/* Label sets alone may exceed the limit, so this ends once no stack is left to fold. */
static void shrink(struct tally *tally)
{
	while (exceeds(tally, tally->limit) && tally->rare_below <= total_samples(tally)) {
		if (tally->dropped_identity)
			tally->rare_below = tally->rare_below ? tally->rare_below * 2 : 2;
		tally->dropped_identity = true;

		AUTO(tally) before = *tally;
		tally->sum = segment_new();
		memset(&tally->weights, 0, sizeof(tally->weights));
		copy_weights(tally, &before.sum->tables, before.weights.items);
	}
}

struct label_set {
	const struct tables *tables;
	uint32_t id;
};

static const char *label_of(const char *key, void *context)
{
	const struct label_set *set = context;
	return tables_label(set->tables, set->id, key);
}

static void drop_unselected(const struct tables *tables, struct weight *weights,
			    const struct selection *selection)
{
	enum { UNJUDGED, WANTED, UNWANTED };
	AUTO_FREE uint8_t *verdicts = xcalloc(tables_count(tables, TABLE_LABELS), 1);
	for (uint32_t id = 0, count = tables_count(tables, TABLE_SERIES); id < count; id++) {
		struct label_set set = { tables,
					 tables_entry(tables, TABLE_SERIES, id)[SERIES_LABELS] };
		if (!weights[id].samples && !weights[id].cpu_ns)
			continue;
		if (verdicts[set.id] == UNJUDGED)
			verdicts[set.id] =
				selection_matches(selection, label_of, &set) ? WANTED : UNWANTED;
		if (verdicts[set.id] == UNWANTED)
			weights[id] = (struct weight){};
	}
}

void tally_add(struct tally *tally, const struct tables *from, struct weight *weights,
	       const struct selection *selection)
{
	if (selection && selection->terms.count)
		drop_unselected(from, weights, selection);
	copy_weights(tally, from, weights);
	/* The slack keeps shrinking rare. */
	if (exceeds(tally, 2 * (uint64_t)tally->limit))
		shrink(tally);
}

struct segment *tally_finish(struct tally *tally, const struct slot *slot, struct cursor notes)
{
	shrink(tally);
	AUTO(row_vector) rows = {};
	vector_for_each (weight, &tally->weights)
		if (weight->samples || weight->cpu_ns)
			vector_push(&rows, { weight - tally->weights.items, *weight });
	segment_add_slot(tally->sum, slot, notes, &rows);
	return TAKE(tally->sum);
}
