#include "probe/processor.h"

const char processor_three_operands[] = "8@x0 8@x1 8@x2";
const char processor_two_operands[] = "8@x0 8@x1";

bool processor_is_nop(struct cursor code)
{
	return cursor_u32(&code) == 0xd503201f;
}

/* Linux refuses exclusive loads and stores, exceptions, and returns that check a signature. */
bool processor_can_probe(struct cursor code)
{
	uint32_t word = cursor_u32(&code);
	return !code.failed && (word & 0x3f800000) != 0x08000000 && word >> 24 != 0xd4 &&
	       (word & 0xfffffbff) != 0xd65f0bff;
}

/* brk, hlt and udf. */
bool processor_is_trap(struct cursor code)
{
	uint32_t word = cursor_u32(&code);
	return !code.failed && (word >> 24 == 0xd4 || word >> 16 == 0);
}
