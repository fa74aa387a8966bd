/* Which spans a pipeline is to time. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "profile/select.h"

/* The header flamed/signpost.h knows these three too. */
#define KNOCK_VARIABLE "FLAMED_SIGNPOSTS"
#define KNOCK_PREFIX "flamed-signposts-"
#define KNOCK_TOKEN_LENGTH 16

/* Functions of --span-of that were never probed. */
#define COUNTER_FUNCTIONS_MISSED "span_functions_missed"

/* The lists end with NULL, or are NULL. */
struct probe_options {
	/* For the daemon, with its tighter limits: which of the selected processes. NULL for all.
	 */
	const struct selection *units;
	const char *const *functions; /* each [LIB:]FUNCTION */

	/* For a COMMAND that has yet to start. */
	pid_t command_pid;
	const char *knock_token;
	const char *const *expected_files; /* absolute paths of what it will probably run */
};
