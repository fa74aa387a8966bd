/* Joins the sources of names. */
#include "binary/demangle.h"
#include "binary/go.h"
#include "binary/lines.h"
#include "binary/machine.h"
#include "binary/plt.h"
#include "binary/vdso.h"

#define SIGRETURN_LIMIT 16

/* How many bytes the return from a signal handler takes, if that is what starts here. */
static size_t sigreturn_size(struct binary *binary, uint64_t address)
{
	struct extent extent = elf_file_at(binary->file, address);
	AUTO(window) window = { .extent = &extent };
	struct cursor code = window_at(&window, 0, SIGRETURN_LIMIT);
	struct instruction first = machine_decode(&code, address, false);
	struct instruction second = machine_decode(&code, address + first.length, false);

	return machine_is_sigreturn(&first, &second) ? first.length + second.length : 0;
}

/*
 * Its FDE starts a byte early, and samples in its system call lie just past its end. No C library
 * exports it, and they all have the same name for it.
 */
static bool find_signal_trampoline(struct binary *binary, uint64_t address, struct buffer *symbol,
				   uint64_t *start)
{
	uint64_t function;

	if (!binary_function_start(binary, address, &function) &&
	    !binary_function_start(binary, address - 1, &function))
		return false;
	for (uint64_t at = function; at <= function + 1 && address <= at + SIGRETURN_LIMIT; at++) {
		size_t size = sigreturn_size(binary, at);
		if (size && address <= at + size) {
			*start = at;
			symbol->count = 0;
			buffer_add_text(symbol, "__restore_rt");
			return true;
		}
	}
	return false;
}

/* A symbol without a size counts only for the function that starts right there. */
static bool find_symbol(struct binary *binary, uint64_t address, struct buffer *symbol,
			uint64_t *start)
{
	uint64_t export;

	if (symbols_find(binary, address, SYMBOL_COVERING, symbol, start))
		return true;
	if (binary_function_start(binary, address, start) &&
	    (symbols_find(binary, *start, SYMBOL_STARTING, symbol, start) ||
	     (vdso_export_leading_to(binary, *start, &export) &&
	      symbols_find(binary, export, SYMBOL_STARTING, symbol, &export))))
		return true;
	return find_signal_trampoline(binary, address, symbol, start);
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

	if (binary->file->source.failed)
		leave_unnamed(address, names);
}
