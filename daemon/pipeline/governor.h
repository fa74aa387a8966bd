/*
 * Decides what share of the ticks get a stack, so that sampling stays within its budget. The other
 * ticks are still counted for their threads, at a small part of the cost. It reads no clock itself.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LEAST_STACK_SHARE (1.0 / 512)

/* Where even counting every tick costs too much, the rate falls: one tick in this many counts. */
static inline unsigned tick_stride(double stack_share)
{
	return stack_share < 1.0 / 16 ? (unsigned)(1 / (16 * stack_share)) : 1;
}

enum resource {
	RESOURCE_CPU, /* seconds */
	RESOURCE_MEMORY, /* bytes of new stacks */
	RESOURCES
};

/* Of each resource, so much a second; 0 is no limit. */
struct budget {
	double rates[RESOURCES];
};

/* What users are told. */
struct budget_state {
	double stack_share; /* 1 for full detail */
	const char *limited_by; /* "cpu", "memory" or "backlog"; NULL once recovered */
	bool exceeded; /* even the least share of stacks costs too much */
	double limited_seconds; /* in all */
};

struct governor {
	struct budget budget;
	struct budget_state state;
	double credits[RESOURCES]; /* in seconds of the budget; negative is debt */
	double calm_seconds;
};

/* What happened since the last step. */
struct usage {
	double seconds;
	double spent[RESOURCES];
	bool fell_behind; /* the ring or the backlog overflowed */
};

/* With full detail, and all the credit that can be saved up. */
struct governor governor_new(void);
/* Call it about once a second. */
void governor_step(struct governor *governor, const struct usage *usage);
