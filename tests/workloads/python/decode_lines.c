/* Reads what line_tables.py wrote, and prints the line of each instruction of each table. */
#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "runtime/cpython_layout.h"
#include "runtime/cpython_lines.h"

int main(void)
{
	AUTO(buffer) input = {};
	AUTO(line_runs) runs = {};
	if (buffer_read_fd(&input, STDIN_FILENO, SIZE_MAX) < 0)
		return 1;

	struct cursor tables = cursor_over(input.items, input.count);
	while (tables.left) {
		const struct python_layout *layout = cpython_layout(cursor_u32(&tables), 0);
		uint32_t first_line = cursor_u32(&tables);
		uint32_t instructions = cursor_u32(&tables);
		struct cursor table = cursor_split(&tables, cursor_u32(&tables));
		cpython_lines_decode(layout->line_format, table, false, first_line, &runs);
		for (uint32_t i = 0; i < instructions; i++)
			printf(i ? " %u" : "%u", cpython_lines_find(&runs, i));
		putchar('\n');
	}
	return tables.failed;
}
