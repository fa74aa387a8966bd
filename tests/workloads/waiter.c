/* Spends its time in known ways, and prints how many seconds its own clock gave each. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

static double seconds;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static FRAME void short_naps(void)
{
	for (int i = 0; i < 10; i++)
		usleep(100);
}

/* Its length varies, so that the rounds of `mixed` cannot fall into step with the sampler. */
static FRAME void long_nap(void)
{
	static unsigned short seed[3] = { 1, 2, 3 };
	usleep((useconds_t)(4000 + 2000 * erand48(seed)));
	KEEP_FRAME();
}

static FRAME void compute(void)
{
	SPIN_FOR(0.0025);
}

static void mixed(void)
{
	void (*parts[])(void) = { short_naps, long_nap, compute };
	double spent[3] = {};
	for (double last = now(), end = last + seconds; last < end;) {
		for (int i = 0; i < 3; i++) {
			parts[i]();
			spent[i] -= last;
			last = now();
			spent[i] += last;
		}
	}
	printf("short_naps %f\nlong_nap %f\ncompute %f\n", spent[0], spent[1], spent[2]);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static FRAME void *take_lock(void *unused)
{
	pthread_mutex_lock(&lock);
	KEEP_FRAME();
	return unused;
}

static FRAME void deadlock(void)
{
	pthread_t thread;
	pthread_mutex_lock(&lock);
	pthread_create(&thread, NULL, take_lock, NULL);
	pthread_join(thread, NULL);
	KEEP_FRAME();
}

static FRAME void *nap_on_and_on(void *unused)
{
	for (;;)
		short_naps();
	return unused;
}

static void flood(void)
{
	pthread_t thread;
	for (int i = 0; i < 50; i++)
		pthread_create(&thread, NULL, nap_on_and_on, NULL);
	double start = now();
	usleep((useconds_t)(seconds * 1e6));
	printf("short_naps %f\n", 50 * (now() - start));
}

static inline __attribute__((always_inline)) void touch(size_t pages)
{
	size_t page = sysconf(_SC_PAGESIZE);
	volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		memory[i * page] = 1;
	munmap((void *)memory, pages * page);
}

static FRAME void touch_much(void)
{
	touch(300);
}

static FRAME void touch_little(void)
{
	touch(100);
}

static void faults(void)
{
	int rounds = 0;
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end; rounds++) {
		touch_much();
		touch_little();
	}
	printf("touch_much %d\ntouch_little %d\n", 300 * rounds, 100 * rounds);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "mixed", mixed },
		{ "deadlock", deadlock },
		{ "flood", flood },
		{ "faults", faults },
		{},
	};
	seconds = seconds_argument(argc, argv);
	mode_argument(argc, argv, modes)();
	return 0;
}
