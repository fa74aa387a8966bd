/* Responses, all with the headers that keep a browser from running or keeping them. */
#pragma once

#include <microhttpd.h>

#include "net/serve_assets.h"
#include "net/serve_exchange.h"

/* The caller destroys `response`, which is NULL if memory ran out. */
struct http_reply {
	unsigned status;
	struct MHD_Response *response;
};

/* One line of plain text, and any header that the status calls for. */
struct http_reply reply_with_text(unsigned status, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
struct http_reply reply_with_asset(const struct asset *asset);
/* Takes `body_fd` over. */
struct http_reply reply_with_answer(const struct answer_head *head, int body_fd);
