/* What the programs that tests profile have in common. Each runs for an amount of CPU time. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A function that keeps its own name and frame. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* After a function's last call, stops the compiler from turning that call into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Uses CPU time in the function where it stands: a million turns take up to a millisecond. */
#define SPIN(turns)                                                                                \
	for (long turn = (turns); turn > 0; turn--)                                                \
	__asm__ volatile("" : "+r"(turn))

/* Spins until the thread has used that much more CPU time. */
#define SPIN_FOR(seconds)                                                                          \
	for (double spin_end = cpu_seconds() + (seconds); cpu_seconds() < spin_end;)               \
	SPIN(1000000)

/* The CPU time of the calling thread. */
static __attribute__((noinline, unused)) double cpu_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A workload's first argument is how long it runs. */
static inline double seconds_argument(int argc, char **argv)
{
	return argc > 1 ? strtod(argv[1], NULL) : 1;
}

struct mode {
	const char *name;
	void (*run)(void);
};

/* Its second argument picks a row of a table that ends in a NULL name. */
static inline void (*mode_argument(int argc, char **argv, const struct mode *modes))(void)
{
	for (; argc > 2 && modes->name; modes++)
		if (strcmp(modes->name, argv[2]) == 0)
			return modes->run;
	exit(2);
}
