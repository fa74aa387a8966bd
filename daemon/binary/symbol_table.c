#include "binary/symbol_table.h"

#include <sys/param.h>

#include "base/text.h"

#define SYMBOL_LIMIT (8u << 20)
#define SIZE_BITS 29
/* How many symbols before an address are tried: aliases, and labels within a function. */
#define LOOK_BACK 256
/* Up to this size, one read of all the names costs less than a few of single ones. */
#define KEPT_STRINGS (32 << 10)

struct symbol {
	uint64_t start;
	uint32_t name;
	uint32_t size : SIZE_BITS;
	uint32_t is_local : 1;
	uint32_t is_untyped : 1;
	uint32_t is_resolver : 1;
};

struct symbol_table {
	struct extent strings;
	struct byte_source kept; /* of `strings`, if they are few */
	struct symbol *items;
	size_t count;
};

static bool is_code_symbol(const struct elf_file *file, const Elf64_Sym *symbol)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !symbol->st_name)
		return false;
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;
	/* Assembly often leaves the type out. */
	const Elf64_Shdr *section = elf64_getshdr(elf_getscn(file->elf, symbol->st_shndx));
	return section && (section->sh_flags & SHF_EXECINSTR);
}

static struct symbol compact(const Elf64_Sym *symbol)
{
	return (struct symbol){
		.start = symbol->st_value,
		.name = symbol->st_name,
		.size = MIN(symbol->st_size, (1u << SIZE_BITS) - 1),
		.is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL,
		.is_untyped = ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE,
		.is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC,
	};
}

static void keep_few_strings(struct symbol_table *table)
{
	uint64_t size = table->strings.size;
	AUTO_FREE uint8_t *bytes = size <= KEPT_STRINGS ? xrealloc(NULL, size, 1) : NULL;
	if (!bytes || !extent_read(&table->strings, 0, bytes, size))
		return;
	table->kept = (struct byte_source){ .bytes = TAKE(bytes), .size = size };
	table->strings = extent_of(&table->kept, 0, size, 0);
}

struct symbol_table *symbol_table_read(struct elf_file *file, const struct extent *symbols,
				       const struct extent *strings)
{
	size_t total = MIN(symbols->size / sizeof(Elf64_Sym), SYMBOL_LIMIT);
	AUTO(window) window = { .extent = symbols, .read_ahead = 64 << 10 };
	AUTO_FREE struct symbol *items = total ? malloc(total * sizeof(*items)) : NULL;
	size_t count = 0;

	for (size_t i = 0; items && i < total; i++) {
		Elf64_Sym symbol;
		struct cursor entry = window_at(&window, i * sizeof(symbol), sizeof(symbol));
		if (!cursor_copy(&entry, &symbol, sizeof(symbol)))
			return NULL;
		if (is_code_symbol(file, &symbol))
			items[count++] = compact(&symbol);
	}
	if (!count)
		return NULL;

	struct symbol_table *table = NEW(struct symbol_table);
	table->strings = *strings;
	keep_few_strings(table);
	table->items = xrealloc(TAKE(items), count, sizeof(struct symbol));
	table->count = count;
	qsort(table->items, count, sizeof(struct symbol), compare_first_address);
	return table;
}

struct symbol_table *symbol_table_read_section(struct elf_file *file)
{
	const Elf64_Shdr *section = elf_file_section_of_type(file, SHT_SYMTAB);
	if (!section)
		return NULL;
	struct extent symbols = elf_file_contents(file, section);
	struct extent strings =
		elf_file_contents(file, elf_file_section_by_index(file, section->sh_link));
	return symbol_table_read(file, &symbols, &strings);
}

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	free((void *)table->kept.bytes);
	free(table->items);
	free(table);
}

size_t symbol_table_memory(const struct symbol_table *table)
{
	return table ? table->count * sizeof(struct symbol) + table->kept.size : 0;
}

/* Lower is better: the name that a programmer would have called. */
static uint64_t alias_rank(const struct symbol *symbol, const struct buffer *name)
{
	/* The vDSO's plain names would look like libc's functions calling themselves. */
	uint64_t underscores =
		text_starts_with(name->items, "__vdso_") ? 0 : 1 + strspn(name->items, "_");

	return (uint64_t)(symbol->is_untyped || symbol->is_resolver) << 48 | underscores << 32 |
	       (uint64_t)symbol->is_local << 16 | name->count;
}

static bool matches(const struct symbol *symbol, uint64_t address, enum symbol_match match)
{
	if (match == SYMBOL_COVERING)
		return address - symbol->start < symbol->size;
	return symbol->start == address && (match == SYMBOL_STARTING || symbol->is_resolver);
}

/* Arm's assemblers mark where code and data start: `$x`, `$d`, `$x.12`. */
static bool is_mapping_symbol(const char *name)
{
	return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

static bool read_name(const struct symbol_table *table, const struct symbol *symbol,
		      struct buffer *name)
{
	static const char glibc_internal[] = "__GI_";

	if (text_starts_with(extent_string(&table->strings, symbol->name, name), glibc_internal))
		extent_string(&table->strings, symbol->name + strlen(glibc_internal), name);
	name->count = strcspn(name->items, "@");
	return buffer_text(name)[0] != '\0' && !is_mapping_symbol(name->items);
}

bool symbol_table_find(const struct symbol_table *table, uint64_t address, enum symbol_match match,
		       struct buffer *name, uint64_t *start)
{
	AUTO(buffer) alias = {};
	uint64_t best_rank = UINT64_MAX;
	size_t after = count_up_to(table, start, address);

	for (size_t back = 1; back <= MIN(after, LOOK_BACK); back++) {
		const struct symbol *symbol = &table->items[after - back];
		if (best_rank != UINT64_MAX && symbol->start != *start)
			break;
		if (!matches(symbol, address, match) || !read_name(table, symbol, &alias))
			continue;
		uint64_t rank = alias_rank(symbol, &alias);
		if (rank > best_rank ||
		    (rank == best_rank && strcmp(alias.items, name->items) >= 0))
			continue;
		best_rank = rank;
		*start = symbol->start;
		name->count = 0;
		buffer_add(name, alias.items, alias.count);
		buffer_text(name);
	}
	return best_rank != UINT64_MAX;
}
