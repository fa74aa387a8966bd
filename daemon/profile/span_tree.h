/*
 * Which span each span or event lies in. A parent covers all of its child's time, and shares either
 * its thread, or its process and an id other than 0. The thread alone says nothing of a detached
 * span, because other work runs there while it is open.
 */
#pragma once

#include "profile/owners.h"

#define NO_SPAN UINT32_MAX

struct span_link {
	uint32_t parent; /* or NO_SPAN */
	/* It ends on another thread, or those of its name take turns on this one, as tasks do. */
	bool detached;
};

/* Spans are places in the profile's list, which must not change while the tree lives. */
struct span_tree {
	const struct profile *profile;
	struct owner *owners; /* by label set */
	struct span_link *links; /* by span */
	struct id_vector order; /* by start; a parent comes before its children */
};

/* `AUTO(span_tree) tree = span_tree_of(profile);` */
struct span_tree span_tree_of(const struct profile *profile);
void span_tree_release(struct span_tree *tree);

static inline const struct profile_span *span_at(const struct span_tree *tree, uint32_t span)
{
	return &tree->profile->spans.list.items[span];
}

static inline struct owner span_owner(const struct span_tree *tree, uint32_t span)
{
	return tree->owners[span_at(tree, span)->labels];
}

/* By span: whether it is among the first `calls` whole ones of its name in its process. */
bool *span_tree_first_calls(const struct span_tree *tree, uint64_t calls);
