#include "view/call_tree.h"

#define STACK_ENDS UINT32_MAX

/* The stacks of one node that go on with one name. */
struct branch {
	int64_t values[SIDE_COUNT];
	uint32_t count, next;
};

struct waiting {
	double weight;
	uint32_t node;
};

struct growth {
	struct call_tree *tree;
	struct branch *branches; /* by name; all zero between nodes */
	struct id_vector names; /* those with a branch */
	uint32_t *keys, *spare; /* as long as the tree's `order` */
	VECTOR(struct waiting) heap;
};

static void growth_release(struct growth *growth)
{
	free(growth->branches);
	id_vector_release(&growth->names);
	free(growth->keys);
	free(growth->spare);
	free(growth->heap.items);
}

static bool comes_first(struct waiting a, struct waiting b)
{
	return a.weight > b.weight || (a.weight == b.weight && a.node < b.node);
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
		if (child + 1 < growth->heap.count && comes_first(heap[child + 1], heap[child]))
			child++;
		if (!comes_first(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

static void add_node(struct growth *growth, struct call_node node)
{
	struct call_tree *tree = growth->tree;
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		node.weight += (double)node.values[side] * tree->scales[side];

	node.open = true;
	for (uint32_t i = node.begin; i < node.end && node.open; i++)
		node.open = tree->list->stacks.items[tree->order.items[i]].depth == node.depth;
	if (!node.open)
		heap_push(growth, (struct waiting){ node.weight, tree->nodes.count });
	vector_push(&tree->nodes, node);
}

static int compare_names(const void *a, const void *b, void *list)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return strcmp(stack_list_text(list, left), stack_list_text(list, right))
		       ?: (left > right) - (left < right);
}

static void find_branches(struct growth *growth, const struct call_node *node)
{
	const struct call_tree *tree = growth->tree;
	const struct named_stack *stacks = tree->list->stacks.items;

	/* A loop of its own, so that the cache misses overlap. */
	for (uint32_t i = node->begin; i < node->end; i++) {
		const struct named_stack *stack = &stacks[tree->order.items[i]];
		growth->keys[i] = stack->depth > node->depth
					  ? call_tree_name(tree, stack, node->depth)
					  : STACK_ENDS;
	}
	growth->names.count = 0;
	for (uint32_t i = node->begin; i < node->end; i++) {
		if (growth->keys[i] == STACK_ENDS)
			continue;
		const struct named_stack *stack = &stacks[tree->order.items[i]];
		struct branch *branch = &growth->branches[growth->keys[i]];
		if (!branch->count++)
			vector_push(&growth->names, growth->keys[i]);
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

static void open_node(struct growth *growth, uint32_t id)
{
	struct call_node *node = &growth->tree->nodes.items[id];
	find_branches(growth, node);
	group_stacks(growth, node);
	node->open = true;
	node->first_child = growth->tree->nodes.count;
	node->child_count = growth->names.count;

	uint32_t depth = node->depth + 1;
	vector_for_each (name, &growth->names) {
		struct branch *branch = &growth->branches[*name];
		add_node(growth, (struct call_node){
					 .values = { branch->values[0], branch->values[1] },
					 .name = *name,
					 .depth = depth,
					 .begin = branch->next - branch->count,
					 .end = branch->next,
				 });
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
	add_node(&growth, root);

	double needed = tree->nodes.items[0].weight * limits->needed_share;
	while (growth.heap.count) {
		struct waiting next = heap_pop(&growth);
		if (tree->nodes.count >=
		    (next.weight < needed ? limits->nodes : limits->needed_nodes))
			break;
		if (tree->nodes.items[next.node].depth < limits->depth)
			open_node(&growth, next.node);
	}
}

void call_tree_release(struct call_tree *tree)
{
	free(tree->nodes.items);
	id_vector_release(&tree->order);
}
