/* SELECT: which samples are wanted. Terms with one key mean "or", different keys "and". */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

struct selection_term {
	char *key; /* a label */
	char *pattern; /* a glob */
};

/* Zeroed, it selects everything. */
struct selection {
	VECTOR(struct selection_term) terms;
};

void selection_add(struct selection *selection, const char *key, const char *pattern);
void selection_copy(struct selection *to, const struct selection *from);
void selection_release(struct selection *selection);
bool selection_has_key(const struct selection *selection, const char *key);

/*
 * Besides the glob and the exact text: a unit may leave out `.service`, a cgroup includes those
 * below it, a container's id may be cut short, and a comm may be longer than the kernel keeps.
 */
bool selection_term_matches(const struct selection_term *term, const char *value);

/*
 * `label` gives the value for a key: "" if there is none, or NULL to pass that key's terms because
 * the caller judges them elsewhere. A pid also selects its descendants, by the ancestors label.
 */
bool selection_matches(const struct selection *selection,
		       const char *(*label)(const char *key, void *context), void *context);
