/* Joins the sources of names. */
#include "binary/demangle.h"
#include "binary/parts.h"

static void name_function(struct binary *binary, struct code_names *names)
{
	AUTO(buffer) symbol = {};
	uint64_t *start = &names->function_start;

	/* A symbol without a size counts only for the function that starts right there. */
	if (symbols_find(binary, names->address, SYMBOL_COVERING, &symbol, start) ||
	    (binary_function_start(binary, names->address, start) &&
	     symbols_find(binary, *start, SYMBOL_STARTING, &symbol, start))) {
		binary->name.count = 0;
		demangle(symbol.items, &binary->name);
		names->frames[0].name = buffer_text(&binary->name);
	}
}

static void leave_unnamed(uint64_t address, struct code_names *names)
{
	names->address = names->function_start = address;
	names->count = 1;
	names->frames[0] = (struct source_frame){};
}

void binary_names(struct binary *binary, uint64_t address, bool lines, struct code_names *names)
{
	do {
		leave_unnamed(address, names);
		name_function(binary, names);
	} while (binary_drop_stale_debug_file(binary));

	if (!elf_file_intact(binary->file))
		leave_unnamed(address, names);
}
