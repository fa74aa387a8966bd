#include "view/call_tree.h"

#include <sys/param.h>

#define STACK_ENDS UINT32_MAX
/* Stacks are met in no order, so they are fetched into the cache before their turn. */
#define AHEAD 16 /* in the queue */
#define BLOCK 128 /* within a node */

/* The stacks of one node that go on with one name. */
struct branch {
	int64_t values[SIDE_COUNT];
	uint32_t count, next;
};

struct waiting {
	double weight;
	uint32_t node;
	uint32_t stack; /* its first */
};

struct growth {
	struct call_tree *tree;
	struct branch *branches; /* by name; all zero between nodes */
	struct id_vector names; /* those with a branch */
	uint32_t *keys, *spare; /* as long as the tree's `order` */

	/* Most nodes weigh as much as their parents, so they come in order and need no heap. */
	VECTOR(struct waiting) heap, queue;
	size_t queue_start;
};

static void growth_release(struct growth *growth)
{
	free(growth->branches);
	id_vector_release(&growth->names);
	free(growth->keys);
	free(growth->spare);
	free(growth->heap.items);
	free(growth->queue.items);
}

static bool comes_first(struct waiting a, struct waiting b)
{
	return (a.weight > b.weight) | ((a.weight == b.weight) & (a.node < b.node));
}

static void heap_push(struct growth *growth, struct waiting item)
{
	size_t at = growth->heap.count;
	vector_push(&growth->heap, item);
	struct waiting *heap = growth->heap.items;
	for (; at && comes_first(item, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = item;
}

static struct waiting heap_pop(struct growth *growth)
{
	struct waiting *heap = growth->heap.items;
	struct waiting first = heap[0], last = heap[--growth->heap.count];
	size_t at = 0;
	for (size_t child = 1; child < growth->heap.count; at = child, child = 2 * at + 1) {
		if (child + 1 < growth->heap.count)
			child += comes_first(heap[child + 1], heap[child]);
		if (!comes_first(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

static inline void prefetch_stack(const struct call_tree *tree, uint32_t id)
{
	__builtin_prefetch(&tree->list->stacks.items[id].frames);
	__builtin_prefetch(&tree->list->stacks.items[id].side);
}

static inline void prefetch_name(const struct call_tree *tree, uint32_t id, uint32_t level)
{
	const struct named_stack *stack = &tree->list->stacks.items[id];
	uint32_t frame = (tree->reverse ? stack->depth - 1 - level : level) - stack->head_count;
	if (frame < stack->depth - stack->head_count)
		__builtin_prefetch(&stack->frames[frame]);
}

static struct waiting queue_pop(struct growth *growth)
{
	const struct call_tree *tree = growth->tree;
	const struct waiting *first = &growth->queue.items[growth->queue_start++];
	if (growth->queue_start + AHEAD < growth->queue.count) {
		__builtin_prefetch(&tree->nodes.items[first[AHEAD].node]);
		prefetch_stack(tree, first[AHEAD].stack);
		prefetch_name(tree, first[AHEAD / 2].stack,
			      tree->nodes.items[first[AHEAD / 2].node].depth);
	}
	if (growth->queue_start == growth->queue.count)
		growth->queue_start = growth->queue.count = 0;
	return *first;
}

static struct waiting take_heaviest(struct growth *growth)
{
	bool queued = growth->queue.count &&
		      (!growth->heap.count || comes_first(growth->queue.items[growth->queue_start],
							  growth->heap.items[0]));
	return queued ? queue_pop(growth) : heap_pop(growth);
}

static void add_node(struct growth *growth, struct call_node node, double parent_weight)
{
	struct call_tree *tree = growth->tree;
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		node.weight += (double)node.values[side] * tree->scales[side];

	node.open = true;
	for (uint32_t i = node.begin; i < node.end && node.open; i++)
		node.open = tree->list->stacks.items[tree->order.items[i]].depth == node.depth;
	if (!node.open) {
		struct waiting item = { node.weight, tree->nodes.count,
					tree->order.items[node.begin] };
		if (node.weight == parent_weight)
			vector_push(&growth->queue, item);
		else
			heap_push(growth, item);
	}
	vector_push(&tree->nodes, node);
}

static int compare_names(const void *a, const void *b, void *list)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return strcmp(stack_list_text(list, left), stack_list_text(list, right))
		       ?: (left > right) - (left < right);
}

static void prefetch_block(const struct call_tree *tree, const uint32_t *stacks, size_t count,
			   uint32_t level)
{
	for (size_t i = 0; i < count; i++)
		prefetch_stack(tree, stacks[i]);
	for (size_t i = 0; i < count; i++)
		prefetch_name(tree, stacks[i], level);
}

static void find_branches(struct growth *growth, const struct call_node *node)
{
	const struct call_tree *tree = growth->tree;
	const struct named_stack *stacks = tree->list->stacks.items;
	const uint32_t *order = tree->order.items;

	growth->names.count = 0;
	for (uint32_t i = node->begin; i < node->end; i++) {
		if ((i - node->begin) % BLOCK == 0)
			prefetch_block(tree, order + i, MIN(node->end - i, BLOCK), node->depth);
		const struct named_stack *stack = &stacks[order[i]];
		growth->keys[i] = STACK_ENDS;
		if (stack->depth <= node->depth)
			continue;
		uint32_t name = growth->keys[i] = call_tree_name(tree, stack, node->depth);
		struct branch *branch = &growth->branches[name];
		if (!branch->count++)
			vector_push(&growth->names, name);
		value_add(&branch->values[stack->side], stack->value);
	}
	if (growth->names.count > 1)
		qsort_r(growth->names.items, growth->names.count, sizeof(uint32_t), compare_names,
			(void *)tree->list);
}

/* A counting sort: each branch's stacks become adjacent, and those that end here come last. */
static void group_stacks(struct growth *growth, const struct call_node *node)
{
	uint32_t *order = growth->tree->order.items;
	uint32_t next = node->begin;
	vector_for_each (name, &growth->names) {
		growth->branches[*name].next = next;
		next += growth->branches[*name].count;
	}
	for (uint32_t i = node->begin; i < node->end; i++) {
		uint32_t key = growth->keys[i];
		growth->spare[key == STACK_ENDS ? next++ : growth->branches[key].next++] = order[i];
	}
	memcpy(order + node->begin, growth->spare + node->begin,
	       (node->end - node->begin) * sizeof(*order));
}

static void open_lone_node(struct growth *growth, struct waiting opened)
{
	struct call_tree *tree = growth->tree;
	struct call_node *node = &tree->nodes.items[opened.node];
	const struct named_stack *stack = &tree->list->stacks.items[opened.stack];
	struct call_node child = *node;
	child.name = call_tree_name(tree, stack, child.depth++);
	child.open = child.depth == stack->depth;

	node->open = true;
	node->first_child = opened.node = tree->nodes.count;
	node->child_count = 1;
	vector_push(&tree->nodes, child);
	if (!child.open)
		vector_push(&growth->queue, opened);
}

static void open_node(struct growth *growth, uint32_t id)
{
	struct call_node *node = &growth->tree->nodes.items[id];
	find_branches(growth, node);
	group_stacks(growth, node);
	node->open = true;
	node->first_child = growth->tree->nodes.count;
	node->child_count = growth->names.count;

	uint32_t depth = node->depth + 1;
	double weight = node->weight;
	vector_for_each (name, &growth->names) {
		struct branch *branch = &growth->branches[*name];
		struct call_node child = { .values = { branch->values[0], branch->values[1] },
					   .name = *name,
					   .depth = depth,
					   .begin = branch->next - branch->count,
					   .end = branch->next };
		add_node(growth, child, weight);
		*branch = (struct branch){};
	}
}

void call_tree_grow(struct call_tree *tree, const struct call_tree_limits *limits)
{
	const struct stack_list *list = tree->list;
	AUTO(growth) growth = {
		.tree = tree,
		.branches = xcalloc(list->names.count, sizeof(struct branch)),
		.keys = xcalloc(list->stacks.count, sizeof(uint32_t)),
		.spare = xcalloc(list->stacks.count, sizeof(uint32_t)),
	};
	struct call_node root = {};
	for (uint32_t i = 0; i < list->stacks.count; i++) {
		const struct named_stack *stack = &list->stacks.items[i];
		if (stack->value < 0)
			continue;
		vector_push(&tree->order, i);
		value_add(&root.values[stack->side], stack->value);
	}
	root.end = tree->order.count;
	add_node(&growth, root, 0);

	double needed = tree->nodes.items[0].weight * limits->needed_share;
	while (growth.heap.count || growth.queue.count) {
		struct waiting next = take_heaviest(&growth);
		if (tree->nodes.count >=
		    (next.weight < needed ? limits->nodes : limits->needed_nodes))
			break;
		const struct call_node *node = &tree->nodes.items[next.node];
		if (node->depth >= limits->depth)
			continue;
		if (node->end - node->begin == 1)
			open_lone_node(&growth, next);
		else
			open_node(&growth, next.node);
	}
}

void call_tree_release(struct call_tree *tree)
{
	free(tree->nodes.items);
	id_vector_release(&tree->order);
}
