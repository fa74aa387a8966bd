/* recursion SECONDS DEPTH: spins in `bottom`, under DEPTH frames of `descend`. */
#include "workload.h"

static FRAME void bottom(double seconds)
{
	SPIN_FOR(seconds);
}

static FRAME void descend(long depth, double seconds) /* NOLINT(misc-no-recursion) */
{
	if (depth > 1)
		descend(depth - 1, seconds);
	else
		bottom(seconds);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	descend(argc > 2 ? strtol(argv[2], NULL, 10) : 1, seconds_argument(argc, argv));
	return 0;
}
