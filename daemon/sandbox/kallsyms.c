#include "sandbox/kallsyms.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/text.h"

#define SMALLEST_PAGE 4096

struct __attribute__((packed)) kernel_symbol {
	uint64_t address;
	uint32_t name : 28; /* a place in the names; 0 ends the function before it */
	uint32_t rank : 3; /* of several at one address, the lowest is kept */
	uint32_t is_program : 1;
};

struct symbol_line {
	uint64_t address;
	char type;
	const char *name;
	const char *owner; /* as in "[ext4]"; "" for the kernel itself */
};

static bool parse_line(char *text, struct symbol_line *line)
{
	char *rest;
	line->address = strtoull(text, &rest, 16);
	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	line->type = rest[1];
	line->name = rest + 3;
	rest += 3 + strcspn(line->name, "\t\n");
	line->owner = *rest == '\t' ? rest + 1 : "";
	*rest = '\0';
	return true;
}

static bool is_function(const struct symbol_line *line)
{
	/* Trampolines lie among code that has no symbols, with nothing to say where they end. */
	if (text_starts_with(line->owner, "[bpf]"))
		return text_starts_with(line->name, "bpf_prog_");
	return strchr("tTwW", line->type) && !text_starts_with(line->owner, "[__builtin__");
}

/* Markers such as __sched_text_start share an address with a function. */
static unsigned rank_of(const char *name)
{
	if (text_ends_with(name, "text_start") || text_ends_with(name, "text_end") ||
	    text_equal(name, "_stext") || text_equal(name, "_text"))
		return 5;
	/* A system call without arguments has one body for several entries. */
	if (text_starts_with(name, "__ia32_"))
		return 4;
	size_t underscores = strspn(name, "_");
	return underscores < 3 ? underscores : 3;
}

static void add_symbol(struct kallsyms *table, const struct symbol_line *line)
{
	if (!*line->owner && text_equal(line->name, "_stext"))
		table->text_start = line->address;
	if (!*line->owner && text_equal(line->name, "_etext"))
		table->text_end = line->address;

	/* Every function has padding before it, under a name of its own. */
	if (text_starts_with(line->name, "__pfx_") || text_starts_with(line->name, "__cfi_"))
		return;
	bool function = is_function(line);
	/* The kernel's own symbols are in order: after its code come data and start-up code. */
	if (!*line->owner && (!function || table->text_end))
		return;

	struct kernel_symbol symbol = { line->address, .rank = 7 };
	if (function) {
		symbol.name = table->names.count;
		symbol.rank = rank_of(line->name);
		symbol.is_program = text_starts_with(line->owner, "[bpf]");
		buffer_add(&table->names, line->name, strlen(line->name) + 1);
	}
	vector_push(&table->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->rank != b->rank ? a->rank - b->rank : a->name - b->name;
}

static void sort_symbols(struct kallsyms *table)
{
	struct kernel_symbol *symbols = table->symbols.items;
	qsort(symbols, table->symbols.count, sizeof(*symbols), compare_symbols);
	size_t kept = 1;
	for (size_t i = 1; i < table->symbols.count; i++)
		if (symbols[i].address != symbols[kept - 1].address)
			symbols[kept++] = symbols[i];
	table->symbols.count = table->symbols.capacity = kept;
	table->symbols.items = xrealloc(symbols, kept, sizeof(*symbols));
}

int kallsyms_read(struct kallsyms *table, FILE *file)
{
	kallsyms_release(table);
	buffer_add(&table->names, "", 1);
	AUTO_FREE char *text = NULL;
	for (size_t room = 0; getline(&text, &room, file) > 0;) {
		struct symbol_line line;
		if (!parse_line(text, &line))
			continue;
		if (!line.address && text_equal(line.name, "_stext"))
			break;
		if (line.address)
			add_symbol(table, &line);
	}
	if (!table->text_start || !table->text_end || !table->symbols.count) {
		kallsyms_release(table);
		return -EPERM;
	}
	sort_symbols(table);
	return 0;
}

void kallsyms_release(struct kallsyms *table)
{
	free(table->symbols.items);
	buffer_release(&table->names);
	*table = (struct kallsyms){};
}

/* A module's last function has no symbol close behind it, and other code may follow its page. */
static bool reaches(const struct kallsyms *table, size_t place, uint64_t address)
{
	const struct kernel_symbol *symbol = &table->symbols.items[place];
	if (symbol->is_program || address / SMALLEST_PAGE == symbol->address / SMALLEST_PAGE)
		return true;
	return place + 1 < table->symbols.count && symbol[1].name && !symbol[1].is_program &&
	       symbol[1].address - symbol->address < 16 * (uint64_t)SMALLEST_PAGE;
}

const char *kallsyms_find(const struct kallsyms *table, uint64_t address, uint64_t owner_start,
			  uint64_t *start)
{
	size_t low = 0, high = table->symbols.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	*start = address;
	if (low == 0 || !table->symbols.items[low - 1].name)
		return NULL;

	const struct kernel_symbol *symbol = &table->symbols.items[low - 1];
	bool built_in = address >= table->text_start && address < table->text_end;
	if (!built_in &&
	    (!owner_start || symbol->address < owner_start || !reaches(table, low - 1, address)))
		return NULL;
	*start = symbol->address;
	return table->names.items + symbol->name;
}
