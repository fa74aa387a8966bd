#include "net/serve_queue.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/atomic_file.h"
#include "base/timer.h"
#include "service/job.h"

#define LARGEST_BODY_MIB 512

static const struct {
	unsigned running, waiting, seconds;
} limits[LANE_COUNT] = {
	[LANE_QUERY] = { 2, 16, 150 },
	[LANE_SCRAPE] = { 8, 0, LONGEST_SCRAPE_SECONDS + 150 },
	[LANE_METRICS] = { 2, 16, 15 },
	[LANE_HEALTH] = { 2, 16, 15 },
};

struct ticket {
	struct queue *queue;
	struct work work;
	sd_event_source *deadline;
	struct job *job;
	int body_fd;
};

struct queue {
	sd_event *loop;
	VECTOR(struct ticket *) lanes[LANE_COUNT]; /* oldest first, so those that run lead */
	sd_event_source *next_turn;
};

struct queue *queue_new(sd_event *loop)
{
	return xmemdup(&(struct queue){ .loop = loop }, sizeof(struct queue));
}

void queue_free(struct queue *queue)
{
	if (!queue)
		return;
	for (unsigned lane = 0; lane < LANE_COUNT; lane++)
		free(queue->lanes[lane].items);
	sd_event_source_disable_unref(queue->next_turn);
	free(queue);
}

static int on_next_turn(sd_event_source *source, uint64_t now_us, void *context);

void ticket_cancel(struct ticket *ticket)
{
	struct queue *queue = ticket->queue;
	typeof(&queue->lanes[0]) lane = &queue->lanes[ticket->work.lane];
	size_t at = 0;
	while (lane->items[at] != ticket)
		at++;
	memmove(&lane->items[at], &lane->items[at + 1], (--lane->count - at) * sizeof(void *));

	job_abandon(ticket->job);
	sd_event_source_disable_unref(ticket->deadline);
	cleanup_fd(&ticket->body_fd);
	free(ticket);
	if (sd_event_get_state(queue->loop) == SD_EVENT_RUNNING)
		timer_set(queue->loop, &queue->next_turn, 0, on_next_turn, queue);
}

static void finish(struct ticket *ticket, const struct answer_head *head)
{
	struct work work = ticket->work;
	int body_fd = head->code < 0 ? -1 : TAKE_FD(ticket->body_fd);
	ticket_cancel(ticket);
	work.done(head, body_fd, work.context);
}

static void run_work(void *result, void *context)
{
	const struct ticket *ticket = context;
	struct answer_head *head = result;
	rlim_t largest = (rlim_t)LARGEST_BODY_MIB << 20;
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ largest, largest });

	AUTO_FILE body = fdopen(ticket->body_fd, "w");
	if (!body)
		_exit(EXIT_FAILURE);
	struct exchange exchange = { ticket->work.site, ticket->work.parameters, head, body };
	head->code = ticket->work.answer(&exchange, &head->error);
	if (stream_flush(body) < 0)
		head->code = error_set(&head->error, -EIO,
				       "the answer is over %d MiB, or memory ran out: narrow it",
				       LARGEST_BODY_MIB);
}

static void on_child_end(const void *result, bool whole, void *context)
{
	struct ticket *ticket = context;
	static const struct answer_head died = {
		-EIO, { "the query died, perhaps for want of memory: narrow it" }
	};
	ticket->job = NULL;
	finish(ticket, whole ? result : &died);
}

static void start(struct ticket *ticket)
{
	ticket->body_fd = memfd_create("flamed-answer", MFD_CLOEXEC);
	struct job_spec spec = { .name = "flamed-answer",
				 .keep_fds = { ticket->body_fd, -1 },
				 .result_size = sizeof(struct answer_head),
				 .run = run_work,
				 .done = on_child_end,
				 .context = ticket };
	int r = ticket->body_fd < 0 ? -errno : job_start(ticket->queue->loop, &spec, &ticket->job);
	if (r >= 0)
		return;
	struct answer_head head = {};
	head.code = error_set(&head.error, -EIO, "cannot start the query: %s", strerror(-r));
	finish(ticket, &head);
}

static int on_next_turn(sd_event_source *source, uint64_t now_us, void *context)
{
	struct queue *queue = context;
	for (unsigned lane = 0; lane < LANE_COUNT; lane++)
		for (size_t i = 0; i < queue->lanes[lane].count && i < limits[lane].running; i++)
			if (!queue->lanes[lane].items[i]->job)
				start(queue->lanes[lane].items[i]);
	return 0;
}

static int on_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct ticket *ticket = context;
	struct answer_head head = {};
	head.code = error_set(&head.error, -ETIMEDOUT, "there was no answer in %u s%s",
			      limits[ticket->work.lane].seconds,
			      ticket->work.lane == LANE_QUERY ? ": narrow the range" : "");
	finish(ticket, &head);
	return 0;
}

struct ticket *queue_add(struct queue *queue, const struct work *work)
{
	if (queue->lanes[work->lane].count >=
	    limits[work->lane].running + limits[work->lane].waiting)
		return NULL;
	struct ticket *ticket = NEW(struct ticket);
	*ticket = (struct ticket){ queue, *work, .body_fd = -1 };
	vector_push(&queue->lanes[work->lane], ticket);
	timer_set(queue->loop, &ticket->deadline, limits[work->lane].seconds * NS_PER_SECOND,
		  on_deadline, ticket);
	timer_set(queue->loop, &queue->next_turn, 0, on_next_turn, queue);
	return ticket;
}
