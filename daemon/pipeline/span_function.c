#include "pipeline/span_function.h"

#include <errno.h>

#include "base/text.h"

/* The first colon that is not half of C++'s two. */
static const char *find_separator(const char *text)
{
	for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 2, ':'))
		if (colon[1] != ':')
			return colon;
	return NULL;
}

int span_function_parse(const char *text, struct span_function *function, struct error *error)
{
	const char *separator = find_separator(text);
	const char *name = separator ? separator + 1 : text;
	*function = (struct span_function){};
	if (separator == text || !*name)
		return error_set(error, -EINVAL, "'%s' is not FUNCTION or LIB:FUNCTION", text);
	if (text_ends_with(name, ")") && !text_ends_with(name, "operator()"))
		return error_set(error, -EINVAL, "write '%s' without its parameters", text);
	function->library = separator ? xstrndup(text, separator - text) : NULL;
	function->name = xstrdup(text_starts_with(name, "::") ? name + 2 : name);
	return 0;
}

void span_function_release(struct span_function *function)
{
	free(function->library);
	free(function->name);
	free(function->refusal);
}

static bool has_stem(const char *file_name, const char *stem)
{
	if (!text_starts_with(file_name, stem))
		return false;
	const char *rest = file_name + strlen(stem);
	/* A wheel's libraries have a hash after a dash, and old ones a version. */
	return !*rest || *rest == '.' || *rest == ' ' ||
	       (*rest == '-' && strspn(rest + 1, "0123456789abcdef") &&
		rest[1 + strspn(rest + 1, "0123456789abcdef")] == '.');
}

bool library_matches(const char *library, const char *path)
{
	if (strchr(library, '/'))
		return text_equal(library, path);
	const char *file_name = text_basename(path);
	return has_stem(file_name, library) ||
	       (text_starts_with(file_name, "lib") && has_stem(file_name + 3, library));
}
