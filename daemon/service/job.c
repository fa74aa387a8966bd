#include "service/job.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"

struct job {
	struct job_spec spec;
	pid_t pid;
	sd_event_source *ended;
	void *result;
};

static void close_other_fds(const int keep[2])
{
	int sorted[] = { keep[keep[0] > keep[1]], keep[keep[0] <= keep[1]] };
	int next = STDERR_FILENO + 1;
	for (size_t i = 0; i < ARRAY_SIZE(sorted); i++) {
		if (sorted[i] > next)
			close_range(next, sorted[i] - 1, 0);
		if (sorted[i] >= next)
			next = sorted[i] + 1;
	}
	close_range(next, ~0U, 0);
}

/* Root keeps what it takes to work in a directory that belongs to someone else. */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[2] = {};
	struct __user_cap_data_struct kept[2] = {};
	if (geteuid() == 0 && syscall(SYS_capget, &header, held) == 0)
		kept[0].effective = kept[0].permitted =
			held[0].permitted & (1 << CAP_CHOWN | 1 << CAP_DAC_OVERRIDE |
					     1 << CAP_FOWNER | 1 << CAP_SETUID | 1 << CAP_SETGID);
	return (int)syscall(SYS_capset, &header, kept);
}

/* When memory runs out, a job should go before the sampling does. */
static void volunteer_for_oom(void)
{
	AUTO_FD fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	if (fd >= 0)
		dprintf(fd, "500");
}

static void __attribute__((noreturn)) run_child(const struct job *job, pid_t parent)
{
	close_other_fds(job->spec.keep_fds);
	prctl(PR_SET_NAME, job->spec.name);
	volunteer_for_oom();
	if (drop_capabilities() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	job->spec.run(job->result, job->spec.context);
	_exit(EXIT_SUCCESS);
}

static void job_free(struct job *job)
{
	sd_event_source_disable_unref(job->ended);
	if (job->result != MAP_FAILED)
		munmap(job->result, job->spec.result_size);
	free(job);
}

static int on_end(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct job *job = context;
	int status = -1;
	if (waitpid(job->pid, &status, WNOHANG) == 0)
		return 0;
	if (job->spec.done)
		job->spec.done(job->result, status == 0, job->spec.context);
	job_free(job);
	return 0;
}

static int watch(sd_event *loop, struct job *job)
{
	AUTO_FD fd = (int)syscall(SYS_pidfd_open, job->pid, 0);
	int r = fd < 0 ? -errno : sd_event_add_io(loop, &job->ended, fd, EPOLLIN, on_end, job);
	if (r < 0) {
		kill(job->pid, SIGKILL);
		waitpid(job->pid, NULL, 0);
		return r;
	}
	TAKE_FD(fd);
	return sd_event_source_set_io_fd_own(job->ended, true);
}

int job_start(sd_event *loop, const struct job_spec *spec, struct job **out)
{
	struct job *job = NEW(struct job);
	job->spec = *spec;
	job->result = mmap(NULL, spec->result_size, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();
	job->pid = job->result == MAP_FAILED ? -1 : fork();
	if (job->pid == 0)
		run_child(job, parent);

	int r = job->pid < 0 ? -errno : watch(loop, job);
	if (r < 0) {
		job_free(job);
		return r;
	}
	*out = job;
	return 0;
}

void job_abandon(struct job *job)
{
	if (!job)
		return;
	kill(job->pid, SIGKILL);
	job->spec.done = NULL;
}
