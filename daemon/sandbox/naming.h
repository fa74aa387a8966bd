/* A question for names, of any kind of code. It goes in batches, each under its own deadline. */
#pragma once

#include "sandbox/inspector.h"
#include "sandbox/question.h"

/* The first member of a larger struct, after which the addresses are kept. */
struct naming {
	struct question question;
	names_fn *done;
	void *context;
	uint64_t *addresses;
	size_t count;
	size_t next, batch; /* where the present batch starts, and its size */
};

void *naming_new(struct inspector *inspector, size_t size, const uint64_t *addresses, size_t count,
		 names_fn *done, void *context);

/* Makes the batch the next `limit` addresses or fewer, and adds them to the body. */
void naming_add_batch(struct naming *naming, size_t limit);

/* Passes on the batch's names, or a failure for all that remain. False if that freed `naming`. */
bool naming_deliver(struct naming *naming, int result, struct cursor answer);
/* The same, as the last step of a question. */
answered_fn naming_fail;
