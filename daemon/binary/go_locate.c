/* Finds Go's table in a file, and the runtime's record of the module, which says where code is. */
#include "binary/go_table.h"
#include "binary/machine.h"

#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u
#define WORD sizeof(uint64_t)

struct table_header {
	uint32_t magic;
	uint8_t zeros[2], instruction_size, pointer_size;
	uint64_t function_count, file_count;
	uint64_t text; /* unset from 1.26 on, and where the loader relocates it */
	uint64_t names, units, files, values, functions;
};

/* Words of runtime.moduledata. */
enum {
	MODULE_TABLE = 0,
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
};

struct search {
	struct elf_file *file;
	const struct dynamic_tables *dynamic;
	struct extent table;
	struct table_header header;
};

static bool is_header(const struct table_header *header, uint64_t size)
{
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->zeros[0] &&
	       !header->zeros[1] &&
	       header->instruction_size == machine_facts.instruction_alignment &&
	       header->pointer_size == WORD && header->names >= sizeof(*header) &&
	       header->names <= header->units && header->units <= header->files &&
	       header->files <= header->values && header->values <= header->functions &&
	       header->functions < size &&
	       header->function_count <= (size - header->functions) / WORD &&
	       header->function_count < UINT32_MAX;
}

static bool find_table_in(struct search *search, const char *name, uint64_t within)
{
	struct extent section =
		elf_file_contents(search->file, elf_file_section(search->file, name));
	AUTO(window) window = { .extent = &section, .read_ahead = within == 1 ? 0 : 64 << 10 };

	for (uint64_t at = 0; at < within; at += WORD) {
		struct cursor cursor = window_at(&window, at, sizeof(search->header));
		if (!cursor_copy(&cursor, &search->header, sizeof(search->header)))
			break;
		if (is_header(&search->header, section.size - at)) {
			search->table = extent_slice(&section, at, UINT64_MAX);
			return true;
		}
	}
	return false;
}

/* An external linker may merge the table's section into another. */
static bool find_table(struct search *search)
{
	return find_table_in(search, ".gopclntab", 1) ||
	       find_table_in(search, ".data.rel.ro.gopclntab", 1) ||
	       ((elf_file_section(search->file, ".go.buildinfo") ||
		 elf_file_section(search->file, ".note.go.buildid")) &&
		find_table_in(search, ".data.rel.ro", UINT64_MAX));
}

/* Some linkers leave a pointer zero or half made, with its value in a relocation alone. */
static uint64_t module_word(const struct search *search, uint64_t module, unsigned index)
{
	uint64_t address = module + index * WORD;
	struct extent place = elf_file_at(search->file, address);
	uint64_t word = 0;
	Elf64_Rela relocation;

	if (relocations_find(&search->dynamic->all_relocations, address, &relocation) &&
	    !ELF64_R_SYM(relocation.r_info))
		return (uint64_t)relocation.r_addend;
	extent_read(&place, 0, &word, WORD);
	return word;
}

static bool is_module(const struct search *search, uint64_t module)
{
	return module_word(search, module, MODULE_TABLE) == search->table.address &&
	       module_word(search, module, MODULE_NAMES) ==
		       search->table.address + search->header.names;
}

/* It begins with a pointer to the table, found among a section's words or among the addends. */
static uint64_t find_module_in(const struct search *search, struct extent area, bool relocations)
{
	enum { CANDIDATE_LIMIT = 16 };
	AUTO(window) window = { .extent = &area, .read_ahead = 64 << 10 };
	size_t step = relocations ? sizeof(Elf64_Rela) : WORD;

	for (uint64_t at = 0, candidates = 0; candidates < CANDIDATE_LIMIT; at += step) {
		struct cursor item = window_at(&window, at, step);
		uint64_t address = area.address + at;
		if (relocations) {
			address = cursor_u64(&item);
			cursor_take(&item, WORD);
		}
		uint64_t value = cursor_u64(&item);
		if (item.failed)
			break;
		if (value == search->table.address && is_module(search, address))
			return address;
		candidates += value == search->table.address;
	}
	return 0;
}

static uint64_t find_module(const struct search *search)
{
	static const char *const homes[] = { ".go.module", ".noptrdata" };

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		const Elf64_Shdr *section = elf_file_section(search->file, homes[i]);
		uint64_t module =
			find_module_in(search, elf_file_contents(search->file, section), false);
		if (module)
			return module;
	}
	return find_module_in(search, search->dynamic->all_relocations, true);
}

bool go_table_open(struct go_table *table, struct elf_file *file,
		   const struct dynamic_tables *dynamic)
{
	struct search search = { .file = file, .dynamic = dynamic };
	const struct table_header *header = &search.header;
	const struct extent *whole = &search.table;

	if (!find_table(&search))
		return false;
	*table = (struct go_table){
		.has_start_lines = header->magic == MAGIC_1_20,
		.text = header->text,
		.function_count = (uint32_t)header->function_count,
		.names = extent_slice(whole, header->names, header->units - header->names),
		.units = extent_slice(whole, header->units, header->files - header->units),
		.files = extent_slice(whole, header->files, header->values - header->files),
		.values = extent_slice(whole, header->values, header->functions - header->values),
		.functions = extent_slice(whole, header->functions, UINT64_MAX),
	};

	uint64_t module = find_module(&search);
	if (module) {
		unsigned data = table->has_start_lines ? MODULE_FUNCTION_DATA_1_20
						       : MODULE_FUNCTION_DATA_1_18;
		table->text = module_word(&search, module, MODULE_TEXT);
		table->function_data = elf_file_at(file, module_word(&search, module, data));
	}
	return table->text && elf_file_code_segment(file, table->text);
}
