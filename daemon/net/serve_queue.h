/*
 * Takes turns among requests, and answers each in a child. So the server never blocks, a request
 * can be ended at any moment, and the memory of a large query goes back at once.
 */
#pragma once

#include <systemd/sd-event.h>

#include "base/cleanup.h"
#include "net/serve_exchange.h"

/* Each has limits of its own, so that a week's query holds up neither a scrape nor a probe. */
enum lane { LANE_QUERY, LANE_SCRAPE, LANE_METRICS, LANE_HEALTH, LANE_COUNT };

#define LONGEST_SCRAPE_SECONDS 600

struct work {
	enum lane lane;
	answer_function *answer;
	const struct site *site;
	const struct parameters *parameters;
	/* Never called from queue_add(). It owns `body_fd`, which is -1 after a failure. */
	void (*done)(const struct answer_head *head, int body_fd, void *context);
	void *context;
};

struct queue;
struct ticket;

struct queue *queue_new(sd_event *loop);
/* No ticket may be left. */
void queue_free(struct queue *queue);
DEFINE_AUTO_PTR(queue);

/* NULL if the lane is full. The ticket is gone when `done` is called. */
struct ticket *queue_add(struct queue *queue, const struct work *work);
/* Ends the child, and never calls `done`. */
void ticket_cancel(struct ticket *ticket);
