#include "binary/plt.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/machine.h"

bool plt_is_section(const struct elf_file *file, const Elf64_Shdr *section)
{
	if (!section || !(section->sh_flags & SHF_EXECINSTR))
		return false;
	const char *name = elf_file_section_name(file, section);
	return text_starts_with(name, ".plt") || text_equal(name, ".iplt");
}

static bool read_stub(struct window *table, uint64_t address, struct plt_stub *stub)
{
	uint64_t at = (address - table->extent->address) / PLT_ENTRY_SIZE * PLT_ENTRY_SIZE;
	uint64_t before = MIN(at, machine_facts.plt_context);
	struct cursor code =
		window_at(table, at - before, before + PLT_ENTRY_SIZE + machine_facts.plt_context);

	return machine_read_plt(code, table->extent->address + at - before, address, stub);
}

static void add_rules(const struct extent *table, struct address_range wanted,
		      struct rule_spans *spans)
{
	AUTO(window) window = { .extent = table, .read_ahead = 4096 };
	struct address_range range = range_common(
		wanted, (struct address_range){ table->address, table->address + table->size });
	struct plt_stub stub;

	for (uint64_t at = range.start; at < range.end; at = stub.rule_end) {
		if (read_stub(&window, at, &stub))
			rule_spans_add(
				spans,
				range_common(range, (struct address_range){ at, stub.rule_end }),
				&stub.rule);
		else
			stub.rule_end =
				at + PLT_ENTRY_SIZE - (at - table->address) % PLT_ENTRY_SIZE;
	}
}

void plt_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans)
{
	struct elf_file *file = binary->file;

	for (size_t i = 1; i < file->header->e_shnum; i++) {
		const Elf64_Shdr *section = elf_file_section_by_index(file, i);
		if (plt_is_section(file, section)) {
			struct extent table = elf_file_contents(file, section);
			add_rules(&table, wanted, spans);
		}
	}
}

static bool find_relocation(const struct dynamic_tables *tables, const struct plt_stub *stub,
			    Elf64_Rela *relocation)
{
	if (stub->relocation <= UINT32_MAX &&
	    extent_read(&tables->plt_relocations, stub->relocation * sizeof(*relocation),
			relocation, sizeof(*relocation)) &&
	    (!stub->slot || relocation->r_offset == stub->slot))
		return true;
	return stub->slot && dynamic_find_relocation(tables, stub->slot, relocation);
}

static void name_target(struct binary *binary, const Elf64_Rela *relocation, struct buffer *name)
{
	const struct dynamic_tables *tables = &binary->dynamic;
	Elf64_Sym symbol;
	uint64_t start;

	if (ELF64_R_TYPE(relocation->r_info) == machine_facts.irelative_relocation)
		symbols_find(binary, (uint64_t)relocation->r_addend, SYMBOL_RESOLVER, name, &start);
	else if (extent_read(&tables->symbols, ELF64_R_SYM(relocation->r_info) * sizeof(symbol),
			     &symbol, sizeof(symbol)))
		extent_string(&tables->strings, symbol.st_name, name);
}

bool plt_find(struct binary *binary, uint64_t address, struct buffer *symbol, uint64_t *start)
{
	const Elf64_Shdr *section = elf_file_code_section(binary->file, address);
	struct extent table = elf_file_contents(binary->file, section);
	AUTO(window) window = { .extent = &table };
	struct plt_stub stub;
	Elf64_Rela relocation;

	if (!plt_is_section(binary->file, section) || !read_stub(&window, address, &stub))
		return false;
	*start = stub.start;
	symbol->count = 0;
	if (find_relocation(&binary->dynamic, &stub, &relocation))
		name_target(binary, &relocation, symbol);
	return true;
}
