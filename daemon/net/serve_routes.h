/* The table of routes, and those that give a profile as a file. */
#pragma once

#include "net/serve_queue.h"

#define ROUTES_HINT "Try /, /profile, /debug/pprof/profile, /metrics or /healthz."

struct route {
	const char *path;
	enum lane lane;
	answer_function *answer;
	bool open; /* needs no token */
};

/* NULL if there is none. */
const struct route *route_at(const char *path);
