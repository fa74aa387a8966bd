#include "sandbox/crew.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "sandbox/child.h"

#define ASIDE_NS (60 * NS_PER_SECOND)
#define LAST_WAIT_NS (500 * NS_PER_MS)

struct abandoned_child {
	LIST_ENTRY(abandoned_child) link;
	struct crew *crew;
	sd_event_source *source;
	int pid_fd;
	uint64_t place;
};

struct place_aside {
	uint64_t place, until_ns;
};

static int fail_questions(sd_event_source *source, void *context)
{
	struct crew *crew = context;
	struct question_queue due = STAILQ_HEAD_INITIALIZER(due);
	STAILQ_CONCAT(&due, &crew->failing);
	for (struct question *question; (question = question_queue_pop(&due));)
		question->answered(question, question->failure, (struct cursor){});
	return 0;
}

int crew_init(struct crew *crew, sd_event *loop)
{
	*crew = (struct crew){ .loop = sd_event_ref(loop) };
	STAILQ_INIT(&crew->failing);
	return sd_event_add_defer(loop, &crew->failing_source, fail_questions, crew);
}

void crew_fail(struct crew *crew, struct question *question, int failure)
{
	question->failure = failure;
	STAILQ_INSERT_TAIL(&crew->failing, question, link);
	sd_event_source_set_enabled(crew->failing_source, SD_EVENT_ONESHOT);
}

static int bury(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct abandoned_child *child = context;
	child_reap(child->pid_fd);
	sd_event_source_disable_unref(child->source);
	close(child->pid_fd);
	LIST_REMOVE(child, link);
	child->crew->abandoned_count--;
	free(child);
	return 0;
}

void crew_abandon(struct crew *crew, int pid_fd, uint64_t place)
{
	if (place)
		vector_push(&crew->aside, { place, clock_monotonic_ns() + ASIDE_NS });

	struct abandoned_child *child = NEW(struct abandoned_child);
	*child = (struct abandoned_child){ .crew = crew, .pid_fd = pid_fd, .place = place };
	LIST_INSERT_HEAD(&crew->abandoned, child, link);
	crew->abandoned_count++;
	if (sd_event_add_io(crew->loop, &child->source, pid_fd, EPOLLIN, bury, child) < 0)
		bury(NULL, pid_fd, 0, child);
}

bool crew_is_aside(struct crew *crew, uint64_t place)
{
	if (!place)
		return false;
	for (struct abandoned_child *child = LIST_FIRST(&crew->abandoned); child;
	     child = LIST_NEXT(child, link))
		if (child->place == place)
			return true;

	for (size_t i = crew->aside.count; i-- > 0;) {
		struct place_aside *aside = &crew->aside.items[i];
		if (aside->until_ns < clock_monotonic_ns())
			*aside = crew->aside.items[--crew->aside.count];
		else if (aside->place == place)
			return true;
	}
	return false;
}

void crew_release(struct crew *crew)
{
	int64_t deadline = (int64_t)clock_monotonic_ns() + LAST_WAIT_NS;
	for (struct abandoned_child *child = LIST_FIRST(&crew->abandoned), *next; child;
	     child = next) {
		next = LIST_NEXT(child, link);
		int64_t left = deadline - (int64_t)clock_monotonic_ns();
		struct pollfd ended = { .fd = child->pid_fd, .events = POLLIN };
		if (left > 0 && !child->place)
			poll(&ended, 1, (int)(left / NS_PER_MS));
		bury(NULL, child->pid_fd, 0, child);
	}
	question_queue_release(&crew->failing);
	sd_event_source_disable_unref(crew->failing_source);
	sd_event_unref(crew->loop);
	free(crew->aside.items);
}
