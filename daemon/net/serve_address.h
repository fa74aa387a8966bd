/* Where `flamed serve` listens. */
#pragma once

#include <netdb.h>

#include "base/log.h"

#define DEFAULT_LISTEN "127.0.0.1:7460"

struct listen_address {
	char host[NI_MAXHOST]; /* without brackets */
	char port[8];
};

/* HOST:PORT, [IPV6]:PORT, HOST, or :PORT or PORT on loopback. Sets an option's field. */
int listen_address_parse(void *field, const char *text, struct error *error);

struct listener {
	int fd;
	bool loopback;
	char authority[NI_MAXHOST + 16]; /* HOST:PORT for a URL, with the port that it got */
};

int listener_open(const struct listen_address *address, struct listener *listener,
		  struct error *error);
