#include "binary/go_table.h"

#include <sys/param.h>

#include "binary/machine.h"

enum { INLINE_NUMBERS_LIST = 2, INLINE_RECORDS_DATA = 3 };

struct index_entry {
	uint32_t start, record;
};

/* What every version's record of a function begins with. */
struct record_head {
	uint32_t start, name, arguments, defer_return;
	uint32_t frame_sizes, file_numbers, lines, list_count, unit;
};

struct record_tail {
	uint8_t kind, flags, padding, data_count;
};

struct go_reader go_reader_over(const struct go_table *table, size_t read_ahead)
{
	return (struct go_reader){
		.table = table,
		.index = { .extent = &table->functions, .read_ahead = 1024 },
		.records = { .extent = &table->functions, .read_ahead = read_ahead },
		.values = { .extent = &table->values, .read_ahead = 512 },
	};
}

void go_reader_release(struct go_reader *reader)
{
	window_release(&reader->index);
	window_release(&reader->records);
	window_release(&reader->values);
}

static struct index_entry entry_at(struct go_reader *reader, uint64_t index)
{
	struct index_entry entry = {};
	struct cursor cursor = window_at(&reader->index, index * sizeof(entry), sizeof(entry));

	entry.start = cursor_u32(&cursor);
	entry.record = cursor_u32(&cursor);
	return entry;
}

uint32_t go_functions_up_to(struct go_reader *reader, uint64_t address)
{
	const struct go_table *table = reader->table;
	uint32_t low = 0;

	for (uint32_t high = table->function_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (table->text + entry_at(reader, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint32_t word_or(struct cursor words, uint64_t index, uint64_t count, uint32_t otherwise)
{
	words = cursor_at(words, index * sizeof(uint32_t));
	uint32_t word = cursor_u32(&words);
	return index < count && !words.failed ? word : otherwise;
}

bool go_read_function(struct go_reader *reader, uint32_t index, struct go_function *function)
{
	const struct go_table *table = reader->table;
	struct index_entry entry = entry_at(reader, index);
	uint32_t end = entry_at(reader, (uint64_t)index + 1).start;
	struct cursor record = window_at(&reader->records, entry.record, 256);
	struct record_head head = {};
	struct record_tail tail = {};

	cursor_copy(&record, &head, sizeof(head));
	uint32_t start_line = table->has_start_lines ? cursor_u32(&record) : 0;
	cursor_copy(&record, &tail, sizeof(tail));
	struct cursor data = cursor_at(record, head.list_count * sizeof(uint32_t));
	*function = (struct go_function){
		.range = { table->text + entry.start, table->text + end },
		.name = head.name,
		.unit = head.unit,
		.start_line = start_line,
		.frame_sizes = head.frame_sizes,
		.file_numbers = head.file_numbers,
		.lines = head.lines,
		.inline_numbers = word_or(record, INLINE_NUMBERS_LIST, head.list_count, 0),
		.inline_records = word_or(data, INLINE_RECORDS_DATA, tail.data_count, UINT32_MAX),
		.flags = tail.flags,
		.is_special = tail.kind != 0,
	};
	return index < table->function_count && !record.failed && head.start == entry.start &&
	       function->range.start < function->range.end;
}

struct go_values go_values_of(struct go_reader *reader, const struct go_function *function,
			      uint32_t list)
{
	return (struct go_values){
		.reader = reader,
		.next = list,
		.limit = function->range.end,
		.range = { function->range.start, function->range.start },
		.value = -1,
	};
}

/* Each step is a zigzag-coded change of the value, then a length. A change of zero ends the list.
 */
bool go_values_next(struct go_values *values)
{
	if (!values->next || values->range.end >= values->limit)
		return false;

	struct cursor step = window_at(&values->reader->values, values->next, 10);
	size_t size = step.left;
	uint32_t change = (uint32_t)cursor_varint(&step);
	uint64_t length = cursor_varint(&step) * machine_facts.instruction_alignment;
	if (step.failed || !length || (!change && values->range.start != values->range.end))
		return false;

	values->next += size - step.left;
	values->value = (int32_t)((uint32_t)values->value + (-(change & 1) ^ change >> 1));
	values->range.start = values->range.end;
	values->range.end += MIN(length, values->limit - values->range.end);
	return true;
}

int32_t go_value_at(struct go_reader *reader, const struct go_function *function, uint32_t list,
		    uint64_t address)
{
	for (struct go_values values = go_values_of(reader, function, list);
	     go_values_next(&values);)
		if (range_holds(values.range, address))
			return values.value;
	return -1;
}
