/* The service that a sample belongs to: a name that stays the same as its processes come and go. */
#pragma once

#include "profile/profile.h"

struct service_name {
	char text[256];
};

/*
 * The pod, or else the container, the unit or the comm, less any part that was generated for one
 * instance: `api` for the pod api-7d9f8b6c4-x2x7q, `sshd@.service`, `session.scope`, `kworker`.
 */
struct service_name service_name(const struct profile *profile, uint32_t labels);
