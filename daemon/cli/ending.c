#include "cli/ending.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"

static const int signals[] = { SIGINT, SIGTERM, SIGHUP };

static int on_exit_of_process(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct ending *ending = context;
	if (--ending->processes_left == 0 && !ending->cause)
		ending->cause = ENDED_BY_EXIT;
	ending->exit_ns = clock_monotonic_ns();
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

int ending_watch_process(struct ending *ending, pid_t pid, struct error *error)
{
	AUTO_FD fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0 && errno == ESRCH)
		return error_set(error, -ESRCH, "there is no process with pid %d", pid);
	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return error_set(error, -ESRCH,
				 "%d is a thread, not a process: use the Tgid in /proc/%d/status",
				 pid, pid);
	if (!ending)
		return 0;

	CLEANUP(sd_event_source_unrefp) sd_event_source *source = NULL;
	int r = fd < 0 ? -errno
		       : sd_event_add_io(ending->loop, &source, fd, EPOLLIN, on_exit_of_process,
					 ending);
	if (r < 0)
		return error_set(error, r, "cannot watch pid %d: %s", pid, strerror(-r));
	sd_event_source_set_io_fd_own(source, TAKE_FD(fd) >= 0);
	sd_event_source_set_floating(source, true);
	ending->processes_left++;
	return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct ending *ending = context;
	/* Not the one that ended the command, and whose news came second. */
	if (ending->cause && info->ssi_code == SI_KERNEL && info->ssi_signo == SIGINT)
		ending->impatient = ending->signal ||
				    clock_monotonic_ns() - ending->exit_ns > NS_PER_SECOND / 2;
	if (!ending->cause) {
		ending->cause = ENDED_BY_SIGNAL;
		ending->signal = (int)info->ssi_signo;
		ending->signal_from_terminal = info->ssi_code == SI_KERNEL;
	}
	return 0;
}

static int on_time(sd_event_source *source, uint64_t due_us, void *context)
{
	struct ending *ending = context;
	if (!ending->cause)
		ending->cause = ENDED_BY_TIME;
	return 0;
}

static void mask_signal(int how, int signal)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, signal);
	sigprocmask(how, &set, NULL);
}

static bool under_nohup(void)
{
	struct sigaction action;
	return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int ending_start(struct ending *ending, uint64_t duration_ns, struct error *error)
{
	int r = 0;
	for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(signals); i++) {
		if (signals[i] == SIGHUP && under_nohup())
			continue;
		mask_signal(SIG_BLOCK, signals[i]);
		r = sd_event_add_signal(ending->loop, NULL, signals[i], on_signal, ending);
	}
	if (r >= 0 && duration_ns)
		r = sd_event_add_time(ending->loop, NULL, CLOCK_MONOTONIC,
				      (clock_monotonic_ns() + duration_ns) / NS_PER_US, 1, on_time,
				      ending);
	return r < 0 ? error_set(error, r, "cannot watch for signals: %s", strerror(-r)) : 0;
}

void ending_stop_catching(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		mask_signal(SIG_UNBLOCK, signals[i]);
}
