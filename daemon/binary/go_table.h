/* The table that Go's runtime keeps for its own tracebacks, which stripping leaves in place. */
#pragma once

#include "binary/dynamic.h"
#include "binary/spans.h"

/* Go 1.18 and later. */
struct go_table {
	bool has_start_lines; /* from 1.20 on, which also changed the inlining records */
	uint64_t text; /* what the functions' offsets count from */
	uint32_t function_count;
	struct extent names, units, files, values, functions;
	struct extent function_data; /* empty if it was not found: then nothing counts as inlined */
};

/* False if the file holds no Go code that can be read. The file must outlive the table. */
bool go_table_open(struct go_table *table, struct elf_file *file,
		   const struct dynamic_tables *dynamic);

enum go_function_flag { GO_TOP_FRAME = 1, GO_WRITES_SP = 2, GO_ASSEMBLY = 4 };

struct go_function {
	struct address_range range; /* up to the next function */
	uint32_t name, unit, start_line;
	/* Places in `values`; 0 if there is no such list. */
	uint32_t frame_sizes, file_numbers, lines, inline_numbers;
	uint32_t inline_records; /* a place in `function_data`, or UINT32_MAX */
	uint8_t flags;
	bool is_special; /* to the runtime's own tracebacks */
};

struct go_reader {
	const struct go_table *table;
	struct window index, records, values;
};

struct go_reader go_reader_over(const struct go_table *table, size_t read_ahead);
void go_reader_release(struct go_reader *reader);

/* How many functions start at or before an address. */
uint32_t go_functions_up_to(struct go_reader *reader, uint64_t address);
bool go_read_function(struct go_reader *reader, uint32_t index, struct go_function *function);

/* Walks a list of values, each of which holds for a range of a function's code. */
struct go_values {
	struct go_reader *reader;
	uint64_t next, limit;
	struct address_range range;
	int32_t value;
};

struct go_values go_values_of(struct go_reader *reader, const struct go_function *function,
			      uint32_t list);
bool go_values_next(struct go_values *values);
/* -1 if the list does not cover the address. */
int32_t go_value_at(struct go_reader *reader, const struct go_function *function, uint32_t list,
		    uint64_t address);
