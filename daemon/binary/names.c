/* Joins the sources of names. */
#include "binary/demangle.h"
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
	binary->name.count = 0;
	demangle(buffer_text(&symbol), &binary->name);
	if (is_stub)
		buffer_add_text(&binary->name, "@plt");
	names->frames[0].name = buffer_text(&binary->name);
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
