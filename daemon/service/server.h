/* The control socket's connections: one request and one reply each, never blocking. */
#pragma once

#include <systemd/sd-event.h>

#include "service/access.h"
#include "service/protocol.h"

struct server;
struct connection;

struct server_handler {
	/* May take the request's members over. Replies now or later. */
	void (*handle)(struct connection *connection, struct request *request, void *context);
	void *context;
};

/* Fails as socket_listen() does. `access` outlives the server, and may change. */
int server_new(sd_event *loop, const char *path, const struct access *access,
	       struct server_handler handler, struct server **out);
/* Hangs up on everyone, and removes the socket. */
void server_free(struct server *server);

const char *server_path(const struct server *server);

struct server_counts {
	uint64_t connected, requests, denied, malformed, dropped;
};
struct server_counts server_counts(const struct server *server);

/* Called if the connection ends before its reply, after which it is gone. */
void connection_on_close(struct connection *connection, void (*closed)(void *context),
			 void *context);

/*
 * Both end the caller's use of the connection. The first takes over `header`, and `body_fd` unless
 * that is -1: a file in memory, to be sent from its start.
 */
void connection_reply(struct connection *connection, json_t *header, int body_fd);
void connection_fail(struct connection *connection, int code, const char *message);
