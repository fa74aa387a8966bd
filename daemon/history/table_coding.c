#include "history/table_coding.h"

#include "base/cleanup.h"

/*
 * Tables are in order of first use, and are stored column by column. Each coding turns the usual
 * value of its column into a small number, which the compressor then shrinks to a bit or two.
 * A query spends much of its time here, so each coding has loops of its own.
 */
struct column {
	uint32_t *cells; /* of entry 0 */
	size_t width;
	uint32_t count;
	uint32_t limit; /* the count of the table that it refers to */
};

struct coding {
	void (*encode)(struct column column, struct buffer *body);
	bool (*decode)(struct column column, struct cursor *body);
};

static void encode_plain(struct column column, struct buffer *body)
{
	for (uint32_t id = 1; id < column.count; id++)
		buffer_add_varint(body, column.cells[id * column.width]);
}

static bool decode_plain(struct column column, struct cursor *body)
{
	for (uint32_t id = 1; id < column.count; id++) {
		uint64_t value = cursor_varint(body);
		if (value > UINT32_MAX)
			return false;
		column.cells[id * column.width] = value;
	}
	return true;
}

/* An odd code is so far above the highest value yet; an even one has the value itself. */
static inline uint64_t to_rising(uint64_t value, uint64_t *highest)
{
	if (value <= *highest)
		return value * 2;
	return (value - TAKE_LEAVING(*highest, value)) * 2 - 1;
}

static inline uint64_t from_rising(uint64_t code, uint64_t *highest)
{
	uint64_t value = code / 2 + ((*highest + 1) & -(code % 2));
	*highest = value > *highest ? value : *highest;
	return value;
}

static void encode_rising(struct column column, struct buffer *body)
{
	uint64_t highest = 0;
	for (uint32_t id = 1; id < column.count; id++)
		buffer_add_varint(body, to_rising(column.cells[id * column.width], &highest));
}

static bool decode_rising(struct column column, struct cursor *body)
{
	struct cursor codes = *body; /* a copy can stay in registers */
	uint64_t highest = 0;
	for (uint32_t id = 1; id < column.count; id++) {
		uint64_t value = from_rising(cursor_varint_mixed(&codes), &highest);
		if (value >= column.limit)
			return false;
		column.cells[id * column.width] = value;
	}
	*body = codes;
	return true;
}

/* 0 for the entry before; else the value plus one. */
static void encode_parents(struct column column, struct buffer *body)
{
	for (uint32_t id = 1; id < column.count; id++) {
		uint32_t parent = column.cells[id * column.width];
		buffer_add_varint(body, parent == id - 1 ? 0 : parent + 1);
	}
}

/* Steps over the next code if it is a single byte below `limit`. */
static inline bool take_small_code(struct cursor *codes, unsigned limit, unsigned *code)
{
	if (!codes->left || *codes->next >= limit)
		return false;
	*code = cursor_u8(codes);
	return true;
}

static bool decode_parents(struct column column, struct cursor *body)
{
	AUTO_FREE uint16_t *lengths = xcalloc_dense(column.count, sizeof(*lengths));
	struct cursor codes = *body;
	for (unsigned id = 1, length = 0, zero; id < column.count; id++) {
		uint64_t parent = id - 1;
		if (!take_small_code(&codes, 1, &zero)) {
			parent = (cursor_varint_mixed(&codes) ?: id) - 1;
			if (parent >= id)
				return false;
			length = lengths[parent];
		}
		if (++length > TABLE_MAX_CHAIN)
			return false;
		lengths[id] = length;
		column.cells[id * column.width] = parent;
	}
	*body = codes;
	return true;
}

/* A stack's frame is a place among its caller's recent callees; or else rising, after those. */
#define RECENT_CALLEES 4

struct callees {
	uint32_t frames[RECENT_CALLEES];
};

static inline uint32_t caller_of(const uint32_t (*stacks)[2], uint32_t stack)
{
	return stacks[stacks[stack][STACK_PARENT]][STACK_FRAME];
}

/* RECENT_CALLEES if it is not there. */
static inline unsigned find_callee(const struct callees *recent, uint32_t frame)
{
	const uint32_t *frames = recent->frames;
	return __builtin_ctz((frames[0] == frame) | (frames[1] == frame) << 1 |
			     (frames[2] == frame) << 2 | (frames[3] == frame) << 3 |
			     1 << RECENT_CALLEES);
}

/* A hit moves up one place and a miss takes the first free one, so the usual stay in front. */
static inline uint32_t hit_callee(struct callees *recent, unsigned place)
{
	unsigned before = place - (place > 0);
	uint32_t frame = recent->frames[place];
	recent->frames[place] = recent->frames[before];
	recent->frames[before] = frame;
	return frame;
}

static inline void add_callee(struct callees *recent, uint32_t frame)
{
	unsigned place = find_callee(recent, 0);
	recent->frames[place - (place == RECENT_CALLEES)] = frame;
}

static void encode_callees(struct column column, struct buffer *body)
{
	const uint32_t(*stacks)[2] = (const void *)(column.cells - STACK_FRAME);
	AUTO_FREE struct callees *callees = xcalloc_dense(column.limit, sizeof(*callees));
	uint64_t highest = 0;
	for (uint32_t id = 1; id < column.count; id++) {
		struct callees *recent = &callees[caller_of(stacks, id)];
		uint32_t frame = stacks[id][STACK_FRAME];
		uint64_t code = find_callee(recent, frame);
		if (code < RECENT_CALLEES) {
			hit_callee(recent, code);
		} else {
			code += to_rising(frame, &highest);
			add_callee(recent, frame);
		}
		buffer_add_varint(body, code);
	}
}

static bool decode_callees(struct column column, struct cursor *body)
{
	enum { AHEAD = 48 };
	uint32_t(*stacks)[2] = (void *)(column.cells - STACK_FRAME);
	AUTO_FREE struct callees *callees = xcalloc_dense(column.limit, sizeof(*callees));
	struct cursor codes = *body;
	uint64_t highest = 0;
	for (unsigned id = 1, place; id < column.count; id++) {
		if (id + AHEAD < column.count)
			__builtin_prefetch(stacks[stacks[id + AHEAD][STACK_PARENT]]);
		struct callees *recent = &callees[caller_of(stacks, id)];
		if (take_small_code(&codes, RECENT_CALLEES, &place)) {
			stacks[id][STACK_FRAME] = hit_callee(recent, place);
			continue;
		}
		uint64_t frame =
			from_rising(cursor_varint_mixed(&codes) - RECENT_CALLEES, &highest);
		if (frame >= column.limit)
			return false;
		stacks[id][STACK_FRAME] = frame;
		add_callee(recent, frame);
	}
	*body = codes;
	return true;
}

static struct coding coding_of(enum table table, unsigned index)
{
	enum table target = table_shapes[table].refers_to[index];
	if (target == TABLE_NONE)
		return (struct coding){ encode_plain, decode_plain };
	if (target == table)
		return (struct coding){ encode_parents, decode_parents };
	if (table == TABLE_STACKS)
		return (struct coding){ encode_callees, decode_callees };
	return (struct coding){ encode_rising, decode_rising };
}

static struct column column_of(const struct tables *tables, enum table table, unsigned index)
{
	enum table target = table_shapes[table].refers_to[index];
	return (struct column){ .cells = tables->cells[table].items + index,
				.width = table_shapes[table].width,
				.count = tables_count(tables, table),
				.limit = target == TABLE_NONE ? 0 : tables_count(tables, target) };
}

void tables_encode(const struct tables *tables, struct buffer *body)
{
	buffer_add_varint(body, tables_count(tables, TABLE_STRINGS) - 1);
	buffer_add(body, tables->text.items + 1, tables->text.count - 1);
	for (enum table table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
		buffer_add_varint(body, tables_count(tables, table) - 1);
		for (unsigned index = 0; index < table_shapes[table].width; index++)
			coding_of(table, index).encode(column_of(tables, table, index), body);
	}
}

static void decode_strings(struct cursor *body, struct tables *tables)
{
	tables->counts[TABLE_STRINGS] += decode_count(body);
	struct cursor start = *body;
	for (uint32_t id = 1; id < tables_count(tables, TABLE_STRINGS); id++) {
		vector_push(&tables->cells[TABLE_STRINGS], 1 + start.left - body->left);
		cursor_string(body);
	}
	buffer_add(&tables->text, start.next, start.left - body->left);
}

/* Steps over `count` codes, and gives them. */
static struct cursor split_codes(struct cursor *body, size_t count)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	struct cursor rest = *body;
	while (count >= sizeof(uint64_t) && rest.left >= sizeof(uint64_t))
		count -= (~cursor_u64(&rest) >> 7 & ones) * ones >> 56;
	while (count && !rest.failed)
		count -= cursor_u8(&rest) < 0x80;
	return cursor_split(body, rest.failed ? SIZE_MAX : body->left - rest.left);
}

/* The first `count` entries. */
static bool decode_table(struct waiting_tables *waiting, struct tables *tables, enum table table,
			 uint32_t count)
{
	const struct table_shape *shape = &table_shapes[table];
	size_t cells = (size_t)(count - 1) * shape->width;
	tables->counts[table] = count;
	prefault(vector_extend(&tables->cells[table], cells), cells * sizeof(uint32_t));
	for (unsigned index = 0; index < shape->width; index++) {
		struct column column = column_of(tables, table, index);
		struct cursor *codes = &waiting->tables[table].columns[index];
		if (shape->refers_to[index] == TABLE_STACKS)
			column.limit = waiting->tables[TABLE_STACKS].count;
		if (!coding_of(table, index).decode(column, codes) || codes->failed)
			return false;
	}
	return true;
}

bool tables_decode_names(struct cursor *body, struct tables *tables, struct waiting_tables *waiting)
{
	decode_strings(body, tables);
	for (enum table table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
		struct waiting_table *found = &waiting->tables[table];
		found->count = decode_count(body) + 1;
		for (unsigned index = 0; index < table_shapes[table].width; index++)
			found->columns[index] = split_codes(body, found->count - 1);
		if (body->failed || (table != TABLE_STACKS && table != TABLE_SERIES &&
				     !decode_table(waiting, tables, table, found->count)))
			return false;
	}
	return true;
}

bool tables_decode_series(struct waiting_tables *waiting, struct tables *tables, uint64_t count)
{
	if (count > waiting->tables[TABLE_SERIES].count ||
	    !decode_table(waiting, tables, TABLE_SERIES, count))
		return false;
	uint32_t last_stack = 0;
	for (uint32_t id = 1; id < count; id++) {
		uint32_t stack = tables_entry(tables, TABLE_SERIES, id)[SERIES_STACK];
		last_stack = stack > last_stack ? stack : last_stack;
	}
	return decode_table(waiting, tables, TABLE_STACKS, last_stack + 1);
}
