/* Signposts' notes and a function's code. No probe may lie outside the code, or come twice. */
#include "elf_around.h"
#include "probe/probe_sites.h"

static void check(const struct probe_sites *sites, size_t code_size)
{
	vector_for_each (site, sites) {
		assert(site->roles && site->offset - PART_ADDRESS(0) < code_size);
		assert(site == sites->items || site->offset > site[-1].offset ||
		       (site->offset == site[-1].offset && (site->roles & PROBE_IN_CALLER)));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t first_size = cursor_u8(&input), note_size = cursor_u8(&input);
	struct cursor notes = cursor_split(&input, note_size < input.left ? note_size : 0);
	if (first_size >= input.left || input.left > PART_SIZE)
		return 0;

	/* Their names are those of the first two sections. */
	const Elf64_Sym symbols[] = {
		{ PART_NAME_SIZE, STT_FUNC, 0, 2, PART_ADDRESS(0), first_size },
		{ 2 * PART_NAME_SIZE, STT_FUNC, 0, 2, PART_ADDRESS(0) + first_size,
		  input.left - first_size },
	};
	const struct part parts[PARTS] = {
		{ ".text", .bytes = input },
		{ ".note.stapsdt", SHT_NOTE, .bytes = notes },
		{ ".symtab", SHT_SYMTAB, .bytes = cursor_over(symbols, sizeof(symbols)) },
	};
	AUTO_PTR(binary) binary = open_wrapped(parts);

	AUTO(probe_sites) sites = {};
	signposts_find(binary, &sites);
	check(&sites, input.left);
	sites.count = 0;
	struct error error = {};
	int r = function_sites_find(binary, ".text", 0, &sites, &error);
	assert(r == 0 ? sites.count > 0 : !sites.count && *error.text);
	check(&sites, input.left);
	return 0;
}
