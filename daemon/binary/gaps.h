/* The code between a binary's FDEs: traced when first asked about, and remembered. */
#pragma once

#include "binary/trace.h"

struct traced_gap {
	struct address_range range;
	struct rule_spans spans;
	struct address_ranges functions;
};

struct gaps {
	VECTOR(struct traced_gap) traced;
	size_t memory;
};

struct binary;

/* For addresses that no CFI covers. */
void gaps_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans);
bool gaps_function_start(struct binary *binary, uint64_t address, uint64_t *start);
void gaps_release(struct gaps *gaps);

#define TRACED_FUNCTION_LIMIT (64 << 10)

/* For a function whose own tables fall short. Adds what its first instruction leads to. */
void gaps_trace_function(struct binary *binary, struct address_range range,
			 struct rule_spans *spans);
