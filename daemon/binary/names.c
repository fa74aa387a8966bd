/* Joins the sources of names. */
#include "binary/demangle.h"
#include "binary/go.h"
#include "binary/lines.h"
#include "binary/plt.h"
#include "binary/vdso.h"

/* A symbol without a size counts only for the function that starts right there. */
static bool find_symbol(struct binary *binary, uint64_t address, struct buffer *symbol,
			uint64_t *start)
{
	uint64_t export;

	if (symbols_find(binary, address, SYMBOL_COVERING, symbol, start))
		return true;
	if (!binary_function_start(binary, address, start))
		return false;
	return symbols_find(binary, *start, SYMBOL_STARTING, symbol, start) ||
	       (vdso_export_leading_to(binary, *start, &export) &&
		symbols_find(binary, export, SYMBOL_STARTING, symbol, &export));
}

static void name_function(struct binary *binary, struct code_names *names)
{
	AUTO(buffer) symbol = {};
	bool is_stub = plt_find(binary, names->address, &symbol, &names->function_start);

	if (is_stub ? !symbol.count
		    : !find_symbol(binary, names->address, &symbol, &names->function_start))
		return;
	struct buffer name = {};
	demangle(buffer_text(&symbol), &name);
	if (is_stub)
		buffer_add_text(&name, "@plt");
	names->frames[0].name = binary_keep(binary, buffer_text(&name));
}

static void leave_unnamed(uint64_t address, struct code_names *names)
{
	names->address = names->function_start = address;
	names->count = 1;
	names->frames[0] = (struct source_frame){};
}

void binary_names(struct binary *binary, uint64_t address, bool lines, struct code_names *names)
{
	binary_begin_answer(binary);
	/* DWARF is mapped, and reading past the end of a file that has shrunk would be fatal. */
	if (lines) {
		while (binary_drop_stale_debug_file(binary))
			continue;
		lines = elf_file_intact(binary->file);
	}
	do {
		leave_unnamed(address, names);
		if (go_names(binary, lines, names))
			break;
		name_function(binary, names);
		if (lines)
			lines_add(binary, names);
	} while (binary_drop_stale_debug_file(binary));

	if (!elf_file_intact(binary->file))
		leave_unnamed(address, names);
}
