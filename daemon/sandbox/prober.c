/*
 * The prober holds the uprobes. Attaching reads the file and locks every process that maps it, and
 * older kernels take a tenth of a second to remove each probe; the daemon waits for none of that.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/inotify.h>

#include "base/uprobe_link.h"
#include "sandbox/confine.h"
#include "sandbox/probing.h"
#include "sandbox/serve.h"

struct attachment {
	struct parcel parcel;
	int watch;
	struct id_vector fds; /* links, each of which owns its perf event if it has one */
};

static VECTOR(struct attachment) attachments;
static int changes_fd = -1;
static uint32_t uprobe_event_type;

static struct attachment *find_attachment(uint64_t handle)
{
	vector_for_each (attachment, &attachments)
		if (attachment->parcel.handle == handle)
			return attachment;
	return NULL;
}

static void receive(const struct parcel *parcel)
{
	if (find_attachment(parcel->handle))
		close(parcel->fd);
	else
		vector_push(&attachments, { *parcel, .watch = -1 });
}

static void remove_attachment(struct attachment *attachment)
{
	struct attachment gone = *attachment;
	*attachment = attachments.items[--attachments.count];
	while (gone.fds.count)
		close((int)gone.fds.items[--gone.fds.count]);
	id_vector_release(&gone.fds);
	close(gone.parcel.fd);

	vector_for_each (other, &attachments)
		if (other->watch == gone.watch)
			return;
	inotify_rm_watch(changes_fd, gone.watch);
}

/* In a file that is written over, the old offsets would put breakpoints inside instructions. */
static void take_changes(void)
{
	for (struct inotify_event event; read(changes_fd, &event, sizeof(event)) > 0;)
		for (size_t place = attachments.count; place-- > 0;)
			if (attachments.items[place].watch == event.wd)
				remove_attachment(&attachments.items[place]);
}

static int open_event(int program_fd, const char *path, uint64_t offset, uint64_t cookie, pid_t pid)
{
	struct perf_event_attr attributes = {
		.type = uprobe_event_type,
		.size = sizeof(attributes),
		.uprobe_path = (uintptr_t)path,
		.probe_offset = offset,
	};
	/* The program runs on every CPU, whichever the event is for. */
	AUTO_FD fd = (int)syscall(SYS_perf_event_open, &attributes, pid ? pid : -1, pid ? -1 : 0,
				  -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;
	struct bpf_link_create_opts options;
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.perf_event.bpf_cookie = cookie;
	return bpf_link_create(program_fd, fd, BPF_PERF_EVENT, &options);
}

/* Ends before begins, so that a span that is seen to begin is also seen to end. */
static void order_sites(struct cursor sites, uint32_t file, struct u64_vector *offsets,
			struct u64_vector *cookies)
{
	for (int begins = 0; begins < 2; begins++) {
		struct probe_site site;
		for (struct cursor rest = sites; cursor_copy(&rest, &site, sizeof(site));) {
			if (((site.roles & (PROBE_BEGIN | PROBE_ENTER)) != 0) != begins)
				continue;
			vector_push(offsets, site.offset);
			vector_push(
				cookies,
				(union probe_cookie){ { site.roles, site.function, file } }.bits);
		}
	}
}

static int attach_sites(struct attachment *attachment, struct cursor body)
{
	struct probe_order order = {};
	AUTO(u64_vector) offsets = {};
	AUTO(u64_vector) cookies = {};
	cursor_copy(&body, &order, sizeof(order));
	order_sites(body, order.file, &offsets, &cookies);

	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", attachment->parcel.fd);
	attachment->watch = inotify_add_watch(changes_fd, path, IN_MODIFY);
	if (attachment->watch < 0)
		return -errno;
	if (!parcel_is_unchanged(&attachment->parcel))
		return -ESTALE;
	AUTO_FD program_fd = bpf_prog_get_fd_by_id(order.program_id);
	if (program_fd < 0)
		return program_fd;
	if (!order.use_links && !uprobe_event_type)
		return -EOPNOTSUPP;

	for (size_t i = 0; i < offsets.count; i += order.use_links ? offsets.count : 1) {
		int fd = order.use_links
				 ? uprobe_link_create(program_fd, path, offsets.items,
						      cookies.items, offsets.count, order.pid)
				 : open_event(program_fd, path, offsets.items[i], cookies.items[i],
					      order.pid);
		if (fd < 0)
			return fd;
		vector_push(&attachment->fds, fd);
	}
	return 0;
}

static int attach(struct request *request)
{
	struct attachment *attachment = find_attachment(request->handle);
	if (!attachment)
		return -EBADF;
	int r = attach_sites(attachment, request->body);
	if (r < 0)
		remove_attachment(attachment);
	return r;
}

static int check_attached(struct request *request)
{
	return find_attachment(request->handle) ? 0 : -EBADF;
}

static int detach(struct request *request)
{
	struct attachment *attachment = find_attachment(request->handle);
	if (attachment)
		remove_attachment(attachment);
	return 0;
}

static int prepare(uint64_t max_memory, struct error *error)
{
	AUTO(buffer) type = {};
	buffer_read_file(&type, AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", 64);
	uprobe_event_type = strtoul(buffer_text(&type), NULL, 10);
	changes_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (changes_fd < 0)
		return error_set(error, -errno, "inotify: %m");
	return confine_prober(error);
}

const struct role role_prober = {
	.name = "prober",
	.comm = "flamed-prober",
	.confine = prepare,
	.receive = receive,
	.news_fd = &changes_fd,
	.take_news = take_changes,
	.handlers = {
		[REQUEST_ATTACH] = attach,
		[REQUEST_CHECK_ATTACHED] = check_attached,
		[REQUEST_CLOSE] = detach,
	},
};
