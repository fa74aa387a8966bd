/* libc_calls SECONDS plt|clock|read|raise|vfork|spawn|yield: a tight loop of calls. Build with
 * -fno-builtin. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static FRAME void call_plt(void)
{
	for (int i = 0; i < 100000; i++)
		__asm__ volatile("" : : "r"(abs(i)));
}

static FRAME void call_clock(void)
{
	struct timespec now;
	for (int i = 0; i < 100000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void call_read(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);
	for (int i = 0; i < 100; i++)
		if (read(fd, buffer, sizeof(buffer)) < 0)
			exit(1);
	close(fd);
}

static FRAME void ignore(int number)
{
	(void)number;
}

static FRAME void call_raise(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	for (int i = 0; i < 1000; i++)
		raise(SIGUSR1);
}

static FRAME void call_vfork(void)
{
	for (int i = 0; i < 50; i++) {
		pid_t child = vfork(); /* NOLINT: vfork is what is being tested */
		if (child == 0)
			_exit(0);
		waitpid(child, NULL, 0);
	}
}

static FRAME void call_spawn(void)
{
	char *arguments[] = { "true", NULL };
	for (int i = 0; i < 20; i++) {
		pid_t child;
		if (posix_spawn(&child, "/bin/true", NULL, NULL, arguments, arguments + 1) != 0)
			exit(1);
		waitpid(child, NULL, 0);
	}
}

static FRAME void call_yield(void)
{
	for (int i = 0; i < 1000; i++)
		sched_yield();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "plt", call_plt },	 { "clock", call_clock }, { "read", call_read },
		{ "raise", call_raise }, { "vfork", call_vfork }, { "spawn", call_spawn },
		{ "yield", call_yield }, { NULL, NULL },
	};
	void (*run)(void) = mode_argument(argc, argv, modes);
	while (cpu_seconds() < seconds_argument(argc, argv))
		run();
	return 0;
}
