/* Who may ask: the token, and the names under which the server may be reached. */
#pragma once

#include "cli/options.h"

#define TOKEN_MIN_LENGTH 16
#define TOKEN_MAX_LENGTH 1024

struct guard {
	char token[TOKEN_MAX_LENGTH + 1];
	struct word_list hosts; /* globs */
};

/* Reads the token from a file, or with a `path` of NULL makes one up. Errors never quote it. */
int guard_set_token(struct guard *guard, const char *path, struct error *error);

/* `offered` may be NULL. The time taken does not depend on how much of it is right. */
bool guard_accepts_token(const struct guard *guard, const char *offered);

/*
 * Whether a Host header, which may be NULL, names this server. A web page can point a name of its
 * own at 127.0.0.1, but cannot do so with an address or with `localhost`, so those always pass. Any
 * port does, for the sake of tunnels.
 */
bool guard_accepts_host(const struct guard *guard, const char *header);
