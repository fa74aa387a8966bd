/*
 * noreturn SECONDS: a call is its caller's last instruction, so it "returns" into the next
 * function. Build with -fno-toplevel-reorder -fno-reorder-functions -falign-functions=1.
 */
#include <stdio.h>

#include "workload.h"

void neighbour(void);

static FRAME __attribute__((noreturn)) void never_returns(double seconds)
{
	if (__builtin_return_address(0) != (void *)neighbour) {
		fputs("the return address is not the neighbour's first byte\n", stderr);
		exit(1);
	}
	SPIN_FOR(seconds);
	exit(0);
}

static FRAME void ends_in_a_call(double seconds)
{
	never_returns(seconds);
}

FRAME void neighbour(void)
{
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	ends_in_a_call(seconds_argument(argc, argv));
	return 1;
}
