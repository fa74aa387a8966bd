/* relay COUNT OTHER: execs OTHER, another build of this file, which execs us back, COUNT times. */
#include <stdio.h>
#include <unistd.h>

#include "workload.h"

#ifndef INNER
#define INNER inner
#endif

static FRAME void INNER(char *self, long count, char *other)
{
	char rest[32];
	snprintf(rest, sizeof(rest), "%ld", count - 1);
	execl(other, other, rest, self, NULL);
	exit(1);
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	if (count > 0)
		INNER(argv[0], count, argv[2]);
	return 0;
}
