/*
 * Stacks merged into a tree. The heaviest nodes are opened first, so a profile with millions of
 * distinct calls costs only as much as the part that is kept.
 */
#pragma once

#include "view/stack_list.h"

struct call_node {
	int64_t values[SIDE_COUNT];
	double weight; /* what the width shows */
	uint32_t name; /* meaningless at the root */
	uint32_t depth; /* 0 at the root */
	uint32_t first_child, child_count; /* children are adjacent, in the order of their names */
	uint32_t begin, end; /* its stacks, in `order` */
	bool open; /* false if its children were left out */
};

struct call_tree_limits {
	size_t nodes; /* nothing more is opened past this many... */
	double needed_share; /* ...but for nodes with this share of the whole... */
	size_t needed_nodes; /* ...up to this many */
	uint32_t depth;
};

/* Zero it and set the first three members. */
struct call_tree {
	const struct stack_list *list;
	bool reverse; /* merge from the leaf */
	double scales[SIDE_COUNT]; /* the weight of a value of 1 */

	VECTOR(struct call_node) nodes; /* the root is first */
	struct id_vector order; /* of the list's stacks; those below zero are left out */
};

void call_tree_grow(struct call_tree *tree, const struct call_tree_limits *limits);
void call_tree_release(struct call_tree *tree);

/* The name that `stack` has in the tree's nodes of depth `level` + 1. */
static inline uint32_t call_tree_name(const struct call_tree *tree, const struct named_stack *stack,
				      uint32_t level)
{
	return stack_list_name(tree->list, stack, tree->reverse ? stack->depth - 1 - level : level);
}
