/* Code, CFI, symbols and the dynamic segment: the input picks sections and fills them. */
#include "elf_around.h"

static const struct part kinds[] = {
	{ ".eh_frame" },
	{ ".debug_frame" },
	{ ".zdebug_frame" },
	{ ".eh_frame_hdr", .segment_type = PT_GNU_EH_FRAME },
	{ ".dynamic", .segment_type = PT_DYNAMIC },
	{ ".note", .segment_type = PT_NOTE },
	{ ".symtab", SHT_SYMTAB },
	{ ".rela.plt", SHT_RELA },
	{ ".gnu_debuglink" },
	{ ".gnu_debugdata" },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct part parts[PARTS] = { { ".text" } };

	if (cursor_u8(&input) % 4 == 3)
		parts[0] = (struct part){ ".plt" };
	for (int i = 0; i < PARTS; i++) {
		if (i > 0)
			parts[i] = kinds[cursor_u8(&input) % ARRAY_SIZE(kinds)];
		size_t length = cursor_u8(&input);
		parts[i].bytes = cursor_split(&input, length < input.left ? length : input.left);
	}
	AUTO_PTR(binary) binary = open_wrapped(parts);
	examine(binary);
	return 0;
}
