/*
 * On arm64, LLVM before 15 and much assembly describe a function's body and nothing else: their CFI
 * is wrong in prologues and epilogues, where it would lose a caller. Such functions are traced.
 */
#pragma once

#include "binary/spans.h"

struct binary;

/* Adds rules only for those functions, and only where tracing is sure. */
void coarse_cfi_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans);
