/* storm SECONDS MODE: overloads that last for that much time on the clock, in bounded numbers. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define FORKERS 16
#define THREADS 5000
#define SPINNERS 24

static double end;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void in_processes(int count, void (*work)(void))
{
	for (int i = 0; i < count; i++) {
		if (fork() == 0) {
			work();
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static FRAME void brief(void)
{
	SPIN(500000);
}

static FRAME void fork_again_and_again(void)
{
	while (now() < end)
		in_processes(1, brief);
}

static FRAME void spin(void)
{
	while (now() < end)
		SPIN(1000000);
}

static FRAME void *work_and_sleep(void *unused)
{
	char name[16];
	snprintf(name, sizeof(name), "worker-%d", (int)gettid());
	pthread_setname_np(pthread_self(), name);
	while (now() < end) {
		SPIN(1000000);
		usleep(1000000);
	}
	return unused;
}

static void forks(void)
{
	in_processes(FORKERS, fork_again_and_again);
}

static void spinners(void)
{
	in_processes(SPINNERS, spin);
}

static void threads(void)
{
	static pthread_t all[THREADS];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&all[i], &small, work_and_sleep, NULL) != 0)
			exit(1);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "forks", forks }, { "spinners", spinners }, { "threads", threads }, {}
	};
	end = now() + seconds_argument(argc, argv);
	mode_argument(argc, argv, modes)();
	return 0;
}
