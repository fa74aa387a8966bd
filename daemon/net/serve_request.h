/* The life of one HTTP request: the checks, its route, and the wait for its answer. */
#pragma once

#include <microhttpd.h>

#include "net/serve_crowd.h"
#include "net/serve_guard.h"
#include "net/serve_queue.h"

/* What requests need of their server. */
struct reception {
	sd_event *loop;
	struct site *site;
	const struct guard *guard;
	struct queue *queue;
	void (*resumed)(void *context); /* libmicrohttpd must be run soon */
	void *context;
};

/* The state of one connection, which carries one request after another. */
struct visitor;

struct visitor *visitor_new(const struct reception *reception, struct MHD_Connection *connection);
void visitor_free(struct visitor *visitor);

/* For each call of libmicrohttpd's access handler, and of its completion callback. */
enum MHD_Result visitor_advance(struct visitor *visitor, const char *method, const char *path);
void visitor_end_request(struct visitor *visitor);

/* Gives up an answer that is being made, and has the connection closed. */
void visitor_dismiss(struct visitor *visitor);

/* NULL while its answer is being made, which the queue's limits bound, and once it is cut off. */
const struct claim *visitor_claim(const struct visitor *visitor);
bool visitor_is_cut_off(const struct visitor *visitor);
/* libmicrohttpd then finds the connection closed, and frees the visitor. */
void visitor_cut_off(struct visitor *visitor);
