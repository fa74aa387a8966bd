#include "net/serve_http.h"

#include <errno.h>

#include "base/timer.h"
#include "net/serve_request.h"

#define MOST_CONNECTIONS 128
/* The library also counts those that are cut off, until it next looks at them. */
#define LIBRARY_CONNECTIONS (2 * MOST_CONNECTIONS)
/* The request line and the headers must fit in this, with the library's notes on them. */
#define CONNECTION_BYTES 32768
#define STALLED_READER_SECONDS 30

struct http_server {
	struct reception reception;
	struct MHD_Daemon *library;
	sd_event_source *readiness, *timer;
	VECTOR(struct visitor *) visitors;
};

static struct visitor *visitor_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

static void make_room(const struct http_server *server)
{
	struct claim claims[MOST_CONNECTIONS];
	struct visitor *claimants[MOST_CONNECTIONS];
	size_t count = 0;
	size_t open = 0;
	vector_for_each (visitor, &server->visitors) {
		const struct claim *claim = visitor_claim(*visitor);
		open += !visitor_is_cut_off(*visitor);
		if (claim && count < MOST_CONNECTIONS) {
			claims[count] = *claim;
			claimants[count++] = *visitor;
		}
	}
	if (open < MOST_CONNECTIONS || !count)
		return;
	log_limited(
		LOG_LEVEL_WARNING,
		"all %d connections are in use, so each new one closes the oldest of the client that has the most",
		MOST_CONNECTIONS);
	visitor_cut_off(claimants[weakest_claim(claims, count)]);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **visitor,
			  enum MHD_ConnectionNotificationCode event)
{
	struct http_server *server = context;
	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		make_room(server);
		*visitor = visitor_new(&server->reception, connection);
		vector_push(&server->visitors, *visitor);
		return;
	}
	vector_for_each (each, &server->visitors)
		if (*each == *visitor)
			*each = server->visitors.items[--server->visitors.count];
	visitor_free(*visitor);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *upload, size_t *upload_size, void **request)
{
	return visitor_advance(visitor_of(connection), method, path);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **request,
			   enum MHD_RequestTerminationCode why)
{
	visitor_end_request(visitor_of(connection));
}

static int on_timer(sd_event_source *source, uint64_t now_us, void *context)
{
	struct http_server *server = context;
	MHD_run(server->library);
	MHD_UNSIGNED_LONG_LONG delay_ms;
	if (MHD_get_timeout(server->library, &delay_ms) == MHD_YES)
		timer_set(server->reception.loop, &server->timer, delay_ms * NS_PER_MS, on_timer,
			  server);
	return 0;
}

static int on_readiness(sd_event_source *source, int fd, uint32_t events, void *context)
{
	return on_timer(source, 0, context);
}

static void on_resumed(void *context)
{
	struct http_server *server = context;
	if (sd_event_get_state(server->reception.loop) == SD_EVENT_RUNNING)
		timer_set(server->reception.loop, &server->timer, 0, on_timer, server);
}

static struct MHD_Daemon *start_library(struct http_server *server,
					const struct http_options *options)
{
	struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->key },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END },
	};
	struct MHD_OptionItem settings[] = {
		{ MHD_OPTION_LISTEN_SOCKET, options->listen_fd },
		{ MHD_OPTION_CONNECTION_LIMIT, LIBRARY_CONNECTIONS },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES },
		{ MHD_OPTION_CONNECTION_TIMEOUT, STALLED_READER_SECONDS },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, server },
		{ options->key ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, tls },
		{ MHD_OPTION_END },
	};
	unsigned flags =
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options->key ? MHD_USE_TLS : 0);
	return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY,
				settings, MHD_OPTION_END);
}

int http_server_start(sd_event *loop, const struct http_options *options, struct http_server **out,
		      struct error *error)
{
	AUTO_PTR(http_server) server = NEW(struct http_server);
	server->reception = (struct reception){
		loop, options->site, options->guard, queue_new(loop), on_resumed, server,
	};
	server->library = start_library(server, options);
	if (!server->library)
		return error_set(error, -EINVAL, "cannot start the server%s",
				 options->key
					 ? ": --tls-cert and --tls-key must be a certificate and "
					   "its key, in PEM and without a passphrase"
					 : "");

	int fd = MHD_get_daemon_info(server->library, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	int r = sd_event_add_io(loop, &server->readiness, fd, EPOLLIN, on_readiness, server);
	if (r < 0)
		return error_set(error, r, "cannot start the server: %s", strerror(-r));
	*out = TAKE(server);
	return 0;
}

void http_server_free(struct http_server *server)
{
	if (!server)
		return;
	sd_event_source_disable_unref(server->readiness);
	/* The library cannot stop while a connection is suspended. */
	vector_for_each (visitor, &server->visitors)
		visitor_dismiss(*visitor);
	if (server->library)
		MHD_stop_daemon(server->library);
	sd_event_source_disable_unref(server->timer);
	queue_free(server->reception.queue);
	free(server->visitors.items);
	free(server);
}
