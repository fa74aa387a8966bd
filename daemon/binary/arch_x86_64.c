#include <elf.h>

#include "binary/machine.h"

const uint16_t machine_elf_number = EM_X86_64;

bool machine_is_kernel_signal_frame(const struct unwind_rule *rule)
{
	const int32_t rsp_in_ucontext = 160;

	return rule->kind == UNWIND_DEREF && rule->cfa_register == ARCH_REGISTER_SP &&
	       rule->cfa_offset == rsp_in_ucontext;
}

/* `nopl` and `nopw`, after the 0f byte. */
static bool skip_long_nop(struct cursor *code)
{
	if (cursor_u8(code) != 0x1f)
		return false;
	uint8_t modrm = cursor_u8(code);
	size_t displacement = modrm >> 6 == 1 ? 1 : modrm >> 6 == 2 ? 4 : 0;
	cursor_take(code, displacement + ((modrm & 7) == 4));
	return !code->failed;
}

bool machine_is_padding(struct cursor code)
{
	while (code.left) {
		uint8_t byte = cursor_u8(&code);
		bool is_filler = byte == 0x00 || byte == 0x90 || byte == 0xcc;
		bool is_prefix = byte == 0x66 || byte == 0x2e;
		if (!is_filler && !is_prefix && !(byte == 0x0f && skip_long_nop(&code)))
			return false;
	}
	return !code.failed;
}
