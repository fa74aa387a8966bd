/* Why samples in a profile of one process were lost, or their stacks truncated. */
#pragma once

#include "doctor/findings.h"
#include "profile/profile.h"

/* The profile has at least one sample. */
void stacks_judge(const struct profile *profile, struct findings *findings);
