#include "net/serve_reply.h"

#include <errno.h>
#include <stdarg.h>

#include "base/cleanup.h"
#include "base/text.h"

/* Trusted types make it an error for any script to turn a string into markup. */
#define PAGE_POLICY                                                                                \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "        \
	"require-trusted-types-for 'script'"
#define DATA_POLICY "default-src 'none'; frame-ancestors 'none'; sandbox"

static const struct {
	unsigned status; /* 0 for all */
	const char *name, *value;
} headers[] = {
	{ 0, "Cache-Control", "no-store" },
	{ 0, "Cross-Origin-Resource-Policy", "same-origin" },
	{ 0, "Referrer-Policy", "no-referrer" },
	{ 0, "X-Content-Type-Options", "nosniff" },
	{ MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate", "Bearer realm=\"flamed\"" },
	{ MHD_HTTP_METHOD_NOT_ALLOWED, "Allow", "GET, HEAD" },
	{ MHD_HTTP_TOO_MANY_REQUESTS, "Retry-After", "5" },
};

static struct http_reply reply_of(unsigned status, struct MHD_Response *response, const char *type,
				  const char *policy)
{
	if (!response)
		return (struct http_reply){ status };
	MHD_add_response_header(response, "Content-Type", type);
	MHD_add_response_header(response, "Content-Security-Policy", policy);
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		if (!headers[i].status || headers[i].status == status)
			MHD_add_response_header(response, headers[i].name, headers[i].value);
	return (struct http_reply){ status, response };
}

struct http_reply reply_with_text(unsigned status, const char *format, ...)
{
	struct error message;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message.text, sizeof(message.text) - 1, format, arguments);
	va_end(arguments);
	text_make_printable(message.text, true);
	size_t length = strlen(message.text);
	message.text[length++] = '\n';

	struct http_reply reply = reply_of(
		status,
		MHD_create_response_from_buffer(length, message.text, MHD_RESPMEM_MUST_COPY),
		TYPE_TEXT, DATA_POLICY);
	/* `go tool pprof` shows the text of a failure only if it has this header. */
	if (reply.response)
		MHD_add_response_header(reply.response, "X-Go-Pprof", "1");
	return reply;
}

struct http_reply reply_with_asset(const struct asset *asset)
{
	return reply_of(MHD_HTTP_OK,
			MHD_create_response_from_buffer(strlen(asset->text), (void *)asset->text,
							MHD_RESPMEM_PERSISTENT),
			asset_type(asset), PAGE_POLICY);
}

static unsigned status_of(int code)
{
	switch (-code) {
	case EINVAL:
		return MHD_HTTP_BAD_REQUEST;
	case ERANGE:
		return MHD_HTTP_NOT_FOUND;
	case EBUSY:
		return MHD_HTTP_TOO_MANY_REQUESTS;
	case ENOENT:
	case ECONNREFUSED:
	case EACCES:
	case EPIPE:
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	case ETIMEDOUT:
		return MHD_HTTP_GATEWAY_TIMEOUT;
	default:
		return MHD_HTTP_INTERNAL_SERVER_ERROR;
	}
}

struct http_reply reply_with_answer(const struct answer_head *head, int body_fd)
{
	if (head->code < 0)
		return reply_with_text(status_of(head->code), "%s", head->error.text);

	struct MHD_Response *response =
		MHD_create_response_from_fd64(lseek(body_fd, 0, SEEK_END), body_fd);
	if (!response)
		close(body_fd);
	if (response && head->extension) {
		AUTO_FREE char *value =
			xasprintf("attachment; filename=\"flamed%s\"", head->extension);
		MHD_add_response_header(response, "Content-Disposition", value);
	}
	if (response && *head->warnings)
		MHD_add_response_header(response, "Flamed-Warnings", head->warnings);
	return reply_of(MHD_HTTP_OK, response, head->type, DATA_POLICY);
}
