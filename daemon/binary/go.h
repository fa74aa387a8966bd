/* Unwind rules and names for Go code, stripped or not. */
#pragma once

#include "binary/parts.h"

/* Adds the rules within `wanted`, and leaves holes where the code is not Go's. */
void go_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans);

/* For an address in such a hole: how far the code without Go's rules extends. */
struct address_range go_gap_around(struct binary *binary, uint64_t address);

/* False unless `names->address` is in a Go function. */
bool go_names(struct binary *binary, bool lines, struct code_names *names);
