/* shares SECONDS: spends 60, 30 and 10 % of its time in three functions under qsort. */
#include <stdio.h>

#include "workload.h"

#define ROUND_SECONDS 0.1

static double total_seconds;

static FRAME void sixty(double start)
{
	SPIN_FOR(start + 0.6 * ROUND_SECONDS - cpu_seconds());
}

static FRAME void thirty(double start)
{
	SPIN_FOR(start + 0.9 * ROUND_SECONDS - cpu_seconds());
}

static FRAME void ten(double start)
{
	SPIN_FOR(start + ROUND_SECONDS - cpu_seconds());
}

static FRAME int compare(const void *left, const void *right)
{
	double start = cpu_seconds();
	if (start < total_seconds) {
		sixty(start);
		thirty(start);
		ten(start);
	}
	return *(const int *)left - *(const int *)right;
}

int main(int argc, char **argv)
{
	total_seconds = seconds_argument(argc, argv);
	while (cpu_seconds() < total_seconds) {
		int numbers[] = { 5, 3, 8, 1, 7, 2, 6, 4 };
		qsort(numbers, sizeof(numbers) / sizeof(numbers[0]), sizeof(numbers[0]), compare);
	}
	printf("%f\n", cpu_seconds());
	return 0;
}
