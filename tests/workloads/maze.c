/*
 * maze SECONDS: almost every sample has a stack of its own, 24 turns of `left` or `right`. The leaf
 * tells whether the number of left turns is even or odd, so that mixed-up stacks show.
 */
#include "workload.h"

#define TURNS 24

typedef void step(unsigned long path, int remaining, int lefts);
static step left, right;

static FRAME void even_lefts(void)
{
	SPIN(50000);
}

static FRAME void odd_lefts(void)
{
	SPIN(50001);
}

static inline __attribute__((always_inline)) void go_on(unsigned long path, int remaining,
							int lefts)
{
	static step *const steps[] = { left, right };
	if (remaining > 0)
		steps[path & 1](path >> 1, remaining - 1, lefts);
	else if (lefts % 2)
		odd_lefts();
	else
		even_lefts();
	KEEP_FRAME();
}

static FRAME void left(unsigned long path, int remaining, int lefts)
{
	go_on(path, remaining, lefts + 1);
}

static FRAME void right(unsigned long path, int remaining, int lefts)
{
	go_on(path, remaining, lefts);
}

int main(int argc, char **argv)
{
	unsigned long path = 1;
	while (cpu_seconds() < seconds_argument(argc, argv)) {
		for (int i = 0; i < 32; i++) {
			path = path * 6364136223846793005UL + 1442695040888963407UL;
			go_on(path >> 32, TURNS, 0);
		}
	}
	return 0;
}
