#include "binary/dwarf_index.h"

#include <dwarf.h>
#include <sys/param.h>

#include "base/hash.h"
#include "binary/dwarf_image.h"
#include "binary/spans.h"

#define UNPACKED_LIMIT (160u << 20)
/* libdw keeps whatever it has parsed. Past this much besides the largest unit, it starts afresh. */
#define PARSED_LIMIT (32u << 20)
/* What libdw holds for each, as measured. */
#define UNIT_COST (8u << 10)
#define LINE_COST 56u
#define NESTING_LIMIT 64
#define READS_BETWEEN_DROPS 64

struct entry_range {
	uint64_t start, end;
	Dwarf_Off entry;
};

struct entry_ranges {
	VECTOR_FIELDS(struct entry_range);
};

struct unit {
	Dwarf_Off entry;
	struct entry_ranges functions;
};

struct dwarf_index {
	struct dwarf_image *image, *shared_image;
	Dwarf *dwarf, *shared;
	size_t parsed;
	size_t largest_unit; /* with link-time optimisation, perhaps the entire program */
	unsigned reads;

	struct entry_ranges unit_ranges;
	bool has_read_aranges, has_read_all_units;
	VECTOR(struct unit) units;
	struct hash_table units_by_entry;
};

jmp_buf dwarf_out_of_memory;

static __attribute__((noreturn)) void give_up(void)
{
	longjmp(dwarf_out_of_memory, 1);
}

static void close_dwarf(struct dwarf_index *index)
{
	vector_for_each (unit, &index->units)
		free(unit->functions.items);
	index->units.count = 0;
	hash_table_release(&index->units_by_entry);
	dwarf_end(TAKE(index->dwarf));
	dwarf_end(TAKE(index->shared));
	index->parsed = 0;
}

static Dwarf *open_image(const struct dwarf_image *image)
{
	Dwarf *dwarf = image ? dwarf_begin_elf(dwarf_image_elf(image), DWARF_C_READ, NULL) : NULL;
	if (dwarf)
		dwarf_new_oom_handler(dwarf, give_up);
	return dwarf;
}

static bool open_dwarf(struct dwarf_index *index)
{
	index->dwarf = open_image(index->image);
	index->shared = open_image(index->shared_image);
	if (index->dwarf && index->shared)
		dwarf_setalt(index->dwarf, index->shared);
	return index->dwarf;
}

/* Comes before each step that reads more, and makes all earlier entries invalid. */
static void make_room(struct dwarf_index *index)
{
	if (++index->reads % READS_BETWEEN_DROPS == 0)
		dwarf_index_drop_pages(index);
	if (index->parsed > PARSED_LIMIT + index->largest_unit) {
		close_dwarf(index);
		if (!open_dwarf(index))
			give_up();
	}
}

struct dwarf_index *dwarf_index_open(struct elf_file *file, struct elf_file *shared)
{
	struct dwarf_index *index = NEW(struct dwarf_index);

	index->image = dwarf_image_build(file, UNPACKED_LIMIT);
	if (index->image && shared)
		index->shared_image = dwarf_image_build(
			shared, UNPACKED_LIMIT - dwarf_image_memory(index->image));
	if (open_dwarf(index))
		return index;
	dwarf_index_free(index);
	return NULL;
}

void dwarf_index_free(struct dwarf_index *index)
{
	if (!index)
		return;
	close_dwarf(index);
	dwarf_image_free(index->image);
	dwarf_image_free(index->shared_image);
	free(index->unit_ranges.items);
	free(index->units.items);
	free(index);
}

size_t dwarf_index_memory(const struct dwarf_index *index)
{
	if (!index)
		return 0;
	return dwarf_image_memory(index->image) + dwarf_image_memory(index->shared_image) +
	       index->parsed + index->unit_ranges.capacity * sizeof(struct entry_range);
}

void dwarf_index_drop_pages(struct dwarf_index *index)
{
	if (!index)
		return;
	dwarf_image_drop_pages(index->image);
	dwarf_image_drop_pages(index->shared_image);
}

static void add_range(struct entry_ranges *ranges, struct entry_range range)
{
	/* Linkers move the functions that they discard to 0, 1 or the very end. */
	if (range.start <= 1 || range.start >= range.end)
		return;
	if (ranges->count == ranges->capacity) {
		size_t capacity = 2 * ranges->capacity + 16;
		struct entry_range *items = reallocarray(ranges->items, capacity, sizeof(*items));
		if (!items)
			give_up();
		ranges->items = items;
		ranges->capacity = capacity;
	}
	ranges->items[ranges->count++] = range;
}

static void add_ranges_of(struct entry_ranges *ranges, Dwarf_Die *entry)
{
	struct entry_range range = { .entry = dwarf_dieoffset(entry) };
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;)
		add_range(ranges, range);
}

static void sort_ranges(struct entry_ranges *ranges)
{
	if (ranges->count)
		qsort(ranges->items, ranges->count, sizeof(struct entry_range),
		      compare_first_address);
}

static bool find_entry(struct dwarf_index *index, const struct entry_ranges *ranges,
		       uint64_t address, Dwarf_Die *entry)
{
	size_t after = count_up_to(ranges, start, address);

	return after && address < ranges->items[after - 1].end &&
	       dwarf_offdie(index->dwarf, ranges->items[after - 1].entry, entry);
}

static void read_aranges(struct dwarf_index *index)
{
	Dwarf_Aranges *aranges;
	size_t count = 0;

	index->has_read_aranges = true;
	if (dwarf_getaranges(index->dwarf, &aranges, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		struct entry_range range;
		if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &range.start, &range.end,
					&range.entry) != 0)
			continue;
		range.end += range.start;
		add_range(&index->unit_ranges, range);
	}
	index->parsed += count * sizeof(struct entry_range);
	sort_ranges(&index->unit_ranges);
}

static int compare_entries(const void *a, const void *b)
{
	return compare_first_address(&((const struct entry_range *)a)->entry,
				     &((const struct entry_range *)b)->entry);
}

/* clang writes no .debug_aranges, so its units have to be asked one by one. */
static void read_unlisted_units(struct dwarf_index *index)
{
	struct entry_ranges *ranges = &index->unit_ranges;
	size_t listed = ranges->count;
	size_t header_size;

	index->has_read_all_units = true;
	if (listed)
		qsort(ranges->items, listed, sizeof(struct entry_range), compare_entries);
	for (Dwarf_Off at = 0, next;
	     dwarf_nextcu(index->dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 &&
	     next > at + header_size;
	     at = next) {
		struct entry_range key = { .entry = at + header_size };
		Dwarf_Die unit;

		make_room(index);
		if ((listed &&
		     bsearch(&key, ranges->items, listed, sizeof(key), compare_entries)) ||
		    !dwarf_offdie(index->dwarf, key.entry, &unit))
			continue;
		add_ranges_of(ranges, &unit);
		index->parsed += UNIT_COST;
	}
	sort_ranges(ranges);
}

bool dwarf_index_unit(struct dwarf_index *index, uint64_t address, Dwarf_Die *unit)
{
	make_room(index);
	if (!index->has_read_aranges)
		read_aranges(index);
	if (find_entry(index, &index->unit_ranges, address, unit))
		return true;
	if (index->has_read_all_units)
		return false;
	read_unlisted_units(index);
	return find_entry(index, &index->unit_ranges, address, unit);
}

/* A lambda's or a local class's methods lie within the function around them. */
static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void collect_functions(Dwarf_Die *unit, struct entry_ranges *functions)
{
	Dwarf_Die path[NESTING_LIMIT];
	int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1;

	while (depth >= 0) {
		Dwarf_Die *entry = &path[depth];
		int tag = dwarf_tag(entry);

		if (tag == DW_TAG_subprogram)
			add_ranges_of(functions, entry);
		if (may_hold_functions(tag) && depth + 1 < NESTING_LIMIT &&
		    dwarf_child(entry, &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
	sort_ranges(functions);
}

static const struct unit *read_unit(struct dwarf_index *index, Dwarf_Die *entry)
{
	Dwarf_Off offset = dwarf_dieoffset(entry);
	uint64_t hash = hash_pair(offset, 0);
	Dwarf_Lines *lines;
	size_t line_count = 0;

	hash_for_each_match (id, &index->units_by_entry, hash)
		if (index->units.items[id].entry == offset)
			return &index->units.items[id];
	hash_insert(&index->units_by_entry, hash, (uint32_t)index->units.count);
	vector_push(&index->units, (struct unit){ .entry = offset });

	struct unit *unit = &index->units.items[index->units.count - 1];
	collect_functions(entry, &unit->functions);
	dwarf_getsrclines(entry, &lines, &line_count);
	size_t cost = 4 * (size_t)UNIT_COST + line_count * LINE_COST +
		      unit->functions.capacity * sizeof(struct entry_range);
	index->parsed += cost;
	index->largest_unit = MAX(index->largest_unit, cost);
	return unit;
}

bool dwarf_index_function(struct dwarf_index *index, Dwarf_Die *unit, uint64_t address,
			  Dwarf_Die *function)
{
	return find_entry(index, &read_unit(index, unit)->functions, address, function);
}
