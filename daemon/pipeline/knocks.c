#include "pipeline/knocks.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "pipeline/probe_options.h"

#define MAX_WAITING 1024

struct knock {
	int fd;
	bool listed;
};

static int on_caller(sd_event_source *source, int listening_fd, uint32_t events, void *context)
{
	struct knocks *knocks = context;
	AUTO_FD fd = accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	AUTO_FREE struct knock *knock = NEW(struct knock);
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    !discovery_visit(knocks->discovery, peer.pid, &knock->listed))
		return 0;
	knock->fd = TAKE_FD(fd);
	vector_push(&knocks->waiting, TAKE(knock));
	if (knocks->waiting.count >= MAX_WAITING)
		sd_event_source_set_enabled(source, SD_EVENT_OFF);
	return 0;
}

int knocks_start(struct knocks *knocks, sd_event *loop, const char *token, struct error *error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, KNOCK_PREFIX "%s", token);
	AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (void *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_set(error, -errno, "cannot listen for signposts: %m");
	int r = sd_event_add_io(loop, &knocks->source, fd, EPOLLIN, on_caller, knocks);
	if (r < 0)
		return error_set(error, r, "cannot listen for signposts: %s", strerror(-r));
	sd_event_source_set_io_fd_own(knocks->source, true);
	TAKE_FD(fd);
	return 0;
}

static void hang_up(struct knocks *knocks, size_t place)
{
	close(knocks->waiting.items[place]->fd);
	free(knocks->waiting.items[place]);
	knocks->waiting.items[place] = knocks->waiting.items[--knocks->waiting.count];
}

void knocks_answer(struct knocks *knocks)
{
	for (size_t place = knocks->waiting.count; place-- > 0;) {
		if (!knocks->waiting.items[place]->listed)
			continue;
		hang_up(knocks, place);
		sd_event_source_set_enabled(knocks->source, SD_EVENT_ON);
	}
}

void knocks_release(struct knocks *knocks)
{
	while (knocks->waiting.count)
		hang_up(knocks, 0);
	free(knocks->waiting.items);
	sd_event_source_disable_unref(knocks->source);
}
