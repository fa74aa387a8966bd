/*
 * crowd RESIDENTS EXECS_A_SECOND PROGRAM...: a busy shared host, until it is killed. The programs
 * are copies of this one. Residents wake about once a second; visitors work once and end.
 */
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

#include "workload.h"

#define STEPS 256
#define NANOSECONDS 1000000000L

static void (*steps[STEPS])(unsigned depth);
static volatile double sink;

static FRAME void finish(void)
{
	char text[64];
	for (int i = 0; i < 100; i++) {
		snprintf(text, sizeof(text), "%g", sin((double)random()));
		sink = strtod(text, NULL);
	}
	SPIN(200000);
}

/* Each step calls one of two others, so that a program has a few thousand distinct stacks. */
#define STEP(number)                                                                               \
	static FRAME void step_##number(unsigned depth)                                            \
	{                                                                                          \
		char locals[(number) + 1];                                                         \
		__asm__ volatile("" : : "r"(locals) : "memory");                                   \
		if (depth)                                                                         \
			steps[((number)*5L + 1 + random() % 2) % STEPS](depth - 1);                \
		else                                                                               \
			finish();                                                                  \
		KEEP_FRAME();                                                                      \
	}                                                                                          \
	static __attribute__((constructor)) void list_##number(void)                               \
	{                                                                                          \
		steps[number] = step_##number;                                                     \
	}
/* The numbers are octal. */
#define FOUR(n, a, b, c, d) STEP(n##a) STEP(n##b) STEP(n##c) STEP(n##d)
#define EIGHT(n) FOUR(n, 0, 1, 2, 3) FOUR(n, 4, 5, 6, 7)
#define THIRTY_TWO(n, a, b, c, d) EIGHT(n##a) EIGHT(n##b) EIGHT(n##c) EIGHT(n##d)
#define SIXTY_FOUR(n) THIRTY_TWO(n, 0, 1, 2, 3) THIRTY_TWO(n, 4, 5, 6, 7)
SIXTY_FOUR(00)
SIXTY_FOUR(01)
SIXTY_FOUR(02)
SIXTY_FOUR(03)

static void work(void)
{
	steps[0](12);
}

static void start(char *program, char *role)
{
	pid_t pid;
	if (posix_spawn(&pid, program, NULL, NULL, (char *[]){ program, role, NULL }, environ))
		exit(1);
}

static void lead(long residents, long rate, char **programs, int count)
{
	signal(SIGCHLD, SIG_IGN);
	for (long i = 0; i < residents; i++)
		start(programs[i % count], "resident");
	puts("ready");

	struct timespec next;
	clock_gettime(CLOCK_MONOTONIC, &next);
	for (;;) {
		start(programs[random() % count], "visitor");
		puts("done");
		fflush(stdout);
		next.tv_nsec += NANOSECONDS / rate;
		next.tv_sec += next.tv_nsec / NANOSECONDS;
		next.tv_nsec %= NANOSECONDS;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}

int main(int argc, char **argv)
{
	srandom((unsigned)getpid());
	if (argc > 3)
		lead(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), argv + 3, argc - 3);
	while (argc == 2 && strcmp(argv[1], "resident") == 0) {
		usleep((unsigned)(500000 + random() % 1000000));
		work();
	}
	work();
	return 0;
}
