/* Finds the perf map that a process wrote, and nothing that was put in its place. */
#include <errno.h>

#include "base/clock.h"
#include "sandbox/opener.h"
#include "sandbox/roots.h"

/* File times come from a clock that lags by up to a tick. */
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

struct wanted_map {
	struct request *request;
	struct jit_process process;
};

static bool predates(const struct stat *status, const struct jit_process *process)
{
	int64_t age_ns = (int64_t)(clock_monotonic_ns() - process->start_ns);
	int64_t started_ns = clock_unix_ns() - age_ns - CLOCK_SLACK_NS;
	struct timespec written = status->st_mtim;
	return written.tv_sec != started_ns / NS_PER_SECOND
		       ? written.tv_sec < started_ns / NS_PER_SECOND
		       : written.tv_nsec < started_ns % NS_PER_SECOND;
}

/* NULL if there is none. */
static const char *objection(const struct stat *status, const struct jit_process *process)
{
	if (!S_ISREG(status->st_mode))
		return S_ISLNK(status->st_mode) ? "it is a symbolic link"
						: "it is not a regular file";
	if (status->st_uid != process->uid)
		return "it belongs to another user than the process";
	return predates(status, process) ? "it is older than the process" : NULL;
}

static int try_map(int root_fd, void *context)
{
	const struct wanted_map *wanted = context;
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", wanted->process.own_pid);
	struct stat status;
	AUTO_FD fd = root_open(root_fd, path, LINKS_IN_DIRECTORIES, &status);
	if (fd < 0)
		return fd;
	const char *reason = objection(&status, &wanted->process);
	if (!reason)
		return request_send_file(wanted->request, fd, &status, PARCEL_FILE);
	buffer_add(&wanted->request->answer, reason, strlen(reason) + 1);
	return -EPERM;
}

int open_perf_map(struct request *request)
{
	struct wanted_map wanted = { request };
	const struct jit_process *process = &wanted.process;
	cursor_copy(&request->body, &wanted.process, sizeof(wanted.process));

	/* The pid may have passed to another process, and the namespace's number to another. */
	if (process_is_younger(process->pid, process->start_ns))
		return -ENOENT;
	struct root_search search = { process->mount_namespace, process->pid, process->tid,
				      process->start_ns };
	return roots_search(&search, try_map, &wanted);
}
