/* Runs the call frame instructions of one function, and reduces each row to an unwind rule. */
#pragma once

#include "binary/cfi_record.h"

/* Adds the rules within `wanted`. From an unknown or damaged instruction on they are UNSUPPORTED.
 */
void cfi_run(const struct fde *fde, struct address_range wanted, struct rule_spans *spans);
