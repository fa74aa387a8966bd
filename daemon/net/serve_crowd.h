/*
 * Which connection makes way when there are too many. A limit for each address would turn away
 * everyone behind a proxy or on loopback at once, so a newcomer is always let in, at the expense of
 * whoever holds the most.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* What one connection holds its place for. */
struct claim {
	struct in6_addr client;
	bool downloading; /* an answer that took the token */
	uint64_t since_ns; /* of the download, or else of the wait for a request */
};

/* Equal for all of an IPv6 /64, since one host may use any of it. */
struct in6_addr client_of(const struct sockaddr *address);

/* The index of the oldest claim in the largest group with one client and purpose. */
size_t weakest_claim(const struct claim *claims, size_t count);
