#include "probe/function_index.h"

#include <ctype.h>

#include "base/text.h"
#include "binary/demangle.h"

struct search {
	struct function_index *index;
	const char *name;
	char *word; /* which a mangled symbol must hold too, to be worth demangling */
	struct buffer symbol, plain;
};

static void search_release(struct search *search)
{
	free(search->word);
	buffer_release(&search->symbol);
	buffer_release(&search->plain);
}

/* The last part of a qualified name, if it is an identifier; else "". */
static char *last_word(const char *name)
{
	const char *start = name + strlen(name);
	while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
		start--;
	bool is_whole = start == name || start[-1] == ':';
	return xstrdup(is_whole ? start : "");
}

static bool names_instance(const char *plain, const char *name)
{
	return text_starts_with(plain, name) && plain[strlen(name)] == '<' &&
	       text_ends_with(plain, ">");
}

static bool has_name(struct search *search, char *symbol)
{
	symbol[strcspn(symbol, "@")] = '\0';
	if (!strstr(symbol, search->word) || strstr(symbol, ".cold") || strstr(symbol, ".__part"))
		return false;
	if (text_equal(symbol, search->name))
		return true;
	search->plain.count = 0;
	demangle(symbol, &search->plain);
	const char *plain = buffer_text(&search->plain);
	return text_equal(plain, search->name) || names_instance(plain, search->name);
}

void function_entries_add(struct function_entries *entries, struct function_entry entry)
{
	vector_for_each (known, entries)
		if (known->start == entry.start)
			return;
	vector_push(entries, entry);
}

static bool find_go_function(struct binary *binary, uint64_t address, struct go_function *function)
{
	const struct go_table *table = binary_go_table(binary);
	if (!table)
		return false;
	AUTO(go_reader) reader = go_reader_over(table, 0);
	uint32_t after = go_functions_up_to(&reader, address);
	return after && go_read_function(&reader, after - 1, function) && function->frame_sizes &&
	       range_holds(function->range, address);
}

static void take_symbol(struct search *search, const Elf64_Sym *symbol,
			const struct extent *strings)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info);
	if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC))
		return;
	struct function_entry entry = { symbol->st_value, symbol->st_size,
					.is_exported = strings ==
						       &search->index->binary->dynamic.strings };
	if (entry.size)
		vector_push(&search->index->sized, entry);

	char *text = extent_string(strings, symbol->st_name, &search->symbol);
	struct go_function go;
	if (!has_name(search, text) || find_go_function(search->index->binary, entry.start, &go))
		return;
	if (type == STT_GNU_IFUNC)
		entry.kind = FUNCTION_RESOLVER;
	else if (strstr(text, ".part.") && !text_equal(text, search->name))
		entry.kind = FUNCTION_PART;
	function_entries_add(&search->index->named, entry);
}

static void search_table(struct search *search, const struct extent *symbols,
			 const struct extent *strings)
{
	AUTO(window) window = { .extent = symbols, .read_ahead = 64 << 10 };
	Elf64_Sym symbol;
	for (uint64_t at = 0; at < symbols->size; at += sizeof(symbol)) {
		struct cursor entry = window_at(&window, at, sizeof(symbol));
		if (!cursor_copy(&entry, &symbol, sizeof(symbol)))
			return;
		take_symbol(search, &symbol, strings);
	}
}

static void search_file(struct search *search, struct elf_file *file)
{
	const Elf64_Shdr *section = file ? elf_file_section_of_type(file, SHT_SYMTAB) : NULL;
	if (!section)
		return;
	struct extent symbols = elf_file_contents(file, section);
	struct extent strings =
		elf_file_contents(file, elf_file_section_by_index(file, section->sh_link));
	search_table(search, &symbols, &strings);
}

static void search_go_table(struct search *search, const struct go_table *table)
{
	AUTO(go_reader) reader = go_reader_over(table, 64 << 10);
	for (uint32_t i = 0; i < table->function_count; i++) {
		struct go_function function;
		if (!go_read_function(&reader, i, &function) || !function.frame_sizes ||
		    !text_equal(extent_string(&table->names, function.name, &search->symbol),
				search->name))
			continue;
		struct address_range range = function.range;
		function_entries_add(&search->index->named,
				     (struct function_entry){ range.start, range.end - range.start,
							      function.flags & GO_ASSEMBLY
								      ? FUNCTION_GO_ASSEMBLY
								      : FUNCTION_GO });
	}
}

void function_index_read(struct function_index *index, struct binary *binary, const char *name)
{
	*index = (struct function_index){ .binary = binary };
	AUTO(search) search = { index, name, last_word(name) };
	if (binary_go_table(binary))
		search_go_table(&search, binary_go_table(binary));
	search_file(&search, binary->file);
	search_file(&search, binary->debug_file);
	search_table(&search, &binary->dynamic.symbols, &binary->dynamic.strings);

	/* Asking for an address that no symbol has unpacks the last of the tables. */
	uint64_t start;
	if (!index->named.count && elf_file_section(binary->file, ".gnu_debugdata") &&
	    !symbols_find(binary, UINT64_MAX, SYMBOL_STARTING, &search.symbol, &start))
		search_file(&search, binary->symbols.mini_debug_info);
}

void function_index_release(struct function_index *index)
{
	function_entries_release(&index->named);
	function_entries_release(&index->sized);
}

bool function_index_range(const struct function_index *index, uint64_t address,
			  struct address_range *range)
{
	struct go_function go;
	if (find_go_function(index->binary, address, &go)) {
		*range = go.range;
		return true;
	}
	vector_for_each (entry, &index->sized) {
		*range = (struct address_range){ entry->start, entry->start + entry->size };
		if (range_holds(*range, address))
			return true;
	}
	for (enum cfi_source source = 0; source < CFI_SOURCES; source++) {
		struct cfi_table *table = binary_cfi(index->binary, source);
		if (table && cfi_table_function(table, address, range))
			return true;
	}
	return false;
}
