/*
 * A profile's stacks as people see them: sequences of spelt names. Frames that are spelt alike
 * share a name, also between the two sides of a comparison. The frames stay in their profiles,
 * which must not change while the list lives.
 */
#pragma once

#include "base/pool.h"
#include "format/spelling.h"
#include "profile/profile.h"

/* A lone profile is the first side. */
enum side { SIDE_BEFORE, SIDE_AFTER, SIDE_COUNT };

enum name_kind {
	NAME_PROCESS, /* a comm or a thread */
	NAME_NATIVE,
	NAME_INLINED,
	NAME_PYTHON,
	NAME_JIT,
	NAME_KERNEL,
	NAME_MARKER,
	NAME_KIND_COUNT,
};

struct stack_name {
	enum name_kind kind;
};

struct named_stack {
	const uint32_t *frames;
	int64_t value;
	uint32_t labels;
	uint32_t depth; /* heads and frames */
	uint32_t heads[2]; /* names of the process and the thread */
	uint8_t head_count;
	uint8_t side;
	bool off_cpu;
};

/* Zero it, set the first two members, then add the profiles. */
struct stack_list {
	struct spelling spelling;
	bool merge_inlined; /* spell an inlined call like any other call of its function */

	VECTOR(struct named_stack) stacks; /* one for each row with a value; not distinct */
	VECTOR(struct stack_name) names;
	unsigned side_count;
	int64_t totals[SIDE_COUNT];
	bool has_off_cpu;
	uint32_t *frame_names[SIDE_COUNT];
	struct pool texts; /* a byte that says whether it is a process, then the text and a NUL */
	struct buffer key;
};
void stack_list_release(struct stack_list *list);

/* Adds the next side, weighed by one of the profile's value types. */
void stack_list_add(struct stack_list *list, const struct profile *profile, unsigned value);

static inline const char *stack_list_text(const struct stack_list *list, uint32_t name)
{
	return pool_text(&list->texts, name) + 1;
}

/* The name at `level`, where 0 is outermost. */
static inline uint32_t stack_list_name(const struct stack_list *list,
				       const struct named_stack *stack, uint32_t level)
{
	if (level < stack->head_count)
		return stack->heads[level];
	return list->frame_names[stack->side][stack->frames[level - stack->head_count]];
}

static inline void value_add(int64_t *sum, int64_t value)
{
	*sum = value_sum(*sum, value);
}

/* "native", "kernel" and so on. */
const char *name_kind_text(enum name_kind kind);
