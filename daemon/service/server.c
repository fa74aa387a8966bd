#include "service/server.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/timer.h"
#include "service/socket.h"

#define CONNECTIONS_MAX 64
#define ACCEPTS_EACH_SECOND 2000
#define REQUEST_PATIENCE_NS (10 * NS_PER_SECOND)
/* For a reader that takes nothing at all, such as a pager. */
#define REPLY_PATIENCE_NS (300 * NS_PER_SECOND)
#define UNSENT_MAX_BYTES ((off_t)256 << 20)

/* In the order in which connections give way when there are too many. */
enum phase { PHASE_STRANGER, PHASE_READING, PHASE_REPLYING, PHASE_WORKING };

struct connection {
	struct server *server;
	int fd;
	enum phase phase;
	sd_event_source *io, *deadline;
	struct buffer text; /* the request, then the reply's first line */
	size_t text_sent;
	int body_fd;
	off_t body_size, body_sent;
	void (*closed)(void *context);
	void *context;
};

struct server {
	sd_event *loop;
	char *path;
	struct stat socket_file;
	const struct access *access;
	struct server_handler handler;
	sd_event_source *listener;
	VECTOR(struct connection *) connections; /* oldest first */
	struct server_counts counts;
};

static void connection_free(struct connection *connection)
{
	struct server *server = connection->server;
	size_t kept = 0;
	vector_for_each (other, &server->connections)
		if (*other != connection)
			server->connections.items[kept++] = *other;
	server->connections.count = kept;

	if (connection->closed)
		connection->closed(connection->context);
	sd_event_source_disable_unref(connection->io);
	sd_event_source_disable_unref(connection->deadline);
	cleanup_fd(&connection->fd);
	cleanup_fd(&connection->body_fd);
	buffer_release(&connection->text);
	free(connection);
}

static int on_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct connection *connection = context;
	connection->server->counts.dropped++;
	if (connection->phase == PHASE_REPLYING)
		connection_free(connection);
	else
		connection_fail(connection, -ETIMEDOUT,
				"no request came; it must end with a newline");
	return 0;
}

static void set_deadline(struct connection *connection, uint64_t delay_ns)
{
	timer_set(connection->server->loop, &connection->deadline, delay_ns, on_deadline,
		  connection);
}

static void send_some(struct connection *connection)
{
	const struct buffer *text = &connection->text;
	ssize_t sent;
	if (connection->text_sent < text->count) {
		sent = send(connection->fd, text->items + connection->text_sent,
			    text->count - connection->text_sent, MSG_NOSIGNAL);
		connection->text_sent += sent > 0 ? sent : 0;
	} else {
		sent = sendfile(connection->fd, connection->body_fd, &connection->body_sent,
				1 << 20);
	}
	bool finished = connection->text_sent == text->count &&
			connection->body_sent == connection->body_size;
	if (finished || sent == 0 || (sent < 0 && errno != EAGAIN))
		connection_free(connection);
	else if (sent > 0)
		set_deadline(connection, REPLY_PATIENCE_NS);
}

/* Drops the oldest readers until what they hold, beside the newest answer, is within the cap. */
static void cap_unsent(struct server *server, const struct connection *newest)
{
	off_t held = newest->body_size;
	for (size_t i = server->connections.count; i-- > 0;) {
		struct connection *connection = server->connections.items[i];
		if (connection == newest || !connection->body_size)
			continue;
		held += connection->body_size;
		if (held > UNSENT_MAX_BYTES) {
			server->counts.dropped++;
			connection_free(connection);
		}
	}
}

void connection_reply(struct connection *connection, json_t *header, int body_fd)
{
	struct stat body;
	connection->body_fd = body_fd;
	if (body_fd >= 0 && fstat(body_fd, &body) == 0) {
		connection->body_size = body.st_size;
		json_object_set_new(header, "length", json_integer(body.st_size));
		cap_unsent(connection->server, connection);
	}
	AUTO_FREE char *line = json_dumps(header, JSON_COMPACT | JSON_REAL_PRECISION(6));
	json_decref(header);
	connection->text.count = 0;
	buffer_printf(&connection->text, "%s\n", line);
	connection->closed = NULL;
	connection->phase = PHASE_REPLYING;
	sd_event_source_set_io_events(connection->io, EPOLLOUT);
	set_deadline(connection, REPLY_PATIENCE_NS);
}

void connection_fail(struct connection *connection, int code, const char *message)
{
	connection_reply(connection, reply_for_failure(code, message), -1);
}

void connection_on_close(struct connection *connection, void (*closed)(void *context),
			 void *context)
{
	connection->closed = closed;
	connection->context = context;
}

static void take_request(struct connection *connection, size_t size)
{
	struct server *server = connection->server;
	AUTO(request) request = {};
	struct error error;
	int r;
	if (connection->phase == PHASE_STRANGER)
		r = error_set(
			&error, -EACCES,
			"permission denied: the daemon answers root and the group %s.\nUse sudo, or "
			"join that group and log in again.",
			server->access->group_name);
	else if (size > REQUEST_MAX_BYTES)
		r = error_set(&error, -EINVAL, "a request is one line of at most %d bytes",
			      REQUEST_MAX_BYTES);
	else
		r = request_parse(connection->text.items, size, clock_unix_ns(), &request, &error);
	if (r < 0) {
		*(r == -EACCES ? &server->counts.denied : &server->counts.malformed) += 1;
		connection_fail(connection, r, error.text);
		return;
	}

	/* A hang-up is still reported, and a client that only stops writing is still answered. */
	sd_event_source_set_io_events(connection->io, 0);
	sd_event_source_set_enabled(connection->deadline, SD_EVENT_OFF);
	connection->phase = PHASE_WORKING;
	server->counts.requests++;
	server->handler.handle(connection, &request, server->handler.context);
}

static void receive_some(struct connection *connection)
{
	char chunk[4096];
	ssize_t size = read(connection->fd, chunk, sizeof(chunk));
	if (size < 0 && errno == EAGAIN)
		return;
	if (size < 0 || (size == 0 && !connection->text.count)) {
		connection_free(connection);
		return;
	}
	const char *end = memchr(chunk, '\n', size);
	buffer_add(&connection->text, chunk, end ? end - chunk : size);
	if (end || size == 0 || connection->text.count > REQUEST_MAX_BYTES) {
		buffer_text(&connection->text);
		take_request(connection, connection->text.count);
	}
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct connection *connection = context;
	if (connection->phase == PHASE_WORKING)
		connection_free(connection);
	else if (connection->phase == PHASE_REPLYING)
		send_some(connection);
	else
		receive_some(connection);
	return 0;
}

/* The oldest of the least deserving goes. A stranger displaces only strangers. */
static bool make_room(struct server *server, enum phase newcomer)
{
	if (server->connections.count < CONNECTIONS_MAX)
		return true;
	struct connection *victim = server->connections.items[0];
	vector_for_each (connection, &server->connections)
		if ((*connection)->phase < victim->phase)
			victim = *connection;
	server->counts.dropped++;
	if (victim->phase > (newcomer == PHASE_STRANGER ? PHASE_STRANGER : PHASE_REPLYING))
		return false;
	connection_free(victim);
	return true;
}

static void turn_away(int fd)
{
	AUTO_JSON reply = reply_for_failure(-EBUSY, "the daemon has too many clients; try again");
	AUTO_FREE char *line = json_dumps(reply, JSON_COMPACT);
	dprintf(fd, "%s\n", line);
}

static int on_connect(sd_event_source *source, int listen_fd, uint32_t events, void *context)
{
	struct server *server = context;
	AUTO_FD fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0)
		return 0;
	enum phase phase = access_allows(server->access, fd) ? PHASE_READING : PHASE_STRANGER;
	if (!make_room(server, phase)) {
		turn_away(fd);
		return 0;
	}

	struct connection *connection = NEW(struct connection);
	*connection = (struct connection){
		.server = server, .fd = TAKE_FD(fd), .phase = phase, .body_fd = -1
	};
	vector_push(&server->connections, connection);
	if (sd_event_add_io(server->loop, &connection->io, connection->fd, EPOLLIN, on_io,
			    connection) < 0) {
		connection_free(connection);
		return 0;
	}
	set_deadline(connection, REQUEST_PATIENCE_NS);
	return 0;
}

int server_new(sd_event *loop, const char *path, const struct access *access,
	       struct server_handler handler, struct server **out)
{
	AUTO_FD fd = socket_listen(path);
	if (fd < 0)
		return fd;
	struct server *server = NEW(struct server);
	*server = (struct server){
		.loop = loop, .path = xstrdup(path), .access = access, .handler = handler
	};
	lstat(path, &server->socket_file);
	int r = sd_event_add_io(loop, &server->listener, fd, EPOLLIN, on_connect, server);
	if (r < 0) {
		server_free(server);
		return r;
	}
	sd_event_source_set_io_fd_own(server->listener, true);
	TAKE_FD(fd);
	sd_event_source_set_ratelimit(server->listener, 100000, ACCEPTS_EACH_SECOND / 10);
	*out = server;
	return 0;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	struct stat now;
	if (lstat(server->path, &now) == 0 && now.st_dev == server->socket_file.st_dev &&
	    now.st_ino == server->socket_file.st_ino)
		unlink(server->path);
	sd_event_source_disable_unref(server->listener);
	for (size_t i = server->connections.count; i-- > 0;)
		connection_free(server->connections.items[i]);
	free(server->connections.items);
	free(server->path);
	free(server);
}

const char *server_path(const struct server *server)
{
	return server->path;
}

struct server_counts server_counts(const struct server *server)
{
	struct server_counts counts = server->counts;
	counts.connected = server->connections.count;
	return counts;
}
