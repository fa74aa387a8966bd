/* spin SECONDS: the plainest workload, main -> outer -> inner. -DINNER=NAME renames the leaf. */
#include "workload.h"

#ifndef INNER
#define INNER inner
#endif

static FRAME void INNER(double seconds)
{
	SPIN_FOR(seconds);
}

static FRAME void outer(double seconds)
{
	INNER(seconds);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	outer(seconds_argument(argc, argv));
	return 0;
}
