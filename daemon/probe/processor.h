/* What probe/ needs to know about the processor, beyond binary/machine.h. */
#pragma once

#include "base/cursor.h"

/* The operands of a signpost with a message, as its note spells them, and of one without. */
extern const char processor_three_operands[], processor_two_operands[];

/* These look at the instruction that `code` starts with. */
bool processor_is_nop(struct cursor code);
/* Whether the kernel can be trusted to run it for the program after a probe. */
bool processor_can_probe(struct cursor code);
/* For one at which the flow stops: whether it is a real instruction, rather than data. */
bool processor_is_trap(struct cursor code);
