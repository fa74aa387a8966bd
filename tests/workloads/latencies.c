/*
 * latencies COUNT [pool|tangled]: requests with scripted latencies. The first takes 300 ms, one in
 * twenty takes 20 ms in another function, and the others 2 ms. With `pool`, another thread does the
 * work; `tangled` adds spans that overlap. Prints the nanoseconds that its own clock gave each.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

#include "../../include/flamed/signpost.h"
#include "workload.h"

#define WORK_FOR(seconds)                                                                          \
	for (double work_end = cpu_seconds() + (seconds); cpu_seconds() < work_end;)               \
	SPIN(50000)

static long request;
static sem_t asked, answered;

static long long now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static FRAME void load_model(void)
{
	WORK_FOR(0.3);
}

static FRAME void slow_path(void)
{
	WORK_FOR(0.02);
}

static FRAME void fast_path(void)
{
	WORK_FOR(0.002);
}

static FRAME void between_requests(void)
{
	WORK_FOR(0.0005);
}

static void answer(void)
{
	FLAMED_BEGIN("compute", request);
	if (request == 1)
		load_model();
	else if (request % 20 == 10)
		slow_path();
	else
		fast_path();
	FLAMED_END("compute", request);
}

static void *work(void *unused)
{
	while (sem_wait(&asked) == 0) {
		answer();
		sem_post(&answered);
	}
	return unused;
}

static FRAME void hand_over(void)
{
	sem_post(&asked);
	sem_wait(&answered);
	KEEP_FRAME();
}

static void tangle(long count)
{
	for (long id = 1; id <= count; id++)
		FLAMED_BEGIN("task", -id);
	for (long id = 1; id <= count; id++)
		FLAMED_END("task", -id);
	for (long id = 1; id <= count; id++) {
		FLAMED_BEGIN("early", 0);
		FLAMED_BEGIN("late", 0);
		FLAMED_END("early", 0);
		FLAMED_END("late", 0);
	}
}

int main(int argc, char **argv)
{
	long count = (long)seconds_argument(argc, argv);
	int pool = argc > 2 && strcmp(argv[2], "pool") == 0;
	pthread_t thread;
	sem_init(&asked, 0, 0);
	sem_init(&answered, 0, 0);
	if (pool)
		pthread_create(&thread, NULL, work, NULL);
	else if (argc > 2)
		tangle(count);

	for (request = 1; request <= count; request++) {
		FLAMED_BEGIN_MESSAGE("request", request, "GET \"/\"");
		long long start_ns = now_ns();
		if (pool)
			hand_over();
		else
			answer();
		FLAMED_EVENT("answered", request);
		long long end_ns = now_ns();
		FLAMED_END("request", request);
		printf("%lld\n", end_ns - start_ns);
		between_requests();
	}
	FLAMED_BEGIN("shutdown", 0);
	return 0;
}
