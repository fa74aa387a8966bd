/*
 * Whether the lines of a collapsed file start with a comm. The reader stores every first frame as
 * the comm label, and asks afterwards.
 */
#pragma once

#include "profile/profile.h"

bool first_frames_are_comms(const struct profile *profile);

/* A new profile in which each comm is its stack's outermost frame instead. */
struct profile *first_frames_to_functions(const struct profile *profile);
