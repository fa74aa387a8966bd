/*
 * Derives unwind rules from the instructions, for code that has no CFI: musl, the compiler's
 * start-up files, entry points.
 *
 * It supposes a state at some instruction, follows every path from there, and keeps the result only
 * if all paths agree about the stack and each return finds it as the call left it.
 */
#pragma once

#include "base/cursor.h"
#include "binary/spans.h"

struct trace_input {
	struct cursor code;
	uint64_t address; /* of `code` */
	struct address_range gap; /* all the code without CFI, of which `code` may be a part */
	struct address_range section; /* around the gap */
	uint64_t entry_point; /* of the file */
	bool is_one_function; /* so only what its first instruction leads to is traced */
};

DEFINE_VECTOR(address_ranges, struct address_range);

/* Adds what it is sure of to `spans`, and the extents of the functions to `functions`. */
void trace_code(const struct trace_input *input, struct rule_spans *spans,
		struct address_ranges *functions);
