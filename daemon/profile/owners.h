/* Numbers the processes and threads that a profile's label sets belong to. */
#pragma once

#include "profile/profile.h"

/* Each is a number from 0, below the count of label sets. */
struct owner {
	uint32_t process; /* by host and pid */
	uint32_t thread; /* by those and the tid */
};

/* One for each label set. The caller frees them. */
struct owner *profile_owners(const struct profile *profile);
