#include "profile/during.h"

#include "profile/side_tables.h"

/* Half-open. */
struct stretch {
	uint32_t owner;
	int64_t start_ns, end_ns;
};

/* Once joined, they are in order and apart. */
DEFINE_VECTOR(stretches, struct stretch);

static int earlier_first(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;
	return COMPARE(a->owner, b->owner) ?: COMPARE(a->start_ns, b->start_ns);
}

static void join(struct stretches *list)
{
	if (!list->count)
		return;
	vector_sort(list, earlier_first);
	struct stretch *last = list->items;
	vector_for_each (next, list) {
		if (next->owner != last->owner || next->start_ns > last->end_ns)
			*++last = *next;
		else if (next->end_ns > last->end_ns)
			last->end_ns = next->end_ns;
	}
	list->count = last - list->items + 1;
}

/* How many come before the moment, or hold it. */
static size_t count_begun(const struct stretches *list, uint32_t owner, int64_t time_ns)
{
	size_t low = 0, high = list->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (earlier_first(&list->items[middle], &(struct stretch){ owner, time_ns }) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* `count` moments, `period_ns` apart, of which `last_ns` is the last. */
struct ticks {
	int64_t last_ns, count, period_ns;
};

static int64_t ticks_since(const struct ticks *ticks, int64_t time_ns)
{
	if (time_ns > ticks->last_ns)
		return 0;
	uint64_t earlier = ((uint64_t)ticks->last_ns - time_ns) / ticks->period_ns;
	return earlier < (uint64_t)ticks->count ? (int64_t)earlier + 1 : ticks->count;
}

static int64_t ticks_inside(const struct stretches *list, uint32_t owner, const struct ticks *ticks)
{
	int64_t inside = 0;
	for (size_t i = count_begun(list, owner, ticks->last_ns); i--;) {
		const struct stretch *stretch = &list->items[i];
		int64_t later = ticks_since(ticks, stretch->end_ns);
		if (stretch->owner != owner || later == ticks->count)
			break;
		inside += ticks_since(ticks, stretch->start_ns) - later;
	}
	return inside;
}

/* A wait is one row at its end, which stands for a tick in each period of its length. */
static struct ticks ticks_of(const struct profile *profile, size_t row)
{
	struct ticks one = { profile->rows.items[row].time_ns, 1, 1 };
	int samples = profile_find_value_type(profile, "samples", "count");
	int wall = profile_find_value_type(profile, "wall", "nanoseconds");
	if (samples < 0 || wall < 0)
		return one;
	const int64_t *values = profile_values(profile, row);
	if (values[samples] <= 1 || values[wall] < values[samples])
		return one;
	return (struct ticks){ one.last_ns, values[samples], values[wall] / values[samples] };
}

struct cut {
	const struct span_tree *tree;
	enum during_scope scope;
	/* A thread cannot begin or end a span while it waits, so its own hold a wait whole. */
	struct stretches own;
	struct stretches others; /* by thread or process, as the scope is */
	struct importer importer;
};

static void cut_release(struct cut *cut)
{
	stretches_release(&cut->own);
	stretches_release(&cut->others);
	importer_release(&cut->importer);
}

static uint32_t scope_of(const struct cut *cut, struct owner owner)
{
	return cut->scope == DURING_PROCESS ? owner.process : owner.thread;
}

static void list_stretches(struct cut *cut, const struct id_vector *spans)
{
	vector_for_each (id, spans) {
		const struct profile_span *span = span_at(cut->tree, *id);
		struct owner owner = span_owner(cut->tree, *id);
		if (!span->end_tid)
			vector_push(&cut->own, { owner.thread, span->start_ns, span_end(span) });
		vector_push(&cut->others, { scope_of(cut, owner), span->start_ns, span_end(span) });
	}
	join(&cut->own);
	join(&cut->others);
}

static void copy_rows(struct cut *cut)
{
	const struct profile *from = cut->tree->profile;
	AUTO_FREE int64_t *values = xcalloc(from->value_types.count, sizeof(*values));
	for (size_t i = 0; i < from->rows.count; i++) {
		struct profile_row row = from->rows.items[i];
		struct owner owner = cut->tree->owners[row.labels];
		struct ticks ticks = ticks_of(from, i);
		int64_t inside = ticks.count;
		if (!ticks_inside(&cut->own, owner.thread, &(struct ticks){ row.time_ns, 1, 1 }))
			inside = ticks_inside(&cut->others, scope_of(cut, owner), &ticks);
		if (!inside || !row.time_ns)
			continue;
		for (size_t v = 0; v < from->value_types.count; v++)
			values[v] = (int64_t)((__int128)profile_values(from, i)[v] * inside /
					      ticks.count);
		row.stack = import_stack(&cut->importer, row.stack);
		row.labels = import_labels(&cut->importer, row.labels);
		profile_add(cut->importer.into, &row, values);
	}
}

static void copy_spans(struct cut *cut, const struct id_vector *spans)
{
	const struct span_tree *tree = cut->tree;
	AUTO_FREE bool *kept = xcalloc(tree->order.count, sizeof(*kept));
	vector_for_each (id, spans)
		kept[*id] = true;
	vector_for_each (id, &tree->order)
		kept[*id] |= tree->links[*id].parent != NO_SPAN && kept[tree->links[*id].parent];
	for (size_t id = 0; id < tree->order.count; id++)
		if (kept[id])
			import_span(&cut->importer, span_at(tree, id));
}

struct profile *profile_during(const struct span_tree *tree, const struct id_vector *spans,
			       enum during_scope scope)
{
	struct profile *part = profile_new_with_header(tree->profile);
	AUTO(cut) cut = { tree, scope, .importer = { part, tree->profile } };
	list_stretches(&cut, spans);
	copy_rows(&cut);
	copy_spans(&cut, spans);
	vector_for_each (reading, &tree->profile->readings)
		import_reading(&cut.importer, reading);
	return part;
}
