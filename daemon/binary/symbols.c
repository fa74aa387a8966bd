#include "binary/symbols.h"

#include "binary/compression.h"
#include "binary/parts.h"

#define MINI_DEBUG_INFO_LIMIT (64u << 20)

static struct symbol_table *read_mini_debug_info(struct binary *binary)
{
	struct elf_file *file = binary->file;
	struct extent stored = elf_file_contents(file, elf_file_section(file, ".gnu_debugdata"));
	size_t size = 0;
	void *image = stored.size ? xz_unpack(&stored, MINI_DEBUG_INFO_LIMIT, &size) : NULL;

	if (!image || elf_file_open_image(image, size, &binary->symbols.mini_debug_info) < 0)
		return NULL;
	return symbol_table_read_section(binary->symbols.mini_debug_info);
}

static struct symbol_table *read_source(struct binary *binary, enum symbol_source source)
{
	if (source == SYMBOLS_FULL)
		return symbol_table_read_section(binary->file);
	if (source == SYMBOLS_DEBUG_FILE)
		return binary->debug_file ? symbol_table_read_section(binary->debug_file) : NULL;
	if (source == SYMBOLS_MINI_DEBUG_INFO)
		return read_mini_debug_info(binary);
	return symbol_table_read(binary->file, &binary->dynamic.symbols, &binary->dynamic.strings);
}

bool symbols_find(struct binary *binary, uint64_t address, enum symbol_match match,
		  struct buffer *name, uint64_t *start)
{
	struct symbols *symbols = &binary->symbols;

	for (enum symbol_source source = 0; source < SYMBOL_SOURCES; source++) {
		if (!symbols->tried[source])
			symbols->tables[source] = read_source(binary, source);
		symbols->tried[source] = true;
		if (symbols->tables[source] &&
		    symbol_table_find(symbols->tables[source], address, match, name, start))
			return true;
	}
	return false;
}

void symbols_forget(struct symbols *symbols, enum symbol_source source)
{
	symbol_table_free(TAKE(symbols->tables[source]));
	symbols->tried[source] = false;
	if (source == SYMBOLS_MINI_DEBUG_INFO)
		elf_file_free(TAKE(symbols->mini_debug_info));
}

void symbols_release(struct symbols *symbols)
{
	for (enum symbol_source source = 0; source < SYMBOL_SOURCES; source++)
		symbols_forget(symbols, source);
}

size_t symbols_memory(const struct symbols *symbols)
{
	size_t total = symbols->mini_debug_info ? symbols->mini_debug_info->source.size : 0;

	for (enum symbol_source source = 0; source < SYMBOL_SOURCES; source++)
		total += symbol_table_memory(symbols->tables[source]);
	return total;
}
