/* A run of the history in memory: tables of names, and slots that count samples against them. */
#pragma once

#include "base/cleanup.h"
#include "base/cursor.h"
#include "history/label_map.h"

/* How much a slot has given up to save room. Stored in files. */
enum thinning {
	THINNING_NONE,
	THINNING_IDENTITY, /* no pid and thread labels, and spans only as tallies */
	THINNING_RARE, /* nor rare stacks; each further step takes more */
	THINNING_MOST = THINNING_RARE + 2,
};

/* Kinds of note. Stored in files: append only. Compaction keeps the kinds that it does not know. */
enum note_kind { NOTE_COUNTER = 1 };

struct weight {
	uint64_t samples, cpu_ns;
};

struct row {
	uint32_t series;
	struct weight weight;
};
DEFINE_VECTOR(row_vector, struct row);

/* A place in the segment's `data`. */
struct extent {
	size_t offset, size;
};

/* A few seconds of samples. Its number and times never change, whichever file it moves to. */
struct slot {
	uint64_t number; /* rises with each slot, whatever the clock does */
	int64_t start_ns, end_ns;
	uint64_t covered_ns, period_ns;
	unsigned thinning;
	struct extent notes, rows, sides; /* encoded as in a file */
};

struct segment {
	struct tables tables;
	VECTOR(struct slot) slots;
	struct buffer data;
	int64_t age_clock_ns; /* at the end of the last slot; see history.h */
};

struct segment *segment_new(void);
void segment_free(struct segment *segment);
DEFINE_AUTO_PTR(segment);
DEFINE_VECTOR(segment_list, struct segment *);

size_t segment_memory(const struct segment *segment);
uint64_t segment_samples(const struct segment *segment);

static inline struct cursor segment_bytes(const struct segment *segment, struct extent extent)
{
	return cursor_over(extent.size ? segment->data.items + extent.offset : NULL, extent.size);
}

/* Adds a slot like `slot`. `rows` may repeat a series, and is left in another order. */
void segment_add_slot(struct segment *segment, const struct slot *slot, struct cursor notes,
		      struct row_vector *rows);

/* Gives the last slot the readings and spans of the storer's profile. */
void segment_add_sides(struct segment *segment, struct storer *storer);

/* Adds every slot of `from`, with no less thinning than `thinning`. */
void segment_append(struct segment *to, const struct segment *from, enum thinning thinning);

struct row_reader {
	struct cursor cursor;
	uint64_t period_ns, next_series;
	bool weighted;
};
struct row_reader row_reader_of(const struct segment *segment, const struct slot *slot);

static inline bool row_next(struct row_reader *reader, struct row *row)
{
	if (!reader->cursor.left)
		return false;
	uint64_t token = cursor_varint_mixed(&reader->cursor);
	reader->next_series += (token >> 1) + 1;
	if (reader->next_series > UINT32_MAX)
		cursor_fail(&reader->cursor);
	row->series = reader->next_series - 1;
	row->weight.samples = token & 1 ? cursor_varint(&reader->cursor) : 1;
	row->weight.cpu_ns = row->weight.samples * reader->period_ns;
	if (reader->weighted)
		row->weight.cpu_ns += cursor_varint(&reader->cursor);
	return !reader->cursor.failed;
}

static inline void weight_add(struct weight *sum, struct weight weight)
{
	sum->samples += weight.samples;
	sum->cpu_ns += weight.cpu_ns;
}

/* Adds the slot's rows to `weights`, which has one for each series. */
void slot_weigh(const struct segment *segment, const struct slot *slot, struct weight *weights);

void notes_add(struct buffer *notes, unsigned kind, const void *bytes, size_t size);
bool notes_next(struct cursor *notes, uint64_t *kind, struct cursor *note);
