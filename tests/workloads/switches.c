/*
 * switches SECONDS RATE: two threads on one CPU pass a byte back and forth, with work between the
 * passes that paces them to about RATE context switches a second; with 0, none. Given the work
 * (`turns`) as a third argument, it does not calibrate. Prints that, and its pace.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workload.h"

static int there[2], back[2];
static volatile long turns;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static FRAME void pass(int to, int from)
{
	char byte = 0;
	SPIN(turns);
	if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
		exit(1);
}

static void *answer(void *unused)
{
	char byte;
	if (read(there[0], &byte, 1) == 1)
		for (;;)
			pass(back[1], there[0]);
	return unused;
}

static long switches(void)
{
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

struct pace {
	double passes, switches; /* a second */
};

static struct pace run_for(double seconds)
{
	long before = switches(), passes = 0;
	double start = now();
	for (; now() < start + seconds; passes += 200)
		for (int i = 0; i < 100; i++)
			pass(there[1], back[0]);
	double length = now() - start;
	return (struct pace){ (double)passes / length, (double)(switches() - before) / length };
}

int main(int argc, char **argv)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	pthread_t thread;
	if (argc < 3 || sched_setaffinity(0, sizeof(cpus), &cpus) || pipe(there) || pipe(back) ||
	    pthread_create(&thread, NULL, answer, NULL))
		return 2;

	double rate = strtod(argv[2], NULL);
	if (argc > 3)
		turns = strtol(argv[3], NULL, 10);
	for (int round = 0; argc == 3 && rate > 0 && round < 12; round++)
		turns = (long)((double)(turns ?: 10000) * run_for(0.1).switches / rate);
	struct pace pace = run_for(seconds_argument(argc, argv));
	printf("turns %ld\npasses %.0f\nswitches %.0f\n", turns, pace.passes, pace.switches);
	return 0;
}
