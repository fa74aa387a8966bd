#include "binary/vdso.h"

#include "binary/machine.h"

#define VDSO_SYMBOL_LIMIT 64
#define WRAPPER_SIZE_LIMIT 64

static bool jumps_to(struct binary *binary, const Elf64_Sym *symbol, uint64_t target)
{
	uint8_t bytes[WRAPPER_SIZE_LIMIT];

	if (symbol->st_size > sizeof(bytes) ||
	    !binary_read(binary, symbol->st_value, bytes, symbol->st_size))
		return false;
	for (struct cursor code = cursor_over(bytes, symbol->st_size); code.left;) {
		uint64_t address = symbol->st_value + symbol->st_size - code.left;
		struct instruction instruction = machine_decode(&code, address, false);
		if (instruction.flow == FLOW_JUMP && instruction.operand_kind == OPERAND_TARGET &&
		    instruction.operand == target)
			return true;
	}
	return false;
}

bool vdso_export_leading_to(struct binary *binary, uint64_t function, uint64_t *export)
{
	const struct extent *symbols = &binary->dynamic.symbols;
	Elf64_Sym symbol;
	bool found = false;

	if (symbols->size > VDSO_SYMBOL_LIMIT * sizeof(symbol) ||
	    !dynamic_find_export(&binary->dynamic, machine_facts.vdso_clock_symbol, &symbol))
		return false;
	for (uint64_t at = 0; extent_read(symbols, at, &symbol, sizeof(symbol));
	     at += sizeof(symbol)) {
		if (!jumps_to(binary, &symbol, function))
			continue;
		if (found && *export != symbol.st_value)
			return false;
		found = true;
		*export = symbol.st_value;
	}
	return found;
}
