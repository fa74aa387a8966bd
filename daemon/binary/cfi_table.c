#include "binary/cfi_table.h"

#include <dwarf.h>
#include <sys/param.h>

#include "binary/cfi_program.h"
#include "binary/compression.h"

#define UNPACKED_LIMIT (64u << 20)
#define INDEX_LIMIT (2u << 20)
#define LINKER_LIMIT (64u << 20)
/* As many entries of the index as one read brings. */
#define GROUP 128

struct index_entry {
	uint64_t start;
	uint64_t offset;
};

struct linker_entry {
	int32_t start, fde;
};

struct search {
	struct cfi_table *table;
	struct window entries;
	struct cfi_reader reader;
};

/* The linker's index is searched where it lies. Without one, the section is scanned once. */
struct cfi_table {
	struct extent section;
	bool is_debug_frame;
	struct byte_source unpacked;
	struct extent linker_index;
	uint64_t linker_base;
	VECTOR(struct index_entry) index;
	size_t count;
	uint64_t *landmarks; /* the start of the first entry in each group, or 0 until it is read */
	struct search for_functions; /* kept, since neighbouring addresses share its reads */
};

static struct search search_in(struct cfi_table *table, size_t read_ahead)
{
	return (struct search){
		.table = table,
		.entries = { .extent = &table->linker_index },
		.reader = cfi_reader_over(&table->section, table->is_debug_frame, read_ahead),
	};
}

static void search_release(struct search *search)
{
	window_release(&search->entries);
	cfi_reader_release(&search->reader);
}

static struct index_entry entry_at(struct search *search, size_t place)
{
	const struct cfi_table *table = search->table;
	struct linker_entry entry = {};

	if (table->index.items)
		return table->index.items[place];
	struct cursor cursor = window_at(&search->entries, (place - place % GROUP) * sizeof(entry),
					 GROUP * sizeof(entry));
	cursor_take(&cursor, place % GROUP * sizeof(entry));
	cursor_copy(&cursor, &entry, sizeof(entry));
	return (struct index_entry){
		.start = table->linker_base + (uint64_t)entry.start,
		.offset = table->linker_base + (uint64_t)entry.fde - table->section.address,
	};
}

static bool fde_at(struct search *search, size_t place, struct fde *fde)
{
	uint64_t next;
	return cfi_read_fde(&search->reader, entry_at(search, place).offset, fde, &next);
}

static uint64_t start_at(struct search *search, size_t place)
{
	if (place % GROUP)
		return entry_at(search, place).start;
	uint64_t *landmark = &search->table->landmarks[place / GROUP];
	if (!*landmark)
		*landmark = entry_at(search, place).start;
	return *landmark;
}

/* The steps are powers of two, so all but the last few fall on landmarks. */
static size_t entries_up_to(struct search *search, uint64_t address)
{
	size_t count = search->table->count, last = 0;

	if (start_at(search, 0) > address)
		return 0;
	for (size_t step = (size_t)1 << (63 - __builtin_clzll(count)); step; step /= 2)
		if (last + step < count && start_at(search, last + step) <= address)
			last += step;
	return last + 1;
}

/* An empty function shares its address with the next, and may sort after it. */
static size_t last_sound_before(struct search *search, size_t place, struct fde *fde)
{
	enum { TRIES = 8 };

	for (size_t back = 1; back <= place && back <= TRIES; back++)
		if (fde_at(search, place - back, fde))
			return place - back;
	*fde = (struct fde){};
	return place;
}

void cfi_table_rules(struct cfi_table *table, struct address_range wanted, struct rule_spans *spans)
{
	AUTO(search) search = search_in(table, 8 << 10);
	struct fde fde;
	size_t place = last_sound_before(&search, entries_up_to(&search, wanted.start), &fde);

	for (; place < table->count && entry_at(&search, place).start < wanted.end; place++)
		if (fde_at(&search, place, &fde))
			cfi_run(&fde, wanted, spans);
}

bool cfi_table_function(struct cfi_table *table, uint64_t address, struct address_range *range)
{
	struct search *search = &table->for_functions;
	size_t after = entries_up_to(search, address);
	struct fde fde;

	last_sound_before(search, after, &fde);
	if (range_holds(fde.range, address)) {
		*range = fde.range;
		return true;
	}
	range->start = fde.range.end <= address ? fde.range.end : address;
	range->end = after < table->count ? entry_at(search, after).start : UINT64_MAX;
	return false;
}

static void build_index(struct cfi_table *table)
{
	AUTO(cfi_reader) reader = cfi_reader_over(&table->section, table->is_debug_frame, 64 << 10);
	uint64_t offset = 0;

	do {
		struct fde fde;
		uint64_t here = offset;
		/* Linkers move the FDEs of the functions that they discard to address 0. */
		if (cfi_read_fde(&reader, here, &fde, &offset) && fde.range.start != 0)
			vector_push(&table->index, (struct index_entry){ fde.range.start, here });
	} while (offset && table->index.count < INDEX_LIMIT);

	table->count = table->index.count;
	if (table->count)
		qsort(table->index.items, table->count, sizeof(struct index_entry),
		      compare_first_address);
}

/* Sets `section` even if .eh_frame_hdr has no index that can be searched. */
static bool use_linker_index(struct cfi_table *table, struct elf_file *file)
{
	const Elf64_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	if (!segment)
		return false;

	struct extent whole = elf_file_at(file, segment->p_vaddr);
	AUTO(window) window = { .extent = &whole };
	struct cursor header = window_at(&window, 0, 32);
	uint64_t end_address = whole.address + header.left;
	uint8_t version = cursor_u8(&header);
	uint8_t section_encoding = cursor_u8(&header);
	uint8_t count_encoding = cursor_u8(&header);
	uint8_t entry_encoding = cursor_u8(&header);
	uint64_t section_address = cfi_read_pointer(&header, section_encoding, end_address);
	if (header.failed || version != 1)
		return false;
	table->section = elf_file_at(file, section_address);

	uint64_t count = cfi_read_pointer(&header, count_encoding, end_address);
	if (header.failed || entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	table->linker_base = whole.address;
	table->linker_index = extent_slice(&whole, end_address - header.left - whole.address,
					   count * sizeof(struct linker_entry));
	table->count = MIN(table->linker_index.size / sizeof(struct linker_entry), LINKER_LIMIT);
	return table->count > 0;
}

static struct cfi_table *unless_empty(struct cfi_table *table)
{
	if (!table->count) {
		cfi_table_free(table);
		return NULL;
	}
	table->landmarks = xcalloc(table->count / GROUP + 1, sizeof(*table->landmarks));
	table->for_functions = search_in(table, 1024);
	return table;
}

struct cfi_table *cfi_table_open_eh_frame(struct elf_file *file)
{
	struct cfi_table *table = NEW(struct cfi_table);

	if (!use_linker_index(table, file)) {
		const Elf64_Shdr *section = elf_file_section(file, ".eh_frame");
		if (section)
			table->section = elf_file_contents(file, section);
		build_index(table);
	}
	return unless_empty(table);
}

struct cfi_table *cfi_table_open_debug_frame(struct elf_file *file)
{
	struct packed_section section = packed_section_find(file, "frame");
	struct cfi_table *table = NEW(struct cfi_table);

	table->is_debug_frame = true;
	if (section.packing == PACKING_NONE) {
		table->section = section.stored;
	} else if (section.size && section.size <= UNPACKED_LIMIT) {
		uint8_t *bytes = malloc(section.size);
		table->unpacked = (struct byte_source){ .bytes = bytes, .size = section.size };
		if (bytes && packed_section_unpack(&section, bytes))
			table->section = extent_of(&table->unpacked, 0, section.size, 0);
	}
	build_index(table);
	return unless_empty(table);
}

void cfi_table_free(struct cfi_table *table)
{
	if (!table)
		return;
	free((void *)table->unpacked.bytes);
	free(table->index.items);
	free(table->landmarks);
	search_release(&table->for_functions);
	free(table);
}

size_t cfi_table_memory(const struct cfi_table *table)
{
	if (!table)
		return 0;
	return table->unpacked.size + table->index.capacity * sizeof(struct index_entry) +
	       table->count / GROUP * sizeof(*table->landmarks) +
	       table->for_functions.reader.fdes.held.capacity;
}
