#include "probe/processor.h"

const char processor_three_operands[] = "8@%rdi 8@%rsi 8@%rdx";
const char processor_two_operands[] = "8@%rdi 8@%rsi";

bool processor_is_nop(struct cursor code)
{
	return cursor_u8(&code) == 0x90;
}

/*
 * Linux looks a vector instruction's opcode up among the ordinary ones, and so refuses some and
 * runs others as branches. It also refuses locks, traps and most segment prefixes.
 */
bool processor_can_probe(struct cursor code)
{
	static const uint8_t refused[] = { 0x62, 0xc4, 0xc5, 0xf0, 0xcc, 0xcd,
					   0xf4, 0x26, 0x2e, 0x36, 0x3e };
	uint8_t first = cursor_u8(&code);
	while (first == 0x66 || first == 0x64 || first == 0x65)
		first = cursor_u8(&code);
	return !code.failed && !memchr(refused, first, sizeof(refused));
}

bool processor_is_trap(struct cursor code)
{
	uint8_t first = cursor_u8(&code), second = cursor_u8(&code);
	/* int3, hlt; ud2, ud1, and ud1 with the prefix that sanitizers give it. */
	return first == 0xcc || first == 0xf4 ||
	       (first == 0x0f && (second == 0x0b || second == 0xb9)) ||
	       (first == 0x67 && second == 0x0f && cursor_u8(&code) == 0xb9);
}
