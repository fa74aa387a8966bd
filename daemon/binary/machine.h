/* What binary/ needs to know about the processor. Each arch_NAME.c implements it. */
#pragma once

#include "base/cursor.h"
#include "unwind_rule.h"

extern const uint16_t machine_elf_number;

/* Whether CFI that is marked as a signal frame describes the one that the kernel builds. */
bool machine_is_kernel_signal_frame(const struct unwind_rule *rule);

/* Whether the bytes are only what assemblers and linkers put between functions. */
bool machine_is_padding(struct cursor code);
