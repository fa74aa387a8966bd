#include "binary/dwarf_name.h"

#include <dwarf.h>

#include "base/cleanup.h"
#include "binary/demangle.h"

#define SCOPE_LIMIT 32
#define REFERENCE_LIMIT 8

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static const char *mangled_name(Dwarf_Die *function)
{
	const char *name = string_attribute(function, DW_AT_linkage_name);

	if (!name)
		name = string_attribute(function, DW_AT_MIPS_linkage_name);
	/* In C it is an assembler label, such as glibc's __GI_memcpy. */
	return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ? name : NULL;
}

/* The entry that stands among the function's namespaces and classes. */
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	for (int step = 0; step < REFERENCE_LIMIT &&
			   (dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) ||
			    dwarf_attr(&entry, DW_AT_specification, &attribute)) &&
			   dwarf_formref_die(&attribute, &target);
	     step++)
		entry = target;
	return entry;
}

/* Entries have no link to their parent, but each lies between it and its next sibling. */
static bool child_towards(Dwarf_Die *scope, Dwarf_Off target)
{
	Dwarf_Die next;

	if (dwarf_child(scope, scope) != 0)
		return false;
	while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= target)
		*scope = next;
	return true;
}

static bool is_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

static const char *scope_name(Dwarf_Die *scope, bool holds_call_operator)
{
	const char *name = string_attribute(scope, DW_AT_name);

	if (name)
		return name;
	if (dwarf_tag(scope) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return holds_call_operator ? "{lambda}" : "{unnamed type}";
}

/* Replaces `path` with the scopes around a declaration, outermost first. */
static size_t find_scopes(Dwarf_Die declaration, Dwarf_Die path[SCOPE_LIMIT])
{
	Dwarf_Off target = dwarf_dieoffset(&declaration);
	Dwarf_Die scope;
	size_t count = 0;

	if (!dwarf_diecu(&declaration, &scope, NULL, NULL) || is_c(&scope))
		return 0;
	while (count < SCOPE_LIMIT && child_towards(&scope, target)) {
		if (dwarf_dieoffset(&scope) == target)
			return count;
		if (dwarf_tag(&scope) != DW_TAG_lexical_block)
			path[count++] = scope;
	}
	return 0;
}

/* gcc gives no mangled name to what has internal linkage, lambdas included. */
static void add_qualified(Dwarf_Die *function, const char *name, struct buffer *to)
{
	Dwarf_Die path[SCOPE_LIMIT];
	size_t count = find_scopes(declaration_of(*function), path);

	for (size_t i = 0; i < count; i++) {
		const char *mangled =
			dwarf_tag(&path[i]) == DW_TAG_subprogram ? mangled_name(&path[i]) : NULL;
		const char *inner = i + 1 < count ? dwarf_diename(&path[i + 1]) : name;
		if (mangled) {
			to->count = 0;
			demangle(mangled, to);
		} else {
			buffer_add_text(to,
					scope_name(&path[i], inner && strstr(inner, "operator()")));
		}
		buffer_add_text(to, "::");
	}
	buffer_add_text(to, name);
}

char *dwarf_function_name(Dwarf_Die *function)
{
	AUTO(buffer) text = {};
	const char *mangled = mangled_name(function);
	const char *name = string_attribute(function, DW_AT_name);

	if (mangled)
		demangle(mangled, &text);
	else if (name)
		add_qualified(function, name, &text);
	return text.count ? xstrndup(buffer_text(&text), DEMANGLED_LIMIT) : NULL;
}
