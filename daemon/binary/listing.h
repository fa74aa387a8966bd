/* A stretch of code without CFI, disassembled, with the signs of where its functions start. */
#pragma once

#include "binary/machine.h"
#include "binary/spans.h"

struct listed {
	uint64_t address;
	struct instruction instruction;
	bool is_called; /* by a direct call: certainly a function's start */
	bool is_referenced; /* its address is taken: probably one */
	bool is_jumped_to;
	bool never_returns; /* a call */
	bool is_sigreturn;
};

DEFINE_VECTOR(listing, struct listed);

void listing_read(struct listing *listing, struct cursor code, uint64_t address);

/* The place of the instruction that starts at an address; `count` if there is none. */
size_t listing_find(const struct listing *listing, uint64_t address);
/* The first place from `place` on that holds more than padding or traps; perhaps `count`. */
size_t listing_skip_filler(const struct listing *listing, size_t place);

static inline bool flow_ends(enum flow flow)
{
	return flow == FLOW_JUMP || flow == FLOW_RETURN || flow == FLOW_STOP;
}
