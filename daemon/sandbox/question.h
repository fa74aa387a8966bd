/* A request on its way through the children. It is always in one queue, or being answered. */
#pragma once

#include <sys/queue.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "sandbox/protocol.h"

struct inspector;
struct question;
struct worker;

/* Takes the question, to free it or to ask it again. */
typedef void answered_fn(struct question *question, int result, struct cursor answer);

/* The first member of a larger struct, which owns no other memory. */
struct question {
	STAILQ_ENTRY(question) link;
	struct inspector *inspector;
	answered_fn *answered;

	enum request_type type;
	uint64_t handle;
	struct buffer body;
	struct worker *recipients[REQUEST_MAX_CHUTES]; /* the readers that an opener sends to */
	uint64_t place; /* what is set aside if this hangs; 0 for nothing */

	unsigned kills, stalls; /* of the children that were working on it */
	int failure; /* while it waits to be failed */
};

STAILQ_HEAD(question_queue, question);

#define NEW_QUESTION(type, inspector) ((type *)question_new(inspector, sizeof(type)))

static inline void *question_new(struct inspector *inspector, size_t size)
{
	struct question *question = xcalloc(1, size);
	question->inspector = inspector;
	return question;
}

static inline void question_free(struct question *question)
{
	if (question)
		buffer_release(&question->body);
	free(question);
}

/* Starts the next step of the question, with an empty body and no recipients. */
static inline void question_begin(struct question *question, enum request_type type,
				  answered_fn *answered)
{
	question->type = type;
	question->answered = answered;
	question->body.count = 0;
	memset(question->recipients, 0, sizeof(question->recipients));
}

static inline void question_add_string(struct question *question, const char *text)
{
	buffer_add(&question->body, text, strlen(text) + 1);
}

/* NULL if the queue is empty. */
static inline struct question *question_queue_pop(struct question_queue *queue)
{
	struct question *question = STAILQ_FIRST(queue);
	if (question)
		STAILQ_REMOVE_HEAD(queue, link);
	return question;
}

static inline void question_queue_release(struct question_queue *queue)
{
	while (!STAILQ_EMPTY(queue))
		question_free(question_queue_pop(queue));
}
