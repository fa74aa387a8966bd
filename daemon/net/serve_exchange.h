/* One request and its answer, as a route sees them. Routes run in a child, and may block. */
#pragma once

#include <stdio.h>

#include "base/log.h"
#include "base/vector.h"

#define TYPE_TEXT "text/plain; charset=utf-8"
#define TYPE_JSON "application/json"
#define TYPE_BYTES "application/octet-stream"

/* From the query string, decoded. */
struct parameter {
	const char *key, *value;
};
DEFINE_VECTOR(parameters, struct parameter);

/* What all requests share. */
struct site {
	const struct origin *origin;
	uint64_t replies[600]; /* so far, by status */
};

/* It passes from the child to the server in shared memory, so its strings are constants. */
struct answer_head {
	int code; /* 0, or a negative errno that `error` explains */
	struct error error;
	const char *type;
	const char *extension; /* of a file to save, or NULL */
	char warnings[1024]; /* for a header */
};

struct exchange {
	const struct site *site;
	const struct parameters *parameters;
	struct answer_head *head;
	FILE *body;
};

/* Writes the body and sets its type. Returns 0, or a negative errno with the reason. */
typedef int answer_function(const struct exchange *exchange, struct error *error);
