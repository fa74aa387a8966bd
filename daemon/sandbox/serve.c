#include "sandbox/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#define TURN_NS (300 * NS_PER_US)
#define TIDY_INTERVAL_MS 3000
/* Of the heap, so that each answer does not fault in afresh what the last one gave back. */
#define SPARE_BYTES (512 << 10)

static const struct role *const roles[] = { &role_opener, &role_binary_reader, &role_text_reader,
					    &role_prober };

static bool send_answer(int result, const struct buffer *body)
{
	struct answer_header header = { result, body->count };
	AUTO(buffer) message = {};
	buffer_add(&message, &header, sizeof(header));
	buffer_add(&message, body->items, header.size);
	for (size_t done = 0; done < message.count;) {
		ssize_t sent = write(SANDBOX_SOCKET_FD, message.items + done, message.count - done);
		if (sent <= 0)
			return false;
		done += sent;
	}
	return true;
}

static bool receive_rest(void *bytes, size_t done, size_t size)
{
	while (done < size) {
		ssize_t got = read(SANDBOX_SOCKET_FD, (char *)bytes + done, size - done);
		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

static void receive_parcels(const struct role *role)
{
	for (struct parcel parcel; role->receive && parcel_receive(&parcel);)
		role->receive(&parcel);
}

static bool answer_request(const struct role *role, uint64_t max_memory)
{
	struct request_header header;
	struct request request = { .max_memory = max_memory };
	ssize_t got =
		receive_with_fds(SANDBOX_SOCKET_FD, &header, sizeof(header), 0, request.chutes);
	if (got <= 0 || !receive_rest(&header, got, sizeof(header)) ||
	    header.size > MESSAGE_MAX_SIZE || header.type >= REQUEST_TYPES)
		return false;
	AUTO_FREE char *body = xrealloc(NULL, header.size, 1);
	if (!receive_rest(body, 0, header.size))
		return false;
	request.handle = header.handle;
	request.body = cursor_over(body, header.size);

	receive_parcels(role);
	request_fn *handle = role->handlers[header.type];
	bool sent = send_answer(handle ? handle(&request) : -EOPNOTSUPP, &request.answer);
	buffer_release(&request.answer);
	for (size_t i = 0; i < REQUEST_MAX_CHUTES; i++)
		cleanup_fd(&request.chutes[i]);
	return sent;
}

static void answer_requests(const struct role *role, uint64_t max_memory)
{
	struct pollfd waits[] = {
		{ .fd = SANDBOX_SOCKET_FD, .events = POLLIN },
		{ .fd = role->receive ? SANDBOX_CHUTE_FD : -1, .events = POLLIN },
		{ .fd = role->news_fd ? *role->news_fd : -1, .events = POLLIN },
	};
	bool untidy = false;
	uint64_t next_tidy_ns = 0;
	for (;;) {
		if (poll(waits, ARRAY_SIZE(waits), untidy ? TIDY_INTERVAL_MS : -1) < 0 &&
		    errno != EINTR)
			return;
		if (waits[2].revents)
			role->take_news();
		if (waits[0].revents && !answer_request(role, max_memory))
			return;
		if (!waits[0].revents)
			receive_parcels(role);

		untidy = role->tidy;
		if (untidy && clock_monotonic_ns() >= next_tidy_ns) {
			untidy = role->tidy();
			next_tidy_ns = clock_monotonic_ns() + TIDY_INTERVAL_MS * NS_PER_MS;
		}
	}
}

/*
 * From Linux 6.12 on, a task that asks for short turns gets them sooner, and no more CPU time in
 * all. On a crowded host that decides whether a short-lived process is still there.
 */
static void ask_for_short_turns(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = {};
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) < 0 ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime_ns = TURN_NS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

int serve(const char *role_name, uint64_t max_memory)
{
	const struct role *role = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (text_equal(roles[i]->name, role_name))
			role = roles[i];
	struct stat socket;
	if (!role || fstat(SANDBOX_SOCKET_FD, &socket) < 0 || !S_ISSOCK(socket.st_mode))
		return -EINVAL;

	prctl(PR_SET_NAME, role->comm);
	mallopt(M_TRIM_THRESHOLD, SPARE_BYTES);
	ask_for_short_turns();
	struct error error = {};
	int r = role->confine(max_memory, &error);
	AUTO(buffer) greeting = {};
	buffer_add(&greeting, error.text, strlen(error.text) + 1);
	if (!send_answer(r, &greeting) || r < 0)
		return 1;
	answer_requests(role, max_memory);
	return 0;
}

int request_send_file(struct request *request, int path_fd, const struct stat *status,
		      enum parcel_kind kind)
{
	if (!S_ISREG(status->st_mode))
		return -EPERM;
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	/* O_NONBLOCK, or whoever holds a lease on the file could keep us waiting. */
	AUTO_FD fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	/* A reader whose chute is full or gone will say that it lacks the file. */
	struct parcel parcel = { .handle = request->handle, .kind = kind, .status = *status };
	struct iovec part = { &parcel, sizeof(parcel) };
	for (size_t i = 0; i < REQUEST_MAX_CHUTES; i++)
		if (request->chutes[i] >= 0)
			send_with_fds(request->chutes[i], &part, 1, &fd, 1);
	return 0;
}
