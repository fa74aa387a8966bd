#include "runtime/cpython_lines.h"

#define NO_LINE 0

/* Kinds of entry in a table of locations. Those below ONE_LINE stay on the line. */
enum {
	LOCATION_ONE_LINE = 10, /* and the next two, which advance by 1 and 2 lines */
	LOCATION_NO_COLUMNS = 13,
	LOCATION_LONG = 14,
	LOCATION_NONE = 15,
};

static void start_run(struct line_runs *runs, uint32_t instruction, int64_t line)
{
	struct line_run run = { instruction, line > 0 && line <= INT32_MAX ? line : NO_LINE };
	if (runs->count && runs->items[runs->count - 1].instruction == instruction)
		runs->count--;
	if (!runs->count || runs->items[runs->count - 1].line != run.line)
		vector_push(runs, run);
}

/* Pairs of steps: first in the bytecode, then in the lines. The last line has no end. */
static void decode_lnotab(struct cursor table, bool cut, int64_t line, struct line_runs *runs)
{
	uint32_t offset = 0;
	start_run(runs, 0, line);
	while (table.left >= 2) {
		offset += cursor_u8(&table);
		line += (int8_t)cursor_u8(&table);
		start_run(runs, (offset + 1) / 2, line);
	}
	if (cut)
		start_run(runs, (offset + 1) / 2, NO_LINE);
}

/* Pairs of a length of bytecode and the step to its line. */
static void decode_ranges(struct cursor table, int64_t line, struct line_runs *runs)
{
	uint32_t offset = 0;
	while (table.left >= 2) {
		unsigned length = cursor_u8(&table);
		int step = (int8_t)cursor_u8(&table);
		if (step != INT8_MIN)
			line += step;
		start_run(runs, (offset + 1) / 2, step == INT8_MIN ? NO_LINE : line);
		offset += length;
	}
	start_run(runs, (offset + 1) / 2, NO_LINE);
}

/* Six bits a byte, lowest first, with the sign in the lowest bit. */
static int64_t read_line_step(struct cursor *table)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 36; shift += 6) {
		uint8_t byte = cursor_u8(table);
		value |= (uint64_t)(byte & 0x3f) << shift;
		if (!(byte & 0x40))
			return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
	}
	cursor_fail(table);
	return 0;
}

/* Entries of varying size. Only an entry's first byte has the top bit set. */
static void decode_locations(struct cursor table, int64_t line, struct line_runs *runs)
{
	uint32_t instruction = 0;
	while (table.left) {
		uint8_t first = cursor_u8(&table);
		if (!(first & 0x80))
			continue;

		unsigned kind = first >> 3 & 0xf;
		if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
			line += read_line_step(&table);
		else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NONE)
			line += kind - LOCATION_ONE_LINE;
		if (table.failed)
			break;
		start_run(runs, instruction, kind == LOCATION_NONE ? NO_LINE : line);
		instruction += (first & 7) + 1;
	}
	start_run(runs, instruction, NO_LINE);
}

void cpython_lines_decode(enum python_line_format format, struct cursor table, bool cut,
			  uint32_t first_line, struct line_runs *runs)
{
	runs->count = 0;
	if (format == PYTHON_LINES_LNOTAB)
		decode_lnotab(table, cut, first_line, runs);
	else if (format == PYTHON_LINES_RANGES)
		decode_ranges(table, first_line, runs);
	else if (format == PYTHON_LINES_LOCATIONS)
		decode_locations(table, first_line, runs);
}

uint32_t cpython_lines_find(const struct line_runs *runs, uint32_t instruction)
{
	size_t low = 0, high = runs->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (runs->items[middle].instruction <= instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? runs->items[low - 1].line : NO_LINE;
}
