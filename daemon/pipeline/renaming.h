/* Naming a stored profile's native frames later, from its build-ids and addresses. */
#pragma once

#include "base/log.h"
#include "profile/profile.h"

struct renaming_options {
	const char *const *debug_dirs; /* NULL-terminated, or NULL; searched to any depth */
	const char *debuginfod_urls; /* for what those lack; NULL never uses the network */
};

/*
 * Replaces `*profile` with one whose frames have the names, lines and inlined frames that the debug
 * files give, and logs how many that was. Other frames and all weights stay as they were. Needs no
 * privilege, and parses the files in the sandbox. Blocks until it is done.
 */
int profile_rename_frames(struct profile **profile, const struct renaming_options *options,
			  struct error *error);
