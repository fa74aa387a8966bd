/* A function that --span-of names, and what has become of it. */
#pragma once

#include <stdbool.h>

#include "base/log.h"
#include "base/vector.h"

struct span_function {
	char *library; /* a path or a file's name; NULL for any file */
	char *name;
	char *refusal; /* the last, or NULL */
	bool attached, was_late;
};

DEFINE_VECTOR(span_functions, struct span_function);

/* Reads [LIB:]FUNCTION. Returns 0 or -EINVAL. */
int span_function_parse(const char *text, struct span_function *function, struct error *error);
void span_function_release(struct span_function *function);

/* `libz`, `z`, `libz.so` and `libz.so.1` all name libz.so.1.3. A path names only itself. */
bool library_matches(const char *library, const char *path);

static inline bool span_function_may_be_in(const struct span_function *function, const char *path)
{
	return !function->library || library_matches(function->library, path);
}
