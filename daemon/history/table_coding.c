#include "history/table_coding.h"

#include "base/cleanup.h"

/*
 * Tables are in order of first use, and are stored column by column. Each coding turns the usual
 * value of its column into a small number, which the compressor then shrinks to a bit or two.
 */
enum coding {
	CODING_PLAIN,
	CODING_RISING, /* odd: so far above the highest yet; even: the value itself */
	CODING_PARENT, /* 0 for the entry before; else the value plus one */
	CODING_CALLEE, /* a place among the caller's recent callees; else as RISING, after those */
};

#define RECENT_CALLEES 4

struct column {
	const uint32_t (*stacks)[2];
	enum coding coding;
	uint64_t highest;
	uint32_t (*callees)[RECENT_CALLEES]; /* for each frame, latest first */
};

static struct column column_of(const struct tables *tables, enum table table, unsigned index)
{
	enum table target = table_shapes[table].refers_to[index];
	struct column column = { .stacks = (const void *)tables_entry(tables, TABLE_STACKS, 0),
				 .coding = CODING_RISING };
	if (target == TABLE_NONE) {
		column.coding = CODING_PLAIN;
	} else if (target == table) {
		column.coding = CODING_PARENT;
	} else if (table == TABLE_STACKS) {
		column.coding = CODING_CALLEE;
		column.callees =
			xcalloc(tables_count(tables, TABLE_FRAMES), sizeof(*column.callees));
	}
	return column;
}

static void column_release(struct column *column)
{
	free(column->callees);
}

static inline uint32_t *recent_callees(const struct column *column, uint32_t stack)
{
	return column->callees[column->stacks[column->stacks[stack][STACK_PARENT]][STACK_FRAME]];
}

static unsigned find_callee(const uint32_t *recent, uint32_t frame)
{
	unsigned place = 0;
	while (place < RECENT_CALLEES && recent[place] != frame)
		place++;
	return place;
}

static void remember(struct column *column, uint32_t id, uint32_t value)
{
	if (value > column->highest)
		column->highest = value;
	if (column->coding != CODING_CALLEE)
		return;
	/* A hit moves up one place and a miss takes the first free one, so the usual stay in front.
	 */
	uint32_t *recent = recent_callees(column, id);
	unsigned place = find_callee(recent, value);
	if (place == RECENT_CALLEES) {
		place = find_callee(recent, 0);
		recent[place < RECENT_CALLEES ? place : RECENT_CALLEES - 1] = value;
	} else if (place) {
		recent[place] = recent[place - 1];
		recent[place - 1] = value;
	}
}

static uint64_t encode_value(const struct column *column, uint32_t id, uint64_t value)
{
	if (column->coding == CODING_PLAIN)
		return value;
	if (column->coding == CODING_PARENT)
		return value == id - 1 ? 0 : value + 1;
	uint64_t code = value > column->highest ? (value - column->highest) * 2 - 1 : value * 2;
	if (column->coding == CODING_RISING)
		return code;
	unsigned place = find_callee(recent_callees(column, id), value);
	return place < RECENT_CALLEES ? place : RECENT_CALLEES + code;
}

static inline uint64_t decode_value(const struct column *column, uint32_t id, uint64_t code)
{
	if (column->coding == CODING_PLAIN)
		return code;
	if (column->coding == CODING_PARENT)
		return code ? code - 1 : id - 1;
	if (column->coding == CODING_CALLEE) {
		if (code < RECENT_CALLEES)
			return recent_callees(column, id)[code];
		code -= RECENT_CALLEES;
	}
	return code % 2 ? column->highest + code / 2 + 1 : code / 2;
}

static void encode_column(const struct tables *tables, enum table table, unsigned index,
			  struct buffer *body)
{
	AUTO(column) column = column_of(tables, table, index);
	for (uint32_t id = 1; id < tables_count(tables, table); id++) {
		uint32_t value = tables_entry(tables, table, id)[index];
		buffer_add_varint(body, encode_value(&column, id, value));
		remember(&column, id, value);
	}
}

static bool decode_column(struct cursor *body, struct tables *tables, enum table table,
			  unsigned index)
{
	AUTO(column) column = column_of(tables, table, index);
	const struct table_shape *shape = &table_shapes[table];
	uint64_t limit = column.coding == CODING_PLAIN
				 ? UINT32_MAX + UINT64_C(1)
				 : tables_count(tables, shape->refers_to[index]);
	/* Copies, which the compiler can keep in registers. */
	struct cursor codes = *body;
	uint32_t *cell = tables->cells[table].items + index;
	for (uint32_t id = 1, count = tables_count(tables, table), width = shape->width; id < count;
	     id++) {
		uint64_t code = cursor_varint(&codes);
		uint64_t value = decode_value(&column, id, code);
		if (value >= (column.coding == CODING_PARENT ? id : limit))
			return false;
		cell[(size_t)id * width] = value;
		if (code)
			remember(&column, id, value);
	}
	*body = codes;
	return true;
}

void tables_encode(const struct tables *tables, struct buffer *body)
{
	buffer_add_varint(body, tables_count(tables, TABLE_STRINGS) - 1);
	buffer_add(body, tables->text.items + 1, tables->text.count - 1);
	for (enum table table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
		buffer_add_varint(body, tables_count(tables, table) - 1);
		for (unsigned index = 0; index < table_shapes[table].width; index++)
			encode_column(tables, table, index, body);
	}
}

static bool chains_are_short(const struct tables *tables, enum table table)
{
	uint32_t count = tables_count(tables, table);
	AUTO_FREE uint16_t *lengths = xcalloc(count, sizeof(*lengths));
	for (uint32_t id = 1; id < count; id++) {
		lengths[id] = lengths[tables_entry(tables, table, id)[0]] + 1;
		if (lengths[id] > TABLE_MAX_CHAIN)
			return false;
	}
	return true;
}

bool tables_decode(struct cursor *body, struct tables *tables)
{
	tables->counts[TABLE_STRINGS] += decode_count(body);
	for (uint32_t id = 1; id < tables_count(tables, TABLE_STRINGS); id++) {
		const char *text = cursor_string(body);
		vector_push(&tables->cells[TABLE_STRINGS], tables->text.count);
		buffer_add(&tables->text, text, strlen(text) + 1);
	}
	for (enum table table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
		size_t count = decode_count(body);
		tables->counts[table] += count;
		vector_extend(&tables->cells[table], count * table_shapes[table].width);
		for (unsigned index = 0; index < table_shapes[table].width; index++)
			if (!decode_column(body, tables, table, index))
				return false;
	}
	return !body->failed && chains_are_short(tables, TABLE_STACKS) &&
	       chains_are_short(tables, TABLE_LABELS);
}
