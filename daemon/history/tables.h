/*
 * The names in a segment: strings, and tables of small tuples that refer to earlier tables.
 * Stacks and label sets are chains, so that those which start alike share their entries.
 * Entry 0 of every table is the empty one.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/hash.h"

enum table {
	TABLE_STRINGS,
	TABLE_BINARIES,
	TABLE_FUNCTIONS,
	TABLE_FRAMES,
	TABLE_STACKS,
	TABLE_LABELS,
	TABLE_SERIES, /* a stack with a label set: what a row counts */
	TABLE_COUNT,
	TABLE_NONE = TABLE_COUNT, /* in a column that holds plain numbers */
};

enum { BINARY_PATH, BINARY_BUILD_ID };
enum { FUNCTION_NAME, FUNCTION_FILE, FUNCTION_START_LINE, FUNCTION_BINARY, FUNCTION_KIND };
enum { FRAME_FUNCTION, FRAME_LINE, FRAME_INLINED };
enum { STACK_PARENT, STACK_FRAME };
enum { LABELS_PARENT, LABELS_KEY, LABELS_VALUE };
enum { SERIES_STACK, SERIES_LABELS };

#define TABLE_MAX_WIDTH 5
#define TABLE_MAX_CHAIN 4096

struct table_shape {
	unsigned width;
	enum table refers_to[TABLE_MAX_WIDTH];
};
extern const struct table_shape table_shapes[TABLE_COUNT];

struct tables {
	struct buffer text; /* the strings, each ended by a NUL; their cells are offsets into it */
	struct id_vector cells[TABLE_COUNT];
	uint32_t counts[TABLE_COUNT];
	struct hash_table
		index[TABLE_COUNT]; /* empty in tables read from a file: never add to those */
};

void tables_init(struct tables *tables);
void tables_release(struct tables *tables);
/* Frees what only adding needs. */
void tables_drop_index(struct tables *tables);
size_t tables_memory(const struct tables *tables);

uint32_t tables_intern_string(struct tables *tables, const char *text);
uint32_t tables_intern(struct tables *tables, enum table table, const uint32_t *entry);
/* 0 if there is no such entry. */
uint32_t tables_find(const struct tables *tables, enum table table, const uint32_t *entry);
/* Only a hint: these entries, which lie end to end, will soon be looked for. */
void tables_prefetch(const struct tables *tables, enum table table, const uint32_t *entries,
		     size_t count);
/* Gives a frame. */
uint32_t tables_intern_marker(struct tables *tables, const char *name);

static inline uint32_t tables_count(const struct tables *tables, enum table table)
{
	return tables->counts[table];
}

static inline const uint32_t *tables_entry(const struct tables *tables, enum table table,
					   uint32_t id)
{
	return tables->cells[table].items + (size_t)id * table_shapes[table].width;
}

static inline const char *tables_string(const struct tables *tables, uint32_t id)
{
	return tables->text.items + tables->cells[TABLE_STRINGS].items[id];
}

/* "" if the set has no such label. */
const char *tables_label(const struct tables *tables, uint32_t labels, const char *key);

/* The labels that tell processes and threads apart, which are the first detail to go. */
bool label_is_identity(const char *key);
