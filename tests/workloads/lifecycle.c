/*
 * lifecycle SECONDS MODE [COMMAND...]: spins in INNER, around a change in the process.
 *
 *   exec, thread-exec   then runs COMMAND, from the main thread or from a second one
 *   fork                then forks and exits, while the child spins in in_child
 *   main-exits          in a second thread, after the main thread has exited
 *   main-exits-later    in a second thread; the main thread exits on SIGUSR1
 */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "workload.h"

#ifndef INNER
#define INNER inner
#endif

static double seconds;
static char **command;

static FRAME void INNER(void)
{
	SPIN_FOR(seconds);
}

static FRAME void in_child(void)
{
	SPIN_FOR(seconds);
}

static FRAME void *worker(void *unused)
{
	(void)unused;
	INNER();
	if (*command)
		execv(*command, command);
	exit(*command ? 1 : 0);
}

static pthread_t start_worker(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, worker, NULL) != 0)
		exit(1);
	return thread;
}

static FRAME void run_exec(void)
{
	worker(NULL);
	KEEP_FRAME();
}

static FRAME void run_thread_exec(void)
{
	pthread_join(start_worker(), NULL);
}

static FRAME void run_fork(void)
{
	INNER();
	if (fork() == 0)
		in_child();
	KEEP_FRAME();
}

static FRAME void run_main_exits(void)
{
	start_worker();
	pthread_exit(NULL);
}

static FRAME void run_main_exits_later(void)
{
	sigset_t wanted;
	int number;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &wanted, NULL);
	start_worker();
	sigwait(&wanted, &number);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "exec", run_exec },
		{ "thread-exec", run_thread_exec },
		{ "fork", run_fork },
		{ "main-exits", run_main_exits },
		{ "main-exits-later", run_main_exits_later },
		{ NULL, NULL },
	};
	seconds = seconds_argument(argc, argv);
	command = argv + 3;
	mode_argument(argc, argv, modes)();
	return 0;
}
