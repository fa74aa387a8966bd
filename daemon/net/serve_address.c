#include "net/serve_address.h"

#include <arpa/inet.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"

#define LOOPBACK "127.0.0.1"
#define DEFAULT_PORT "7460"

int listen_address_parse(void *field, const char *text, struct error *error)
{
	struct listen_address *address = field;
	AUTO_FREE char *copy = xstrdup(text);
	char *host = copy;
	const char *port = DEFAULT_PORT;
	char *colon = strrchr(copy, ':');
	struct in6_addr unused;

	if (*text && !text[strspn(text, "0123456789")]) {
		port = text;
		*host = '\0';
	} else if (colon && !strchr(colon, ']') && inet_pton(AF_INET6, text, &unused) != 1) {
		port = colon + 1;
		*colon = '\0';
	}
	if (*host == '[' && text_ends_with(host, "]")) {
		host[strlen(host) - 1] = '\0';
		host++;
	}

	uint64_t number;
	if (!*text || strlen(host) >= sizeof(address->host) || strpbrk(host, "/[] ") ||
	    parse_unsigned(port, 0, UINT16_MAX, &number, NULL) < 0)
		return error_set(error, -EINVAL,
				 "'%s' is not an address such as 7460, 0.0.0.0:7460 or [::1]:7460",
				 text);
	snprintf(address->host, sizeof(address->host), "%s", *host ? host : LOOPBACK);
	snprintf(address->port, sizeof(address->port), "%u", (uint16_t)number);
	return 0;
}

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static int listen_on(const struct addrinfo *candidate, union socket_address *bound)
{
	AUTO_FD fd = socket(candidate->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*bound);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, candidate->ai_addr, candidate->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &bound->any, &size) < 0)
		return -errno;
	return TAKE_FD(fd);
}

static void describe(const char *host, const union socket_address *bound, struct listener *listener)
{
	bool v6 = bound->any.sa_family == AF_INET6;
	bool everywhere = v6 ? IN6_IS_ADDR_UNSPECIFIED(&bound->v6.sin6_addr)
			     : bound->v4.sin_addr.s_addr == htonl(INADDR_ANY);
	listener->loopback = v6 ? IN6_IS_ADDR_LOOPBACK(&bound->v6.sin6_addr)
				: ntohl(bound->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	if (everywhere)
		host = v6 ? "::1" : LOOPBACK;
	snprintf(listener->authority, sizeof(listener->authority),
		 strchr(host, ':') ? "[%s]:%u" : "%s:%u", host,
		 ntohs(v6 ? bound->v6.sin6_port : bound->v4.sin_port));
}

int listener_open(const struct listen_address *address, struct listener *listener,
		  struct error *error)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int r = getaddrinfo(address->host, address->port, &hints, &found);
	if (r != 0)
		return error_set(error, -EADDRNOTAVAIL, "cannot listen on %s: %s", address->host,
				 gai_strerror(r));

	union socket_address bound = {};
	int fd = -EADDRNOTAVAIL;
	for (const struct addrinfo *each = found; each && fd < 0 && fd != -EADDRINUSE;
	     each = each->ai_next)
		fd = listen_on(each, &bound);
	freeaddrinfo(found);
	if (fd < 0)
		return error_set(
			error, fd,
			"cannot listen on port %s of %s: %s. Choose another with --listen.",
			address->port, address->host, strerror(-fd));
	listener->fd = fd;
	describe(address->host, &bound, listener);
	return 0;
}
