/* inlining SECONDS: main -> caller, which has middle and innermost inlined into it. */
#include "workload.h"

static inline __attribute__((always_inline)) void innermost(double seconds)
{
	SPIN_FOR(seconds);
}

static inline __attribute__((always_inline)) void middle(double seconds)
{
	innermost(seconds);
}

static FRAME void caller(double seconds)
{
	middle(seconds);
}

int main(int argc, char **argv)
{
	caller(seconds_argument(argc, argv));
	return 0;
}
