#include "service/client.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "history/convert.h"
#include "history/segment_file.h"
#include "service/config_file.h"
#include "service/protocol.h"
#include "service/socket.h"

/* The daemon gives up on a query sooner than this. */
#define SNAPSHOT_PATIENCE_SECONDS 180
#define STATUS_PATIENCE_SECONDS 10

const char *client_default_socket(void)
{
	static char *configured;
	const char *path = getenv("FLAMED_SOCKET");
	if (path && *path)
		return path;

	AUTO(config_lines) lines = {};
	if (!configured && config_read(NULL, &lines, NULL) == 0)
		for (size_t i = lines.count; i-- > 0 && !configured;)
			if (text_equal(lines.items[i].key, "socket"))
				configured = xstrdup(lines.items[i].value);
	return configured ? configured : DEFAULT_SOCKET;
}

static int receive(int fd, struct buffer *reply)
{
	enum { CHUNK = 65536 };
	while (reply->count < SEGMENT_MAX_BYTES) {
		vector_reserve(reply, reply->count + CHUNK);
		ssize_t size = read(fd, reply->items + reply->count, CHUNK);
		/* A daemon that refuses us hangs up without reading the request. */
		if (size <= 0)
			return size == 0 || errno == ECONNRESET ? 0 : -errno;
		reply->count += size;
	}
	return -EFBIG;
}

static int exchange(const char *path, const struct request *request, struct buffer *reply,
		    struct error *error)
{
	AUTO_FREE char *line = request_format(request);
	if (!line)
		return error_set(error, -EINVAL, "a name to select by is not valid UTF-8");
	AUTO_FD fd = socket_connect(path);
	if (fd == -ENOENT || fd == -ECONNREFUSED)
		return error_set(
			error, fd,
			"no daemon is listening on %s.\nStart one with `systemctl start flamed` or "
			"`flamed daemon`, or name its socket with --socket.",
			path);
	if (fd < 0)
		return error_set(error, fd, "cannot connect to %s: %s", path, strerror(-fd));

	struct timeval patience = { STATUS_PATIENCE_SECONDS };
	if (request->kind == REQUEST_SNAPSHOT)
		patience.tv_sec =
			SNAPSHOT_PATIENCE_SECONDS + (time_t)(request->duration_ns / NS_PER_SECOND);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	int r = send(fd, line, strlen(line), MSG_NOSIGNAL) < 0 && errno != EPIPE
			? -errno
			: receive(fd, reply);
	if (r == -EAGAIN)
		return error_set(error, -ETIMEDOUT, "the daemon on %s did not answer in %ld s",
				 path, (long)patience.tv_sec);
	if (r < 0)
		return error_set(error, r, "cannot talk to the daemon on %s: %s", path,
				 strerror(-r));
	return 0;
}

/* On success `reply` holds what followed the first line. */
static int ask(const char *path, const struct request *request, json_t **header,
	       struct buffer *reply, struct error *error)
{
	path = path ? path : client_default_socket();
	int r = exchange(path, request, reply, error);
	if (r < 0)
		return r;

	const char *end = reply->count ? memchr(reply->items, '\n', reply->count) : NULL;
	if (!end)
		return error_set(error, -EPIPE, "the daemon on %s went away before it answered",
				 path);
	size_t length = end + 1 - reply->items;
	AUTO_JSON object = json_loadb(reply->items, length, 0, NULL);
	int ok;
	const char *name = "";
	const char *message = "";
	if (json_unpack(object, "{sb s?s s?s}", "ok", &ok, "error", &name, "message", &message) < 0)
		return error_set(error, -EPROTO, "what listens on %s is not a flamed daemon", path);
	if (!ok)
		return error_set(error, failure_code(name), "%s", message);

	reply->count -= length;
	memmove(reply->items, end + 1, reply->count);
	*header = TAKE(object);
	return 0;
}

int client_status(const char *path, json_t **status, struct error *error)
{
	AUTO(buffer) body = {};
	return ask(path, &(struct request){ .kind = REQUEST_STATUS }, status, &body, error);
}

int client_timeline(const char *path, const struct history_query *query, const char *group_by,
		    json_t **timeline, struct error *error)
{
	AUTO(request) request = { .kind = REQUEST_SNAPSHOT,
				  .range = query->range,
				  .format = BODY_TIMELINE,
				  .group_by = group_by ? xstrdup(group_by) : NULL };
	if (query->selection)
		selection_copy(&request.selection, query->selection);
	AUTO_JSON header = NULL;
	AUTO(buffer) body = {};
	int r = ask(path, &request, &header, &body, error);
	if (r < 0)
		return r;
	*timeline = json_loadb(body.items, body.count, 0, NULL);
	return *timeline ? 0 : error_set(error, -EPROTO, "the daemon's timeline was cut off");
}

int client_snapshot(const char *path, const struct snapshot_request *wanted,
		    struct history_answer *answer, struct error *error)
{
	AUTO(request) request = { .kind = REQUEST_SNAPSHOT,
				  .range = wanted->query.range,
				  .after_slot = wanted->query.after_slot,
				  .max_stacks = wanted->query.max_stacks,
				  .duration_ns = wanted->duration_ns,
				  .hz = wanted->hz,
				  .format = BODY_SEGMENT };
	if (wanted->query.selection)
		selection_copy(&request.selection, wanted->query.selection);
	AUTO_JSON header = NULL;
	AUTO(buffer) body = {};
	int r = ask(path, &request, &header, &body, error);
	if (r < 0)
		return r;

	AUTO_PTR(segment) sum = NULL;
	r = segment_decode(cursor_over(body.items, body.count), ALL_TIME, &sum, error);
	if (r < 0)
		return error_set(error, r, "cannot read the daemon's answer: %s", error->text);
	answer->profile = segment_to_profile(sum);
	answer->last_slot = json_integer_value(json_object_get(header, "last_slot"));

	AUTO(buffer) warnings = {};
	const json_t *lines = json_object_get(header, "warnings");
	for (size_t i = 0; json_is_string(json_array_get(lines, i)); i++)
		buffer_printf(&warnings, "%s\n", json_string_value(json_array_get(lines, i)));
	answer->warnings = warnings.count ? xstrdup(buffer_text(&warnings)) : NULL;
	return 0;
}
