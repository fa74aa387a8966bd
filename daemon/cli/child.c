#include "cli/child.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/caller.h"
#include "pipeline/pipeline.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* sudo has set these to root's. */
static void restore_environment(void)
{
	uid_t uid;
	gid_t gid;
	const struct passwd *user = caller_find(&uid, &gid) ? getpwuid(uid) : NULL;
	if (user) {
		setenv("HOME", user->pw_dir, true);
		setenv("USER", user->pw_name, true);
		setenv("LOGNAME", user->pw_name, true);
	}
}

__attribute__((noreturn)) static void run(int gate, char **argv, bool stdout_to_stderr)
{
	prctl(PR_SET_NAME, COMM_STARTING);
	restore_environment();
	int r = caller_become();
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	char byte;
	if (read(gate, &byte, 1) != 1)
		_exit(EXIT_CANNOT_RUN);
	if (r == 0) {
		execvp(argv[0], argv);
		r = -errno;
	}
	log_error("cannot run %s: %s", argv[0],
		  r == -ENOENT && !strchr(argv[0], '/') ? "command not found" : strerror(-r));
	send(gate, &byte, 1, MSG_NOSIGNAL);
	_exit(r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int child_prepare(struct child *child, char **argv, bool stdout_to_stderr, struct error *error)
{
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_set(error, -errno, "cannot start %s: %m", argv[0]);
	AUTO_FD ours = gate[0];
	AUTO_FD theirs = gate[1];

	/* If it were ignored, the exit status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (pid < 0)
		return error_set(error, -errno, "cannot start %s: %m", argv[0]);
	if (pid == 0) {
		close(ours);
		run(theirs, argv, stdout_to_stderr);
	}
	*child = (struct child){ .pid = pid, .gate = TAKE_FD(ours) };
	return 0;
}

void child_let_run(struct child *child)
{
	child->released = true;
	send(child->gate, "", 1, MSG_NOSIGNAL);
}

bool child_failed_to_start(const struct child *child)
{
	char byte;
	return child->pid && recv(child->gate, &byte, 1, MSG_DONTWAIT) == 1;
}

int child_wait(struct child *child)
{
	int status = 0;
	shutdown(child->gate, SHUT_RDWR);
	close(child->gate);
	while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	*child = (struct child){};
	return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_release(struct child *child)
{
	if (child->pid && !child->released)
		child_wait(child);
}
