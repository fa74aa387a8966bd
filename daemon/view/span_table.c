#include "view/span_table.h"

#include "base/pair_map.h"
#include "profile/span_tree.h"

/* Stands for the begin or the end of a span where an event's name would. */
#define EDGE UINT32_MAX

/* How far the breakdown of one span has come. */
struct progress {
	int64_t nested_until_ns;
	uint32_t last_event; /* plus one */
};

struct builder {
	struct span_table *table;
	struct span_tree tree;
	bool *first; /* by span */
	struct progress *progress; /* by span */
	/* Places, plus one. */
	struct id_vector rows, events; /* by name */
	struct pair_map nested, phases, gaps, last_loose_events;
};

static void builder_release(struct builder *builder)
{
	span_tree_release(&builder->tree);
	free(builder->first);
	free(builder->progress);
	id_vector_release(&builder->rows);
	id_vector_release(&builder->events);
	pair_map_release(&builder->nested);
	pair_map_release(&builder->phases);
	pair_map_release(&builder->gaps);
	pair_map_release(&builder->last_loose_events);
}

static void release_parts(struct span_parts *parts)
{
	vector_for_each (part, parts)
		distribution_release(&part->lengths);
	span_parts_release(parts);
}

void span_table_release(struct span_table *table)
{
	vector_for_each (row, &table->rows) {
		distribution_release(&row->calls);
		distribution_release(&row->warmup);
		distribution_release(&row->steady);
		release_parts(&row->nested);
		release_parts(&row->phases);
	}
	free(table->rows.items);
	free(table->events.items);
	release_parts(&table->gaps);
	*table = (struct span_table){};
}

static const char *text_of(const struct builder *builder, uint32_t name)
{
	return name == EDGE ? NULL : profile_string(builder->table->profile, name);
}

static struct span_row *row_of(struct builder *builder, uint32_t name)
{
	uint32_t *place = id_map_slot(&builder->rows, name);
	if (!*place) {
		vector_push(&builder->table->rows, { text_of(builder, name) });
		*place = builder->table->rows.count;
	}
	return &builder->table->rows.items[*place - 1];
}

static void count_moments(struct builder *builder, uint32_t name, enum span_kind kind,
			  uint64_t count)
{
	uint64_t *sum;
	if (kind == SPAN_EVENT) {
		uint32_t *place = id_map_slot(&builder->events, name);
		if (!*place) {
			vector_push(&builder->table->events, { text_of(builder, name) });
			*place = builder->table->events.count;
		}
		sum = &builder->table->events.items[*place - 1].count;
	} else {
		struct span_row *row = row_of(builder, name);
		sum = kind == SPAN_UNMATCHED_BEGIN ? &row->unmatched_begins : &row->unmatched_ends;
	}
	*sum = count_sum(*sum, count);
}

struct part_key {
	uint32_t around, name, next;
};

static void add_part(struct builder *builder, struct span_parts *parts, struct pair_map *places,
		     struct part_key key, int64_t start_ns, int64_t end_ns)
{
	uint32_t *place = pair_map_slot(places, key.around, (uint64_t)key.name << 32 | key.next);
	if (!*place) {
		vector_push(parts, { text_of(builder, key.name), text_of(builder, key.next) });
		*place = parts->count;
	}
	distribution_add(&parts->items[*place - 1].lengths, start_ns, end_ns - start_ns);
}

static bool is_counted(const struct builder *builder, uint32_t id)
{
	return id != NO_SPAN && !(builder->table->warmup && builder->first[id]);
}

static void add_call(struct builder *builder, uint32_t id)
{
	const struct profile_span *span = span_at(&builder->tree, id);
	struct span_row *row = row_of(builder, span->name);
	if (builder->first[id] && !row->first)
		row->first = span;
	distribution_add(builder->first[id] ? &row->warmup : &row->steady, span->start_ns,
			 span->duration_ns);
	if (!is_counted(builder, id))
		return;
	distribution_add(&row->calls, span->start_ns, span->duration_ns);
	row->kept++;
	row->kept_ns = count_sum(row->kept_ns, span->duration_ns);
	row->self_ns = count_sum(row->self_ns, span->duration_ns);
}

/* Nested spans may overlap, so only the part that none before it covered leaves the self time. */
static void add_nested(struct builder *builder, uint32_t parent, const struct profile_span *span)
{
	uint32_t around = span_at(&builder->tree, parent)->name;
	struct span_row *row = row_of(builder, around);
	add_part(builder, &row->nested, &builder->nested,
		 (struct part_key){ around, span->name, EDGE }, span->start_ns, span_end(span));

	int64_t *until_ns = &builder->progress[parent].nested_until_ns;
	int64_t from_ns = span->start_ns > *until_ns ? span->start_ns : *until_ns;
	if (span_end(span) > from_ns) {
		row->self_ns -= span_end(span) - from_ns;
		*until_ns = span_end(span);
	}
}

/* Ends a phase of `parent` at the event `next`, or at its EDGE. */
static void add_phase(struct builder *builder, uint32_t parent, uint32_t next, int64_t time_ns)
{
	const struct profile_span *around = span_at(&builder->tree, parent);
	uint32_t last = builder->progress[parent].last_event;
	const struct profile_span *from = last ? span_at(&builder->tree, last - 1) : around;
	add_part(builder, &row_of(builder, around->name)->phases, &builder->phases,
		 (struct part_key){ around->name, last ? from->name : EDGE, next }, from->start_ns,
		 time_ns);
}

static void add_loose_event(struct builder *builder, uint32_t id)
{
	const struct profile_span *event = span_at(&builder->tree, id);
	struct owner owner = span_owner(&builder->tree, id);
	uint32_t *last = pair_map_slot(&builder->last_loose_events,
				       event->id ? owner.process : owner.thread, event->id);
	if (*last) {
		const struct profile_span *from = span_at(&builder->tree, *last - 1);
		add_part(builder, &builder->table->gaps, &builder->gaps,
			 (struct part_key){ 0, from->name, event->name }, from->start_ns,
			 event->start_ns);
	}
	*last = id + 1;
}

static void add_span(struct builder *builder, uint32_t id)
{
	const struct profile_span *span = span_at(&builder->tree, id);
	uint32_t parent = builder->tree.links[id].parent;
	if (span->kind == SPAN_WHOLE) {
		add_call(builder, id);
		if (is_counted(builder, parent))
			add_nested(builder, parent, span);
		return;
	}
	count_moments(builder, span->name, span->kind, 1);
	if (span->kind == SPAN_EVENT && parent == NO_SPAN) {
		add_loose_event(builder, id);
	} else if (span->kind == SPAN_EVENT && is_counted(builder, parent)) {
		add_phase(builder, parent, span->name, span->start_ns);
		builder->progress[parent].last_event = id + 1;
	}
}

static void add_tally(struct builder *builder, const struct span_tally *tally)
{
	if (tally->kind != SPAN_WHOLE) {
		count_moments(builder, tally->name, tally->kind, tally->count);
		return;
	}
	struct span_row *row = row_of(builder, tally->name);
	distribution_add_tally(&row->calls, tally);
	distribution_add_tally(&row->steady, tally);
	if (row->first && tally->start_ns < row->first->start_ns)
		row->first = NULL;
}

static int longest_part_first(const void *left, const void *right)
{
	const struct span_part *a = left, *b = right;
	return COMPARE(b->lengths.total_ns, a->lengths.total_ns) ?: strcmp(a->name, b->name);
}

static int earliest_part_first(const void *left, const void *right)
{
	const struct span_part *a = left, *b = right;
	return COMPARE(!a->next, !b->next) ?: COMPARE(a->lengths.start_ns, b->lengths.start_ns);
}

static void sort_parts(struct span_parts *parts, int (*compare)(const void *, const void *))
{
	vector_for_each (part, parts)
		distribution_sort(&part->lengths);
	vector_sort(parts, compare);
}

static int longest_row_first(const void *left, const void *right)
{
	const struct span_row *a = left, *b = right;
	return COMPARE(count_sum(b->warmup.total_ns, b->steady.total_ns),
		       count_sum(a->warmup.total_ns, a->steady.total_ns))
		       ?: strcmp(a->name, b->name);
}

static int most_frequent_first(const void *left, const void *right)
{
	const struct event_row *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

static void sort_table(struct span_table *table)
{
	vector_for_each (row, &table->rows) {
		distribution_sort(&row->calls);
		distribution_sort(&row->warmup);
		distribution_sort(&row->steady);
		sort_parts(&row->nested, longest_part_first);
		sort_parts(&row->phases, earliest_part_first);
	}
	sort_parts(&table->gaps, earliest_part_first);
	vector_sort(&table->rows, longest_row_first);
	vector_sort(&table->events, most_frequent_first);
}

void span_table_build(struct span_table *table, const struct profile *profile, uint64_t warmup,
		      bool is_part)
{
	*table = (struct span_table){ profile, is_part ? 0 : warmup };
	table->paused_ms = profile_counted(profile, COUNTER_SPANS_PAUSED);
	table->dropped = profile_counted(profile, COUNTER_SPANS_DROPPED);
	AUTO(builder) builder = { table, span_tree_of(profile) };
	builder.first = span_tree_first_calls(&builder.tree, is_part ? 0 : warmup ?: 1);
	builder.progress = xcalloc(builder.tree.order.count, sizeof(*builder.progress));

	vector_for_each (id, &builder.tree.order)
		add_span(&builder, *id);
	vector_for_each (id, &builder.tree.order)
		if (builder.progress[*id].last_event)
			add_phase(&builder, *id, EDGE, span_end(span_at(&builder.tree, *id)));
	vector_for_each (tally, &profile->spans.tallies)
		add_tally(&builder, tally);
	sort_table(table);
}
