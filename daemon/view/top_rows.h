/* The lists that `flamed top` shows, made from a CPU profile. Weights are nanoseconds. */
#pragma once

#include "view/function_table.h"

struct top_row {
	char *key; /* tells the row from the others, also in the next profile */
	char *name;
	char *pid, *detail; /* of a group; else NULL */
	enum name_kind kind;
	int64_t self, total;
	int64_t kernel; /* of a group: the part of its total spent in the kernel */
};

struct top_rows {
	VECTOR_FIELDS(struct top_row);
};
void top_rows_release(struct top_rows *rows);

/* Drops the rows that do not hold the text, in any letter case. */
void top_rows_keep_matching(struct top_rows *rows, const char *text);

/* Heaviest first: one for each value of `label`, or with LABEL_PID one for each process. */
void top_rows_of_groups(struct top_rows *rows, const struct profile *profile, const char *label);

/* A new profile with the samples of the group that has this key. */
struct profile *top_group_profile(const struct profile *profile, const char *label,
				  const char *key);

void top_rows_of_functions(struct top_rows *rows, const struct function_rows *functions);

/* The names of functions that call each other in turn, outermost first. */
struct top_chain {
	VECTOR_FIELDS(char *);
};

/*
 * What calls the chain and what it calls, in the stacks that hold all of it. Returns the weight of
 * those stacks. The stacks that end in the chain make a callee of their own, with no key.
 */
int64_t top_rows_of_chain(const struct function_table *table, const struct top_chain *chain,
			  struct top_rows *callers, struct top_rows *callees);
