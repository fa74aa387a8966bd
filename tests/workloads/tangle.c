/* tangle: spins for ever under a thread, libc's callbacks, alloca and a signal handler. */
#include <alloca.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>

#include "workload.h"

static FRAME void stay(void)
{
	puts("arrived");
	fflush(stdout);
	SPIN(1L << 62);
}

static FRAME int find_and_stay(const void *left, const void *right)
{
	stay();
	return left != right;
}

static FRAME void handler(int number)
{
	size_t count = 1;
	if (!lfind(&number, &number, &count, sizeof(number), find_and_stay))
		exit(1);
}

static FRAME int compare_and_raise(const void *left, const void *right)
{
	char *scratch = alloca(100 + *(const int *)left);
	__asm__ volatile("" : : "r"(scratch) : "memory");
	raise(SIGUSR1);
	return left != right;
}

static FRAME void sort(void)
{
	int numbers[64] = { 0 };
	qsort(numbers, 64, sizeof(numbers[0]), compare_and_raise);
}

static FRAME void *worker(void *unused)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, sort);
	return unused;
}

int main(void)
{
	pthread_t thread;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	pthread_create(&thread, NULL, worker, NULL);
	return pthread_join(thread, NULL);
}
