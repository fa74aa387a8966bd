/*
 * hoard MIB HOLD_MS REST_MS THREADS SPIN_MS: has each thread spin and end, holds that much memory
 * for a while, rests without it, and prints its pid, CPU seconds and peak RSS as the kernel has
 * them.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static double seconds_on(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *spin(void *milliseconds)
{
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < strtod(milliseconds, NULL) / 1000)
		continue;
	return NULL;
}

static void pause_for(const char *milliseconds)
{
	usleep(strtol(milliseconds, NULL, 10) * 1000);
}

int main(int argc, char **argv)
{
	enum { MAX_THREADS = 16 };
	long count = argc == 6 ? strtol(argv[4], NULL, 10) : -1;
	if (count < 0 || count > MAX_THREADS)
		return 2;
	pthread_t threads[MAX_THREADS];
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, spin, argv[5]);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);

	size_t size = strtoul(argv[1], NULL, 10) << 20;
	void *memory = mmap(NULL, size + 1, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (memory == MAP_FAILED)
		return 1;
	pause_for(argv[2]);
	munmap(memory, size + 1);
	pause_for(argv[3]);

	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%d %f %ld\n", getpid(), seconds_on(CLOCK_PROCESS_CPUTIME_ID),
	       usage.ru_maxrss * 1024);
	return 0;
}
