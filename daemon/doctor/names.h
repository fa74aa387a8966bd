/* Why frames in a profile of one process have no names, or poorer ones than they could. */
#pragma once

#include "doctor/findings.h"
#include "profile/profile.h"

/* The profile has at least one sample. */
void names_judge(const struct profile *profile, struct findings *findings);
