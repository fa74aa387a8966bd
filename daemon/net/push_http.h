/* One attempt to send what waits in an outbox. */
#pragma once

#include "net/push_outbox.h"
#include "net/push_protocol.h"

struct attempt {
	/* ACCEPTED if the server dealt with every request, even by refusing it. */
	enum verdict verdict;
	struct error problem; /* otherwise; it holds no secret */
	uint64_t retry_after_ns;
	unsigned failed_requests, unknown_outcomes;
};

/*
 * Sends one request, and if the server takes it the others, a few at a time, until one fails. Reads
 * the secrets anew, and leaves no connection open. Once `stop_fd` is readable it starts no more,
 * and gives those under way a few seconds.
 */
void push_attempt(const struct push_settings *settings, struct outbox *outbox, int stop_fd,
		  struct attempt *attempt);
