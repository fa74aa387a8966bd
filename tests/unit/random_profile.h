/* Seeded profiles that use every part of the model, and a way to compare profiles. */
#pragma once

#include "profile/profile.h"

struct profile *random_profile(uint64_t *seed);

/* Everything that a profile says, as text that does not depend on ids or order. */
char *describe_profile(const struct profile *profile);

#define assert_same_profile(a, b)                                                                  \
	do {                                                                                       \
		AUTO_FREE char *left_ = describe_profile(a);                                       \
		AUTO_FREE char *right_ = describe_profile(b);                                      \
		ck_assert_msg(strcmp(left_, right_) == 0, "%.1500s\ndiffers from\n%.1500s", left_, \
			      right_);                                                             \
	} while (0)
