/* Loops over a call, a span, or a span with messages. Prints the CPU nanoseconds of each turn. */
#include <flamed/signpost.h>
#include <stdio.h>

#include "workload.h"

static volatile long sink;

FRAME static void tiny(void)
{
	sink = 1;
}

int main(int argc, char **argv)
{
	long turns = strtol(argv[2], NULL, 10);
	double start = cpu_seconds();
	if (strcmp(argv[1], "call") == 0) {
		for (long i = 0; i < turns; i++)
			tiny();
	} else if (strcmp(argv[1], "span") == 0) {
		for (long i = 0; i < turns; i++) {
			FLAMED_BEGIN("span", i);
			FLAMED_END("span", i);
		}
	} else {
		for (long i = 0; i < turns; i++) {
			FLAMED_BEGIN_MESSAGE("span", i, "a message of an ordinary length");
			FLAMED_END_MESSAGE("span", i, "done");
		}
	}
	printf("%.3f\n", (cpu_seconds() - start) * 1e9 / (double)turns);
	return 0;
}
