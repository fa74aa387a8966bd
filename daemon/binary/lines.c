#include "binary/lines.h"

#include <dwarf.h>

#include "base/text.h"
#include "binary/dwarf_name.h"

struct question {
	struct binary *binary;
	struct code_names *names;
	Dwarf_Die unit;
};

static uint32_t number_attribute(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &value) != 0)
		return 0;
	return (uint32_t)value;
}

static void remove_dot_components(char *path)
{
	for (char *dot; (dot = strstr(path, "/./"));)
		memmove(dot, dot + 2, strlen(dot + 2) + 1);
}

/* Absolute, unless the build has made its own directory relative, as distributions do. */
static const char *keep_path(struct question *question, const char *file)
{
	Dwarf_Attribute attribute;
	const char *directory =
		dwarf_formstring(dwarf_attr(&question->unit, DW_AT_comp_dir, &attribute));

	if (!file || text_equal(file, "???") || strlen(file) >= PATH_MAX)
		return NULL;
	bool joins =
		file[0] != '/' && directory && directory[0] == '/' && strlen(directory) < PATH_MAX;
	char *path = joins ? xasprintf("%s/%s", directory, file) : xstrdup(file);
	remove_dot_components(path);
	return binary_keep(question->binary, path);
}

static void set_call_site(struct question *question, Dwarf_Die *call, struct source_frame *caller)
{
	Dwarf_Files *files;
	size_t count;

	caller->line = number_attribute(call, DW_AT_call_line);
	if (dwarf_hasattr(call, DW_AT_call_file) &&
	    dwarf_getsrcfiles(&question->unit, &files, &count) == 0)
		caller->file = keep_path(
			question,
			dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL));
}

static void set_own_line(struct question *question, struct source_frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(&question->unit, question->names->address);
	int number;

	if (dwarf_lineno(line, &number) != 0)
		return;
	frame->line = (uint32_t)number;
	frame->file = keep_path(question, dwarf_linesrc(line, NULL, NULL));
}

/* Moves `scope` to the outermost call that is inlined into it at the address. */
static bool enter_inlined_call(Dwarf_Die *scope, uint64_t address)
{
	for (int r = dwarf_child(scope, scope); r == 0;) {
		int tag = dwarf_tag(scope);
		bool holds = (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
			     dwarf_haspc(scope, address) > 0;

		if (holds && tag == DW_TAG_inlined_subroutine)
			return true;
		r = holds ? dwarf_child(scope, scope) : dwarf_siblingof(scope, scope);
	}
	return false;
}

static void answer(struct question *question)
{
	struct binary *binary = question->binary;
	struct code_names *names = question->names;
	struct source_frame *frame = &names->frames[0];
	Dwarf_Die scope;

	if (!dwarf_index_unit(binary->dwarf, names->address, &question->unit))
		return;
	if (!dwarf_index_function(binary->dwarf, &question->unit, names->address, &scope)) {
		set_own_line(question, frame);
		return;
	}
	if (!frame->name)
		frame->name = binary_keep(binary, dwarf_function_name(&scope));
	frame->start_line = number_attribute(&scope, DW_AT_decl_line);

	while (enter_inlined_call(&scope, names->address)) {
		const char *name = binary_keep(binary, dwarf_function_name(&scope));
		set_call_site(question, &scope, frame);
		if (!name || names->count == CODE_MAX_FRAMES)
			return;
		frame = &names->frames[names->count++];
		*frame = (struct source_frame){
			.name = name,
			.start_line = number_attribute(&scope, DW_AT_decl_line),
		};
	}
	set_own_line(question, frame);
}

static bool answer_within_memory(struct question *question)
{
	if (setjmp(dwarf_out_of_memory))
		return false;
	answer(question);
	return true;
}

void lines_add(struct binary *binary, struct code_names *names)
{
	struct question question = { .binary = binary, .names = names };

	if (!binary->dwarf_tried)
		binary->dwarf =
			dwarf_index_open(binary_dwarf_file(binary), binary->shared_debug_file);
	binary->dwarf_tried = true;
	if (binary->dwarf && !answer_within_memory(&question))
		dwarf_index_free(TAKE(binary->dwarf));
}
