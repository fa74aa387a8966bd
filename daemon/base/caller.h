/* The user who ran sudo: outputs belong to them, and the COMMAND runs as them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False unless we are root on behalf of someone else. */
bool caller_find(uid_t *uid, gid_t *gid);

/* Becomes the caller for good, with their groups. Does nothing without one. */
int caller_become(void);

/*
 * Takes on the caller's rights until the scope ends, so that files are opened as they could open
 * them and belong to them: `AUTO(caller_rights) rights = {}; r = caller_rights_assume(&rights);`
 * It changes this thread's file system ids and groups alone. Does nothing without a caller.
 */
struct caller_rights {
	bool assumed;
	gid_t *own_groups;
	int own_group_count;
};
int caller_rights_assume(struct caller_rights *rights);
void caller_rights_release(struct caller_rights *rights);
