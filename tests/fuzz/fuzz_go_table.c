/* Go's table, with the runtime's record of the module and the code that both describe. */
#include "elf_around.h"

enum { CODE, TABLE, MODULE, FUNCTION_DATA };
enum { HEADER_WORDS = 9, LISTS = 4 };

/* Lets the input choose among the functions that are treated specially. */
static const char names[] = "main.main\0runtime.asmcgocall\0runtime.clone\0runtime.sigreturn\0"
			    "runtime.asyncPreempt\0runtime.mcall";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t table[2 * PART_SIZE];
	struct cursor input = cursor_over(data, size);
	uint8_t choices = cursor_u8(&input);
	uint64_t header[HEADER_WORDS] = { 0x08010000fffffff0 + (choices & 1), 1 + (choices >> 5) };
	struct cursor code = cursor_split(&input, cursor_u8(&input) % 64);
	struct cursor function_data = cursor_split(&input, cursor_u8(&input) % 64);
	size_t used = sizeof(header) + sizeof(names);

	/* The header is sound unless the input asks to write its own. */
	memcpy(table + sizeof(header), names, sizeof(names));
	header[HEADER_WORDS - LISTS - 1] = sizeof(header);
	for (int list = HEADER_WORDS - LISTS; list < HEADER_WORDS; list++) {
		size_t length =
			list == HEADER_WORDS - 1 ? input.left % PART_SIZE : cursor_u8(&input) % 64;
		header[list] = used;
		used += cursor_copy(&input, table + used, length) ? length : 0;
	}
	memcpy(table, header, sizeof(header));

	uint64_t module[41] = { PART_ADDRESS(TABLE), PART_ADDRESS(TABLE) + sizeof(header) };
	module[22] = PART_ADDRESS(CODE);
	module[38] = module[40] = PART_ADDRESS(FUNCTION_DATA);
	AUTO_PTR(binary) binary = open_wrapped((struct part[PARTS]){
		[CODE] = { ".text", .bytes = code },
		[TABLE] = { ".gopclntab", .bytes = choices == 0xff
							   ? cursor_at(cursor_over(data, size), 1)
							   : cursor_over(table, used) },
		[MODULE] = { ".noptrdata", .bytes = cursor_over(module, sizeof(module)) },
		[FUNCTION_DATA] = { ".rodata", .bytes = function_data },
	});
	examine(binary);
	return 0;
}
