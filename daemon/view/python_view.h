/* A profile as a Python programmer knows the program: without the interpreter's own frames. */
#pragma once

#include "profile/profile.h"

/* Whether more than half of the profile is under Python frames, and some of that is native. */
bool python_view_helps(const struct profile *profile);

/* A new profile, in which a stack that has Python frames has no other code. */
struct profile *python_view_of(const struct profile *profile);
