/* The kernel's vDSO, which is stripped of all but its exported symbols. */
#pragma once

#include "binary/parts.h"

/*
 * An exported function often does nothing but jump to a static one. Gives the address of the only
 * export that jumps to `function`. False for any other kind of file.
 */
bool vdso_export_leading_to(struct binary *binary, uint64_t function, uint64_t *export);
