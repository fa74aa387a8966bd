#include "history/segment.h"

#include "history/copier.h"
#include "history/side_coding.h"
#include "history/side_detail.h"

struct segment *segment_new(void)
{
	struct segment *segment = NEW(struct segment);
	tables_init(&segment->tables);
	return segment;
}

void segment_free(struct segment *segment)
{
	if (!segment)
		return;
	tables_release(&segment->tables);
	free(segment->slots.items);
	buffer_release(&segment->data);
	free(segment);
}

size_t segment_memory(const struct segment *segment)
{
	return tables_memory(&segment->tables) + segment->data.capacity +
	       segment->slots.capacity * sizeof(struct slot);
}

/* A radix sort: compaction spends most of its time here, and qsort takes five times as long. */
static void sort_rows(struct row_vector *rows, uint32_t series_count)
{
	enum { BITS = 10, BUCKETS = 1 << BITS };
	AUTO(row_vector) spare = {};
	vector_extend(&spare, rows->count);
	for (unsigned shift = 0; shift < 32 && series_count >> shift; shift += BITS) {
		size_t starts[BUCKETS + 1] = {};
		vector_for_each (row, rows)
			starts[(row->series >> shift) % BUCKETS + 1]++;
		for (size_t i = 1; i < BUCKETS; i++)
			starts[i] += starts[i - 1];
		vector_for_each (row, rows)
			spare.items[starts[(row->series >> shift) % BUCKETS]++] = *row;
		struct row_vector sorted = spare;
		spare = *rows;
		*rows = sorted;
	}
}

static void encode_rows(struct buffer *data, const struct row_vector *rows, uint64_t period_ns)
{
	bool weighted = false;
	vector_for_each (row, rows)
		weighted |= row->weight.cpu_ns != row->weight.samples * period_ns;
	buffer_add_varint(data, weighted);

	uint64_t next_series = 0;
	for (size_t i = 0; i < rows->count;) {
		struct row sum = rows->items[i++];
		while (i < rows->count && rows->items[i].series == sum.series)
			weight_add(&sum.weight, rows->items[i++].weight);

		buffer_add_varint(data,
				  (sum.series - next_series) << 1 | (sum.weight.samples != 1));
		if (sum.weight.samples != 1)
			buffer_add_varint(data, sum.weight.samples);
		if (weighted)
			buffer_add_varint(data, sum.weight.cpu_ns - sum.weight.samples * period_ns);
		next_series = (uint64_t)sum.series + 1;
	}
}

void segment_add_slot(struct segment *segment, const struct slot *slot, struct cursor notes,
		      struct row_vector *rows)
{
	struct slot added = *slot;
	added.notes = (struct extent){ segment->data.count, notes.left };
	buffer_add(&segment->data, notes.next, notes.left);

	sort_rows(rows, tables_count(&segment->tables, TABLE_SERIES));
	added.rows.offset = segment->data.count;
	encode_rows(&segment->data, rows, slot->period_ns);
	added.rows.size = segment->data.count - added.rows.offset;
	added.sides = (struct extent){};
	vector_push(&segment->slots, added);
}

void segment_add_sides(struct segment *segment, struct storer *storer)
{
	struct slot *slot = &segment->slots.items[segment->slots.count - 1];
	slot->sides.offset = segment->data.count;
	sides_encode(storer, slot->start_ns, &segment->data);
	slot->sides.size = segment->data.count - slot->sides.offset;
}

struct row_reader row_reader_of(const struct segment *segment, const struct slot *slot)
{
	struct row_reader reader = { .cursor = segment_bytes(segment, slot->rows),
				     .period_ns = slot->period_ns };
	reader.weighted = cursor_varint(&reader.cursor);
	return reader;
}

void slot_weigh(const struct segment *segment, const struct slot *slot, struct weight *weights)
{
	struct row_reader reader = row_reader_of(segment, slot);
	for (struct row row; row_next(&reader, &row);)
		weight_add(&weights[row.series], row.weight);
}

uint64_t segment_samples(const struct segment *segment)
{
	uint64_t samples = 0;
	vector_for_each (slot, &segment->slots) {
		struct row_reader reader = row_reader_of(segment, slot);
		for (struct row row; row_next(&reader, &row);)
			samples += row.weight.samples;
	}
	return samples;
}

static void fold_rare_stacks(struct copier *copier, const struct segment *from,
			     enum thinning thinning)
{
	/* A frame stays if it has this many samples, and one in this many of the segment's. */
	static const struct {
		uint64_t fewest, one_in;
	} steps[THINNING_MOST - THINNING_RARE + 1] = { { 2, 200000 }, { 4, 20000 }, { 8, 2000 } };

	uint32_t series = tables_count(&from->tables, TABLE_SERIES);
	AUTO_FREE struct weight *weights = xcalloc(series, sizeof(*weights));
	vector_for_each (slot, &from->slots)
		slot_weigh(from, slot, weights);

	uint64_t fewest = steps[thinning - THINNING_RARE].fewest;
	uint64_t share = segment_samples(from) / steps[thinning - THINNING_RARE].one_in;
	copier_copy_stacks(copier, weights, share > fewest ? share : fewest);
}

static void thin_sides(struct profile *sides)
{
	spans_tally_rest(sides, 0);
	tallies_drop_identity(sides);
	readings_drop_identity(sides, UINT64_MAX);
	readings_merge(sides, UINT64_MAX);
}

void segment_append(struct segment *to, const struct segment *from, enum thinning thinning)
{
	AUTO(copier) copier =
		copier_between(&to->tables, &from->tables, thinning >= THINNING_IDENTITY);
	if (thinning >= THINNING_RARE)
		fold_rare_stacks(&copier, from, thinning);

	AUTO_PTR(profile) sides = profile_new();
	AUTO(loader) loader = { sides, &from->tables };
	AUTO(storer) storer = { &to->tables, sides };
	AUTO(row_vector) rows = {};
	vector_for_each (slot, &from->slots) {
		if (to->slots.count && slot->number <= to->slots.items[to->slots.count - 1].number)
			continue;
		rows.count = 0;
		struct row_reader reader = row_reader_of(from, slot);
		for (struct row row; row_next(&reader, &row);)
			vector_push(&rows,
				    { copier_copy(&copier, TABLE_SERIES, row.series), row.weight });

		struct slot copy = *slot;
		if (copy.thinning < thinning)
			copy.thinning = thinning;
		segment_add_slot(to, &copy, segment_bytes(from, slot->notes), &rows);

		sides_clear(sides);
		sides_decode(segment_bytes(from, slot->sides), slot->start_ns, &loader);
		if (thinning >= THINNING_IDENTITY)
			thin_sides(sides);
		segment_add_sides(to, &storer);
	}
	to->age_clock_ns = from->age_clock_ns;
}

void notes_add(struct buffer *notes, unsigned kind, const void *bytes, size_t size)
{
	buffer_add_varint(notes, kind);
	buffer_add_varint(notes, size);
	buffer_add(notes, bytes, size);
}

bool notes_next(struct cursor *notes, uint64_t *kind, struct cursor *note)
{
	if (!notes->left)
		return false;
	*kind = cursor_varint(notes);
	*note = cursor_split(notes, cursor_varint(notes));
	return !notes->failed;
}
