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

static int try_map(int root_fd, void *context)
{
	const struct wanted_map *wanted = context;
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", wanted->process.own_pid);
	struct stat status;
	AUTO_FD fd = root_open(root_fd, path, LINKS_IN_DIRECTORIES, &status);
	if (fd < 0)
		return fd;
	if (!S_ISREG(status.st_mode) || status.st_uid != wanted->process.uid ||
	    predates(&status, &wanted->process))
		return -EPERM;
	return request_send_file(wanted->request, fd, &status, PARCEL_FILE);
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
