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
	free(tally->last_series.items);
}

static uint32_t find_series(struct tally *tally, uint32_t stack, uint32_t labels)
{
	struct last_series *last = &tally->last_series.items[stack];
	if (!last->series || last->labels != labels) {
		uint32_t entry[TABLE_MAX_WIDTH] = { stack, labels };
		*last = (struct last_series){ labels, tables_intern(&tally->sum->tables,
								    TABLE_SERIES, entry) };
		while (tally->weights.count <= last->series)
			vector_push(&tally->weights, {});
	}
	return last->series;
}

/* A few at a time, so that their waits for memory overlap. */
struct batch {
	size_t count;
	struct {
		uint32_t stack, labels, series;
		struct weight weight;
	} items[64];
};

static void prefetch_series(const struct tally *tally, const struct batch *batch)
{
	uint32_t wanted[ARRAY_SIZE(batch->items)][2];
	size_t count = 0;
	for (size_t i = 0; i < batch->count; i++) {
		const struct last_series *last = &tally->last_series.items[batch->items[i].stack];
		wanted[count][SERIES_STACK] = batch->items[i].stack;
		wanted[count][SERIES_LABELS] = batch->items[i].labels;
		count += !last->series | (last->labels != batch->items[i].labels);
	}
	tables_prefetch(&tally->sum->tables, TABLE_SERIES, wanted[0], count);
}

static void add_batch(struct tally *tally, struct batch *batch)
{
	prefetch_series(tally, batch);
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t series = find_series(tally, batch->items[i].stack, batch->items[i].labels);
		__builtin_prefetch(&tally->weights.items[series]);
		batch->items[i].series = series;
	}
	for (size_t i = 0; i < batch->count; i++)
		weight_add(&tally->weights.items[batch->items[i].series], batch->items[i].weight);
	batch->count = 0;
}

static void copy_weights(struct tally *tally, const struct tables *from,
			 const struct weight *weights)
{
	enum { AHEAD = 32 };
	AUTO(copier) copier = copier_between(&tally->sum->tables, from, tally->dropped_identity);
	copier_copy_stacks(&copier, weights, tally->rare_below);
	while (tally->last_series.count < tables_count(copier.to, TABLE_STACKS))
		vector_push(&tally->last_series, {});

	struct batch batch = {};
	for (uint32_t id = 0, count = tables_count(from, TABLE_SERIES); id < count; id++) {
		if (!weights[id].samples && !weights[id].cpu_ns)
			continue;
		const uint32_t *entry = tables_entry(from, TABLE_SERIES, id);
		if (id + AHEAD < count)
			copier_prefetch_series(&copier, id + AHEAD);
		uint32_t stack = copier_copy(&copier, TABLE_STACKS, entry[SERIES_STACK]);
		__builtin_prefetch(&tally->last_series.items[stack]);
		batch.items[batch.count].stack = stack;
		batch.items[batch.count].labels =
			copier_copy(&copier, TABLE_LABELS, entry[SERIES_LABELS]);
		batch.items[batch.count++].weight = weights[id];
		if (batch.count == ARRAY_SIZE(batch.items))
			add_batch(tally, &batch);
	}
	add_batch(tally, &batch);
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

static void drop_detail(struct tally *tally)
{
	if (tally->dropped_identity)
		tally->rare_below = tally->rare_below ? tally->rare_below * 2 : 2;
	tally->dropped_identity = true;

	/* Only the old tables and weights need to be in memory beside the new. */
	tables_drop_index(&tally->sum->tables);
	free(tally->last_series.items);
	memset(&tally->last_series, 0, sizeof(tally->last_series));
	AUTO(tally) before = *tally;
	tally->sum = segment_new();
	memset(&tally->weights, 0, sizeof(tally->weights));
	if (before.weights.count)
		copy_weights(tally, &before.sum->tables, before.weights.items);
}

/* Label sets alone may exceed the limit, so this ends once no stack is left to fold. */
static void shrink(struct tally *tally)
{
	while (exceeds(tally, tally->limit) && tally->rare_below <= total_samples(tally))
		drop_detail(tally);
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

static size_t count_weighed(const struct tables *tables, const struct weight *weights)
{
	size_t count = 0;
	for (uint32_t id = 1; id < tables_count(tables, TABLE_SERIES); id++)
		count += (weights[id].samples | weights[id].cpu_ns) != 0;
	return count;
}

void tally_add(struct tally *tally, const struct tables *from, struct weight *weights,
	       const struct selection *selection)
{
	if (selection && selection->terms.count)
		drop_unselected(from, weights, selection);
	/* The slack keeps shrinking rare. What is sure to go is not copied first. */
	uint64_t slack_limit = 2 * (uint64_t)tally->limit;
	bool too_many = !tally->dropped_identity &&
			tables_count(from, TABLE_SERIES) > slack_limit &&
			count_weighed(from, weights) > slack_limit;
	if (too_many)
		drop_detail(tally);
	copy_weights(tally, from, weights);
	if (too_many || exceeds(tally, slack_limit))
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
