#include "profile/span_tree.h"

#include "base/pair_map.h"

/* How many open spans are tried as a parent, so that no input takes quadratic time. */
#define LONGEST_SEARCH 256

void span_tree_release(struct span_tree *tree)
{
	free(tree->owners);
	free(tree->links);
	id_vector_release(&tree->order);
}

/* Of two that coincide, the outer one ended later, and so was added later. */
static int outer_first(const void *left, const void *right, void *tree)
{
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct profile_span *a = span_at(tree, i), *b = span_at(tree, j);
	if (a->start_ns != b->start_ns)
		return COMPARE(a->start_ns, b->start_ns);
	if (a->duration_ns != b->duration_ns)
		return COMPARE(b->duration_ns, a->duration_ns);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->kind == SPAN_WHOLE ? COMPARE(j, i) : COMPARE(i, j);
}

/* Stacks of the spans that are open, one for each key. Links are spans plus one. */
struct open_spans {
	const struct span_tree *tree;
	struct pair_map tops;
	uint32_t *below; /* by span */
};

static struct open_spans open_spans_for(const struct span_tree *tree)
{
	return (struct open_spans){ tree, .below = xcalloc(tree->order.count, sizeof(uint32_t)) };
}

static void open_spans_release(struct open_spans *open)
{
	pair_map_release(&open->tops);
	free(open->below);
}

/* The top of a key's stack, once those that are over at `now_ns` have left it. */
static uint32_t *top_at(struct open_spans *open, uint64_t a, uint64_t b, int64_t now_ns)
{
	uint32_t *top = pair_map_slot(&open->tops, a, b);
	while (*top && span_end(span_at(open->tree, *top - 1)) < now_ns)
		*top = open->below[*top - 1];
	return top;
}

static void push(struct open_spans *open, uint32_t *top, uint32_t span)
{
	open->below[span] = *top;
	*top = span + 1;
}

static bool covers(const struct span_tree *tree, uint32_t outer, uint32_t inner)
{
	return span_end(span_at(tree, outer)) >= span_end(span_at(tree, inner));
}

static void find_detached(struct span_tree *tree)
{
	AUTO(open_spans) open = open_spans_for(tree);
	AUTO(pair_map) take_turns = {};
	vector_for_each (id, &tree->order) {
		const struct profile_span *span = span_at(tree, *id);
		if (span->kind != SPAN_WHOLE || span->end_tid)
			continue;
		uint32_t thread = span_owner(tree, *id).thread;
		uint32_t *top = top_at(&open, thread, span->name, time_after(span->start_ns, 1));
		if (*top && !covers(tree, *top - 1, *id))
			*pair_map_slot(&take_turns, thread, span->name) = true;
		push(&open, top, *id);
	}
	vector_for_each (id, &tree->order) {
		const struct profile_span *span = span_at(tree, *id);
		tree->links[*id].detached =
			span->kind == SPAN_WHOLE &&
			(span->end_tid ||
			 *pair_map_slot(&take_turns, span_owner(tree, *id).thread, span->name));
	}
}

/* The innermost that covers `id`. Threads that count alike have spans of one name and id. */
static uint32_t search(const struct open_spans *open, uint32_t link, uint32_t id, bool any_thread)
{
	const struct span_tree *tree = open->tree;
	for (unsigned step = 0; link && step < LONGEST_SEARCH; step++) {
		uint32_t outer = link - 1;
		bool related =
			any_thread ? span_at(tree, outer)->name != span_at(tree, id)->name
				   : span_owner(tree, outer).thread == span_owner(tree, id).thread;
		if (related && covers(tree, outer, id))
			return outer;
		link = open->below[outer];
	}
	return NO_SPAN;
}

static uint32_t inner_of(const struct span_tree *tree, uint32_t a, uint32_t b)
{
	if (a == NO_SPAN || b == NO_SPAN)
		return a == NO_SPAN ? b : a;
	return outer_first(&a, &b, (void *)tree) < 0 ? b : a;
}

/* Where tasks take turns, a span with another id is another task's. */
static bool is_of_another(const struct span_tree *tree, uint32_t outer,
			  const struct profile_span *span)
{
	return outer != NO_SPAN && span_at(tree, outer)->id && span_at(tree, outer)->id != span->id;
}

static void find_parents(struct span_tree *tree)
{
	AUTO(open_spans) by_thread = open_spans_for(tree);
	AUTO(open_spans) by_id = open_spans_for(tree);
	vector_for_each (id, &tree->order) {
		const struct profile_span *span = span_at(tree, *id);
		struct owner owner = span_owner(tree, *id);
		struct span_link *link = &tree->links[*id];

		uint32_t *top = top_at(&by_thread, owner.thread, 0, span->start_ns);
		link->parent = search(&by_thread, *top, *id, false);
		if (span->kind == SPAN_WHOLE && !link->detached)
			push(&by_thread, top, *id);
		if (!span->id)
			continue;

		top = top_at(&by_id, owner.process, span->id, span->start_ns);
		uint32_t namesake = search(&by_id, *top, *id, false);
		if (namesake == NO_SPAN)
			namesake = search(&by_id, *top, *id, true);
		else if (tree->links[namesake].detached && is_of_another(tree, link->parent, span))
			link->parent = NO_SPAN;
		link->parent = inner_of(tree, link->parent, namesake);
		if (span->kind == SPAN_WHOLE)
			push(&by_id, top, *id);
	}
}

struct span_tree span_tree_of(const struct profile *profile)
{
	size_t count = profile->spans.list.count;
	struct span_tree tree = { profile, profile_owners(profile),
				  xcalloc(count, sizeof(struct span_link)) };
	for (size_t span = 0; span < count; span++)
		vector_push(&tree.order, span);
	if (count)
		qsort_r(tree.order.items, count, sizeof(uint32_t), outer_first, &tree);
	find_detached(&tree);
	find_parents(&tree);
	return tree;
}

bool *span_tree_first_calls(const struct span_tree *tree, uint64_t calls)
{
	bool *first = xcalloc(tree->order.count, sizeof(*first));
	AUTO(pair_map) seen = {};
	vector_for_each (id, &tree->order) {
		const struct profile_span *span = span_at(tree, *id);
		if (calls && span->kind == SPAN_WHOLE)
			first[*id] = ++*pair_map_slot(&seen, span_owner(tree, *id).process,
						      span->name) <= calls;
	}
	return first;
}
