/* CPython's line tables, alone and inside the records that bring them. */
#include "base/cleanup.h"
#include "python_records.h"
#include "runtime/cpython_codes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_table(enum python_line_format format, struct cursor table)
{
	AUTO(line_runs) whole = {};
	AUTO(line_runs) start = {};
	cpython_lines_decode(format, table, false, 1000, &whole);
	cpython_lines_decode(format, cursor_split(&table, table.left / 2), true, 1000, &start);

	for (size_t i = 0; i < whole.count; i++) {
		const struct line_run *run = &whole.items[i];
		if ((i && run[-1].instruction >= run->instruction) ||
		    cpython_lines_find(&whole, run->instruction) != run->line)
			abort();
		/* A table that is cut may lose lines, but never changes one. */
		uint32_t line = cpython_lines_find(&start, run->instruction);
		if (line && line != run->line)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int format = 0; format < PYTHON_LINE_FORMATS; format++)
		check_table(format, cursor_over(data, size));

	AUTO(cpython_codes) codes = { .generation_cap = 512 };
	struct cursor records = cursor_over(data, size);
	while (records.left) {
		struct cursor record = cursor_split(&records, cursor_u8(&records));
		cpython_codes_add(&codes, record.next, record.left);
		struct cursor id = cursor_at(record, offsetof(struct python_code_record, id));
		const struct cpython_code *code = cpython_codes_find(&codes, cursor_u64(&id));
		if (code)
			cpython_code_line(code, size);
	}
	return 0;
}
