#include "sandbox/worker.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "sandbox/parcel.h"

#define MOST_SENT 32
#define MOST_KILLS 8 /* during one question */
#define MOST_ABANDONED 64
#define RETIRE_AFTER_MS 120000
#define START_RETRY_NS NS_PER_SECOND
#define INPUT_SIZE (64 << 10)

/* `place` hung the child, or is 0. */
static void drop_child(struct worker *worker, uint64_t place)
{
	worker->socket_source = sd_event_source_disable_unref(worker->socket_source);
	worker->end_source = sd_event_source_disable_unref(worker->end_source);
	worker->timer = sd_event_source_disable_unref(worker->timer);
	worker->crew->ended_cpu_ns += child_cpu_ns(&worker->child);
	crew_abandon(worker->crew, child_kill(&worker->child), place);
	worker->greeted = worker->watching = false;
	worker->watchdog = (struct watchdog){};
	worker->sent_count = worker->bytes_sent = 0;
	buffer_release(&worker->input);
}

/* Counts the verdict against the question that was being worked on. Gives its result, or 0. */
static int blame(struct worker *worker, struct question *question, enum verdict verdict)
{
	switch (verdict) {
	case VERDICT_CRASHED:
		worker->crew->crashes++;
		return RESULT_CRASHED;
	case VERDICT_OVERRAN:
		worker->crew->overruns++;
		return RESULT_OVERRAN;
	case VERDICT_HUNG:
		worker->crew->stalls++;
		/* A reader may have hung on another file, while it made room for this one. */
		return worker->kind->reader && question->stalls++ == 0 ? 0 : RESULT_HUNG;
	default:
		worker->crew->kills++;
		return ++question->kills < MOST_KILLS ? 0 : RESULT_NO_CHILD;
	}
}

static void replace_child(struct worker *worker, enum verdict verdict)
{
	struct question_queue open = STAILQ_HEAD_INITIALIZER(open);
	STAILQ_CONCAT(&open, &worker->sent);
	STAILQ_CONCAT(&open, &worker->unsent);
	struct question *first = STAILQ_FIRST(&open);
	log_debug("replacing the %s, pid %d: verdict %d on request %d", worker->kind->role,
		  worker->child.pid, verdict, first ? (int)first->type : -1);

	int result = 0;
	if (!worker->greeted && verdict != VERDICT_KILLED)
		worker->next_start_ns = clock_monotonic_ns() + START_RETRY_NS;
	else if (first)
		result = blame(worker, first, verdict);
	else
		worker->crew->kills++;
	drop_child(worker, result == RESULT_HUNG ? first->place : 0);

	if (result)
		crew_fail(worker->crew, question_queue_pop(&open), result);
	for (struct question *question; (question = question_queue_pop(&open));)
		worker_ask(worker, question);
}

/* Returns 0 once all of the question is sent. */
static int send_question(struct worker *worker, struct question *question)
{
	int chutes[REQUEST_MAX_CHUTES];
	size_t chute_count = 0;
	for (size_t i = 0; i < REQUEST_MAX_CHUTES && !worker->bytes_sent; i++)
		if (question->recipients[i] && worker_start(question->recipients[i]) == 0)
			chutes[chute_count++] = question->recipients[i]->child.chute_fd;

	struct request_header header = { question->type, question->body.count, question->handle };
	size_t in_header =
		worker->bytes_sent < sizeof(header) ? worker->bytes_sent : sizeof(header);
	size_t in_body = worker->bytes_sent - in_header;
	struct iovec parts[] = {
		{ (char *)&header + in_header, sizeof(header) - in_header },
		{ buffer_text(&question->body) + in_body, header.size - in_body },
	};
	ssize_t sent = send_with_fds(worker->child.socket_fd, parts, 2, chutes, chute_count);
	if (sent < 0)
		return (int)sent;
	worker->bytes_sent += sent;
	return worker->bytes_sent == sizeof(header) + header.size ? 0 : -EAGAIN;
}

/* Other failures than a full socket are left to the child's end, or to the watchdog. */
static void send_questions(struct worker *worker)
{
	int r = 0;
	while (!STAILQ_EMPTY(&worker->unsent) && worker->sent_count < MOST_SENT &&
	       (r = send_question(worker, STAILQ_FIRST(&worker->unsent))) == 0) {
		struct question *question = question_queue_pop(&worker->unsent);
		STAILQ_INSERT_TAIL(&worker->sent, question, link);
		worker->sent_count++;
		worker->bytes_sent = 0;
	}
	sd_event_source_set_io_events(worker->socket_source,
				      EPOLLIN | (r == -EAGAIN ? EPOLLOUT : 0));
}

static bool take_answer(struct worker *worker, int result, struct cursor answer)
{
	worker->watchdog = (struct watchdog){};
	if (!worker->greeted) {
		worker->greeted = result == 0;
		if (result)
			log_limited(LOG_LEVEL_ERROR,
				    "cannot confine the %s: %.200s. Frames will lack names.",
				    worker->kind->role, cursor_string(&answer));
		return worker->greeted;
	}
	if (result > 0 || result < -4095 || STAILQ_EMPTY(&worker->sent))
		return false;
	struct question *question = question_queue_pop(&worker->sent);
	worker->sent_count--;
	question->answered(question, result, answer);
	return true;
}

/* Returns 1 if anything came, 0 if not, -EPIPE at the end, or -EPROTO. */
static int receive_answers(struct worker *worker)
{
	struct buffer *input = &worker->input;
	vector_reserve(input, input->count + INPUT_SIZE);
	ssize_t got = read(worker->child.socket_fd, input->items + input->count,
			   input->capacity - input->count);
	if (got <= 0)
		return got < 0 && errno == EAGAIN ? 0 : -EPIPE;
	input->count += got;

	struct cursor rest = cursor_over(input->items, input->count);
	for (;;) {
		struct cursor next = rest;
		struct answer_header header = {};
		cursor_copy(&next, &header, sizeof(header));
		if (header.size > MESSAGE_MAX_SIZE)
			return -EPROTO;
		struct cursor answer = cursor_split(&next, header.size);
		if (next.failed)
			break;
		if (!take_answer(worker, header.result, answer))
			return -EPROTO;
		rest = next;
	}
	memmove(input->items, rest.next, rest.left);
	input->count = rest.left;
	if (!input->count && input->capacity > 4 * (size_t)INPUT_SIZE)
		buffer_release(input);
	return 1;
}

static int on_socket(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct worker *worker = context;
	int r = receive_answers(worker);
	if (r == -EPROTO)
		replace_child(worker, VERDICT_CRASHED);
	else if (r == -EPIPE)
		sd_event_source_set_enabled(source,
					    SD_EVENT_OFF); /* how it ended is not known yet */
	else
		send_questions(worker);
	return 0;
}

static int on_end(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct worker *worker = context;
	while (receive_answers(worker) > 0)
		continue;
	/* Reaping takes its clock away. */
	worker->crew->ended_cpu_ns += child_cpu_ns(&worker->child);
	replace_child(worker, child_reap(fd) ? VERDICT_CRASHED : VERDICT_KILLED);
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t now, void *context)
{
	struct worker *worker = context;
	if (STAILQ_EMPTY(&worker->sent) && STAILQ_EMPTY(&worker->unsent)) {
		if (!worker->watching && !worker->files)
			drop_child(worker, 0);
		else if (worker->kind->retires)
			timer_rearm(worker->timer, RETIRE_AFTER_MS * NS_PER_MS);
		worker->watching = false;
		return 0;
	}
	enum verdict verdict =
		watchdog_tick(&worker->watchdog, &worker->kind->limits, &worker->child);
	if (verdict == VERDICT_WAIT)
		timer_rearm(worker->timer, WATCHDOG_TICK_MS * NS_PER_MS);
	else
		replace_child(worker, verdict);
	return 0;
}

static int watch_child(struct worker *worker)
{
	sd_event *loop = worker->crew->loop;
	int r = sd_event_add_io(loop, &worker->socket_source, worker->child.socket_fd, EPOLLIN,
				on_socket, worker);
	if (r >= 0)
		r = sd_event_add_io(loop, &worker->end_source, worker->child.pid_fd, EPOLLIN,
				    on_end, worker);
	if (r >= 0)
		r = sd_event_add_time(loop, &worker->timer, CLOCK_MONOTONIC, UINT64_MAX,
				      WATCHDOG_TICK_MS * 1000 / 5, on_timer, worker);
	if (r < 0)
		drop_child(worker, 0);
	return r < 0 ? r : 0;
}

int worker_start(struct worker *worker)
{
	if (worker->child.pid)
		return 0;
	if (clock_monotonic_ns() < worker->next_start_ns ||
	    (worker->kind->retires && worker->crew->abandoned_count >= MOST_ABANDONED))
		return -EAGAIN;

	int r = child_start(&worker->child, worker->kind->role, worker->kind->reader,
			    worker->crew->max_memory);
	if (r == 0)
		r = watch_child(worker);
	if (r < 0)
		worker->next_start_ns = clock_monotonic_ns() + START_RETRY_NS;
	return r;
}

void worker_ask(struct worker *worker, struct question *question)
{
	if (crew_is_aside(worker->crew, question->place)) {
		crew_fail(worker->crew, question, RESULT_HUNG);
		return;
	}
	int r = worker_start(worker);
	if (r < 0) {
		log_limited(LOG_LEVEL_WARNING, "cannot start the %s: %s. Frames will lack names.",
			    worker->kind->role, strerror(-r));
		crew_fail(worker->crew, question, RESULT_NO_CHILD);
		return;
	}
	STAILQ_INSERT_TAIL(&worker->unsent, question, link);
	send_questions(worker);
	if (!worker->watching)
		timer_rearm(worker->timer, WATCHDOG_TICK_MS * NS_PER_MS);
	worker->watching = true;
}

void worker_init(struct worker *worker, struct crew *crew, const struct worker_kind *kind)
{
	*worker = (struct worker){ .kind = kind, .crew = crew };
	STAILQ_INIT(&worker->unsent);
	STAILQ_INIT(&worker->sent);
}

void worker_release(struct worker *worker)
{
	if (worker->child.pid)
		drop_child(worker, 0);
	question_queue_release(&worker->unsent);
	question_queue_release(&worker->sent);
}
