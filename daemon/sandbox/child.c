#include "sandbox/child.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "sandbox/protocol.h"

/* P_PIDFD, which glibc names only from 2.36 on. */
#define WAIT_FOR_PID_FD ((idtype_t)3)

/* All else stays behind: secrets, and DEBUGINFOD_URLS, which would send libdw to the network. */
static const char *const passed_variables[] = { "LD_LIBRARY_PATH=", "FLAMED_DEBUG=" };

static void pick_environment(char **picked)
{
	for (size_t i = 0; i < ARRAY_SIZE(passed_variables); i++)
		for (char **entry = environ; *entry; entry++)
			if (text_starts_with(*entry, passed_variables[i])) {
				*picked++ = *entry;
				break;
			}
	*picked = NULL;
}

static int spawn(const char *role, uint64_t max_memory, int socket_fd, int chute_fd, pid_t *pid)
{
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket_fd, SANDBOX_SOCKET_FD);
	if (chute_fd >= 0)
		posix_spawn_file_actions_adddup2(&actions, chute_fd, SANDBOX_CHUTE_FD);
	posix_spawn_file_actions_addclosefrom_np(&actions, SANDBOX_CHUTE_FD + (chute_fd >= 0));
	int last_silenced = getenv("FLAMED_DEBUG") ? STDOUT_FILENO : STDERR_FILENO;
	for (int fd = 0; fd <= last_silenced; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);

	/* systemd signals the whole unit, and the last window has still to be named by then. */
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTERM);
	sigaddset(&blocked, SIGINT);
	sigaddset(&blocked, SIGHUP);
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

	AUTO_FREE char *memory = xasprintf("%" PRIu64, max_memory);
	char *arguments[] = { "flamed", "sandbox", (char *)role, memory, NULL };
	char *environment[ARRAY_SIZE(passed_variables) + 1];
	pick_environment(environment);
	/* This link outlives an upgrade, so both sides always speak one protocol. */
	return -posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environment);
}

/* Their end lies above the numbers that it is about to be given, so that none overwrites it. */
static int connect_pair(int type, int *ours, int *theirs)
{
	int ends[2];
	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	*ours = ends[0];
	AUTO_FD low = ends[1];
	*theirs = fcntl(low, F_DUPFD_CLOEXEC, SANDBOX_CHUTE_FD + 1);
	return *theirs < 0 || fcntl(*ours, F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
}

int child_start(struct child *child, const char *role, bool with_chute, uint64_t max_memory)
{
	AUTO_FD socket_fd = -1;
	AUTO_FD their_socket = -1;
	AUTO_FD chute_fd = -1;
	AUTO_FD their_chute = -1;
	pid_t pid = 0;
	int r = connect_pair(SOCK_STREAM, &socket_fd, &their_socket);
	if (r == 0 && with_chute)
		r = connect_pair(SOCK_SEQPACKET, &chute_fd, &their_chute);
	if (r == 0)
		r = spawn(role, max_memory, their_socket, their_chute, &pid);
	if (r < 0)
		return r;

	int pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (pid_fd < 0) {
		r = -errno;
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0); /* it has been asked nothing that could hang */
		return r;
	}
	*child = (struct child){ pid, pid_fd, TAKE_FD(socket_fd), TAKE_FD(chute_fd) };
	return 0;
}

int child_kill(struct child *child)
{
	syscall(SYS_pidfd_send_signal, child->pid_fd, SIGKILL, NULL, 0);
	cleanup_fd(&child->socket_fd);
	cleanup_fd(&child->chute_fd);
	child->pid = 0;
	return TAKE_FD(child->pid_fd);
}

bool child_reap(int pid_fd)
{
	siginfo_t how = {};
	if (waitid(WAIT_FOR_PID_FD, pid_fd, &how, WEXITED | WNOHANG) < 0 || !how.si_pid)
		return false;
	return how.si_code == CLD_EXITED || how.si_status != SIGKILL;
}

enum child_state child_state(const struct child *child)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/stat", child->pid);
	AUTO(buffer) text = {};
	if (buffer_read_file(&text, AT_FDCWD, path, 4096) < 0)
		return CHILD_SLEEPING;
	const char *name_end = strrchr(buffer_text(&text), ')');
	if (!name_end || text_starts_with(name_end, ") R"))
		return CHILD_RUNNING;
	return text_starts_with(name_end, ") T") ? CHILD_STOPPED : CHILD_SLEEPING;
}

uint64_t child_cpu_ns(const struct child *child)
{
	clockid_t clock;
	struct timespec used;
	if (!child->pid || clock_getcpuclockid(child->pid, &clock) || clock_gettime(clock, &used))
		return 0;
	return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}
