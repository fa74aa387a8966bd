#include "net/serve_crowd.h"

struct in6_addr client_of(const struct sockaddr *address)
{
	struct in6_addr client = {};
	if (address->sa_family == AF_INET) {
		client.s6_addr32[2] = htonl(0xffff);
		client.s6_addr32[3] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
		return client;
	}
	client = ((const struct sockaddr_in6 *)address)->sin6_addr;
	if (!IN6_IS_ADDR_V4MAPPED(&client))
		client.s6_addr32[2] = client.s6_addr32[3] = 0;
	return client;
}

static size_t group_size(const struct claim *claims, size_t count, const struct claim *member)
{
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += claims[i].downloading == member->downloading &&
			IN6_ARE_ADDR_EQUAL(&claims[i].client, &member->client);
	return size;
}

size_t weakest_claim(const struct claim *claims, size_t count)
{
	size_t weakest = 0;
	size_t most = 0;
	for (size_t i = 0; i < count; i++) {
		/* Of two groups that are as large, the downloads stay. */
		size_t excess = 2 * group_size(claims, count, &claims[i]) - claims[i].downloading;
		if (excess > most ||
		    (excess == most && claims[i].since_ns < claims[weakest].since_ns)) {
			weakest = i;
			most = excess;
		}
	}
	return weakest;
}
