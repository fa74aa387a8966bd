/* A profile's weight by process, binary or the value of a label. */
#pragma once

#include "view/function_table.h"

#define GROUP_BY_PROCESS "process"
#define GROUP_BY_BINARY "binary"

struct group_table {
	struct function_rows
		rows; /* self and total differ only for binaries; `id` is the group's */
	struct hottest {
		const char *name; /* the function table's; NULL if the group has no self weight */
		enum name_kind kind;
		int64_t self;
	} * hottest; /* by group */
	struct pool names;
};

/*
 * `functions` is the table of the same profile and value, and must outlive the result. Returns 0,
 * or -EINVAL if `key` is nothing that a profile could be grouped by.
 */
int group_table_build(struct group_table *table, const struct profile *profile,
		      const struct function_table *functions, const char *key, struct error *error);
void group_table_release(struct group_table *table);
