#include "binary/demangle.h"

#include <setjmp.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"

/* Keeps out libiberty.h, whose xrealloc and xmemdup are not ours. The demanglers call neither. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

/* Back references let a short symbol stand for gigabytes. */
#define EXPANSION_LIMIT (8 * (size_t)DEMANGLED_LIMIT)

struct expansion {
	struct buffer text;
	jmp_buf too_long;
};

/* Parts of a function, or copies of it, that gcc and LLVM name `function.suffix.N`. */
static const char *const clone_suffixes[] = {
	"cold",	      "constprop", "isra",   "part", "llvm",	    "lto_priv",
	"localalias", "__uniq",	   "__part", "warm", "specialized",
};

static bool starts_with_clone_suffix(const char *text)
{
	size_t length = strcspn(text, ".");

	for (size_t i = 0; i < ARRAY_SIZE(clone_suffixes); i++)
		if (strlen(clone_suffixes[i]) == length &&
		    text_starts_with(text, clone_suffixes[i]))
			return true;
	return false;
}

static void cut_clone_suffixes(char *symbol)
{
	for (char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		/* Rust's legacy scheme writes `::` as two dots. */
		if (dot > symbol && dot[-1] != '.' && starts_with_clone_suffix(dot + 1)) {
			*dot = '\0';
			return;
		}
	}
}

static void collect(const char *piece, size_t size, void *context)
{
	struct expansion *expansion = context;

	buffer_add(&expansion->text, piece, size);
	if (expansion->text.count > EXPANSION_LIMIT)
		longjmp(expansion->too_long, 1);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref collect, void *context);

static bool expand(demangler *scheme, int options, const char *symbol, struct expansion *expansion)
{
	expansion->text.count = 0;
	if (setjmp(expansion->too_long))
		return true;
	return scheme(symbol, options, collect, expansion);
}

static const char *after_parentheses(const char *text)
{
	for (int depth = 0; *text; text++) {
		depth += (*text == '(') - (*text == ')');
		if (depth == 0)
			return text + 1;
	}
	return text;
}

/*
 * libiberty keeps the parameters of a lambda, and of the function around a local name:
 * `f(int) const::{lambda(int)#1}`. Gives what follows such a list, or NULL.
 */
static const char *after_parameters(const char *start, const char *text)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };

	if (*text != '(' || text == start || text_starts_with(text, "(anonymous "))
		return NULL;
	const char *rest = after_parentheses(text);
	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
		if (text_starts_with(rest, qualifiers[i]))
			rest += strlen(qualifiers[i]);
	return *rest == '#' || text_starts_with(rest, "::") ? rest : NULL;
}

static void add_without_parameters(const char *name, struct buffer *to)
{
	for (const char *text = name; *text;) {
		const char *rest = after_parameters(name, text);
		if (!rest && text_starts_with(text, "[abi:") && strchr(text, ']'))
			rest = strchr(text, ']') + 1;
		if (!rest) {
			rest = text +
			       (text_starts_with(text, "operator()") ? strlen("operator()") : 1);
			buffer_add(to, text, (size_t)(rest - text));
		}
		text = rest;
	}
}

void demangle(const char *symbol, struct buffer *to)
{
	AUTO_FREE char *plain = xstrdup(symbol);
	struct expansion expansion = {};
	size_t limit = to->count + DEMANGLED_LIMIT;

	cut_clone_suffixes(plain);
	/* Rust first: its legacy symbols are also valid C++. */
	if (expand(rust_demangle_callback, 0, plain, &expansion))
		buffer_add(to, expansion.text.items, expansion.text.count);
	/* The limit would refuse every symbol over 1,024 bytes, and ours are bounded. */
	else if (expand(cplus_demangle_v3_callback, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, plain,
			&expansion))
		add_without_parameters(buffer_text(&expansion.text), to);
	else
		buffer_add_text(to, plain);
	to->count = MIN(to->count, limit);
	buffer_release(&expansion.text);
}
