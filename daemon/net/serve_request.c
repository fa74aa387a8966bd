#include "net/serve_request.h"

#include <strings.h>

#include "base/text.h"
#include "base/timer.h"
#include "net/serve_reply.h"
#include "net/serve_routes.h"

/* For a whole request to arrive, however it trickles in. */
#define REQUEST_PATIENCE_NS (10 * NS_PER_SECOND)

enum stage { STAGE_AWAITED, STAGE_ARRIVED, STAGE_ANSWERING };

struct visitor {
	const struct reception *reception;
	struct MHD_Connection *connection;
	int fd;
	sd_event_source *patience;
	struct claim claim;
	bool cut_off;

	enum stage stage;
	struct parameters parameters; /* the strings are libmicrohttpd's */
	const char *token; /* from the query string */
	bool malformed;
	struct ticket *ticket; /* while the connection is suspended */
	sd_event_source *hang_up;
	struct http_reply reply;
};

const struct claim *visitor_claim(const struct visitor *visitor)
{
	return visitor->ticket || visitor->cut_off ? NULL : &visitor->claim;
}

bool visitor_is_cut_off(const struct visitor *visitor)
{
	return visitor->cut_off;
}

void visitor_cut_off(struct visitor *visitor)
{
	visitor->cut_off = true;
	shutdown(visitor->fd, SHUT_RDWR);
}

static int on_patience_spent(sd_event_source *source, uint64_t now_us, void *context)
{
	visitor_cut_off(context);
	return 0;
}

static void await_request(struct visitor *visitor)
{
	sd_event *loop = visitor->reception->loop;
	visitor->stage = STAGE_AWAITED;
	visitor->claim.downloading = false;
	visitor->claim.since_ns = clock_monotonic_ns();
	if (sd_event_get_state(loop) == SD_EVENT_RUNNING)
		timer_set(loop, &visitor->patience, REQUEST_PATIENCE_NS, on_patience_spent,
			  visitor);
}

struct visitor *visitor_new(const struct reception *reception, struct MHD_Connection *connection)
{
	struct visitor *visitor = NEW(struct visitor);
	visitor->reception = reception;
	visitor->connection = connection;
	visitor->fd =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	visitor->claim.client =
		client_of(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
				  ->client_addr);
	await_request(visitor);
	return visitor;
}

static void forget_request(struct visitor *visitor)
{
	if (visitor->reply.response)
		MHD_destroy_response(TAKE(visitor->reply.response));
	parameters_release(&visitor->parameters);
	visitor->token = NULL;
	visitor->malformed = false;
}

void visitor_end_request(struct visitor *visitor)
{
	forget_request(visitor);
	await_request(visitor);
}

void visitor_free(struct visitor *visitor)
{
	forget_request(visitor);
	sd_event_source_disable_unref(visitor->patience);
	free(visitor);
}

static void resume(struct visitor *visitor)
{
	visitor->ticket = NULL;
	visitor->hang_up = sd_event_source_disable_unref(visitor->hang_up);
	MHD_resume_connection(visitor->connection);
	visitor->reception->resumed(visitor->reception->context);
}

void visitor_dismiss(struct visitor *visitor)
{
	if (!visitor->ticket)
		return;
	ticket_cancel(visitor->ticket);
	resume(visitor);
}

static int on_hang_up(sd_event_source *source, int fd, uint32_t events, void *context)
{
	visitor_dismiss(context);
	return 0;
}

static void on_answer(const struct answer_head *head, int body_fd, void *context)
{
	struct visitor *visitor = context;
	visitor->reply = reply_with_answer(head, body_fd);
	visitor->claim.since_ns = clock_monotonic_ns();
	if (visitor->reply.status == MHD_HTTP_INTERNAL_SERVER_ERROR)
		log_limited(LOG_LEVEL_WARNING, "%s", head->error.text);
	resume(visitor);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *key,
				     size_t key_size, const char *value, size_t value_size)
{
	struct visitor *visitor = context;
	value = value ?: "";
	visitor->malformed |= strlen(key) != key_size || strlen(value) != value_size;
	if (text_equal(key, "token"))
		visitor->token = value;
	else if (*key)
		vector_push(&visitor->parameters, { key, value });
	return MHD_YES;
}

static const char *header(const struct visitor *visitor, const char *name)
{
	return MHD_lookup_connection_value(visitor->connection, MHD_HEADER_KIND, name);
}

/* Never from a cookie, which a browser would also send to the other ports of this host. */
static bool has_token(const struct visitor *visitor)
{
	const struct guard *guard = visitor->reception->guard;
	const char *given = header(visitor, "Authorization");
	if (given && strncasecmp(given, "Bearer ", strlen("Bearer ")) == 0) {
		given += strlen("Bearer ");
		return guard_accepts_token(guard, given + strspn(given, " "));
	}
	char *password = NULL;
	MHD_free(MHD_basic_auth_get_username_password(visitor->connection, &password));
	bool accepted = guard_accepts_token(guard, password ?: visitor->token);
	MHD_free(password);
	return accepted;
}

/* A status of 0 lets the request go on. */
static struct http_reply check_head(const struct visitor *visitor, const char *method)
{
	const char *host = header(visitor, "Host");
	const char *length = header(visitor, "Content-Length");
	if (!guard_accepts_host(visitor->reception->guard, host))
		return reply_with_text(MHD_HTTP_FORBIDDEN,
				       "this server is not known as '%.200s': use its address, or "
				       "start it with --allow-host",
				       host ?: "");
	if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
		return reply_with_text(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are served");
	if ((length && !text_equal(length, "0")) || header(visitor, "Transfer-Encoding"))
		return reply_with_text(MHD_HTTP_CONTENT_TOO_LARGE, "a request has no body");
	return (struct http_reply){};
}

/* A status of 0 means that the connection is suspended until the answer is there. */
static struct http_reply dispatch(struct visitor *visitor, const char *path)
{
	const struct reception *reception = visitor->reception;
	const struct asset *asset = asset_at(path);
	if (asset)
		return reply_with_asset(asset);
	const struct route *route = route_at(path);
	if (!route)
		return reply_with_text(MHD_HTTP_NOT_FOUND, "there is nothing at %.200s. %s", path,
				       ROUTES_HINT);

	MHD_get_connection_values_n(visitor->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
				    visitor);
	if (visitor->malformed)
		return reply_with_text(MHD_HTTP_BAD_REQUEST, "a parameter holds a NUL");
	if (!route->open && !has_token(visitor))
		return reply_with_text(MHD_HTTP_UNAUTHORIZED,
				       "the token is missing or wrong: send it as `Authorization: "
				       "Bearer TOKEN`, as a password, or as ?token=TOKEN");

	struct work work = { route->lane,	   route->answer, reception->site,
			     &visitor->parameters, on_answer,	  visitor };
	visitor->ticket = queue_add(reception->queue, &work);
	if (!visitor->ticket)
		return reply_with_text(MHD_HTTP_TOO_MANY_REQUESTS,
				       "too many requests like this one are under way; try again");
	visitor->claim.downloading = !route->open;
	MHD_suspend_connection(visitor->connection);
	/* Without this watch, the work of a client that has left runs until its deadline. */
	sd_event_add_io(reception->loop, &visitor->hang_up, visitor->fd, EPOLLRDHUP, on_hang_up,
			visitor);
	return (struct http_reply){};
}

enum MHD_Result visitor_advance(struct visitor *visitor, const char *method, const char *path)
{
	/* A reply to the first call closes the connection, which suits only a refusal. */
	if (visitor->stage == STAGE_AWAITED) {
		sd_event_source_set_enabled(visitor->patience, SD_EVENT_OFF);
		visitor->stage = STAGE_ARRIVED;
		visitor->reply = check_head(visitor, method);
		if (!visitor->reply.status)
			return MHD_YES;
	} else if (visitor->stage == STAGE_ARRIVED) {
		visitor->stage = STAGE_ANSWERING;
		visitor->reply = dispatch(visitor, path);
	}
	if (visitor->ticket)
		return MHD_YES;
	if (!visitor->reply.response)
		return MHD_NO;
	visitor->reception->site->replies[visitor->reply.status]++;
	return MHD_queue_response(visitor->connection, visitor->reply.status,
				  visitor->reply.response);
}
