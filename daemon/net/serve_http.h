/* libmicrohttpd on the event loop, in one thread, so that the server can fork. */
#pragma once

#include "base/cleanup.h"
#include "net/serve_guard.h"
#include "net/serve_queue.h"

struct http_options {
	int listen_fd; /* is taken over */
	const char *certificate, *key; /* PEM text; or both NULL */
	struct site *site;
	const struct guard *guard;
};

struct http_server;

/* What `options` points to outlives the server. */
int http_server_start(sd_event *loop, const struct http_options *options, struct http_server **out,
		      struct error *error);
void http_server_free(struct http_server *server);
DEFINE_AUTO_PTR(http_server);
