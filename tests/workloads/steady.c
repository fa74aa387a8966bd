/* steady SECONDS: a native load about 30 frames deep, whose last few are in qsort. */
#include "workload.h"

#define NUMBERS 200

static unsigned numbers[NUMBERS];

static FRAME int compare(const void *left, const void *right)
{
	SPIN(200);
	unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
	return (a > b) - (a < b);
}

static FRAME void layer_0(void)
{
	for (unsigned i = 0; i < NUMBERS; i++)
		numbers[i] = numbers[i] * 1664525 + 1013904223 + i;
	qsort(numbers, NUMBERS, sizeof(numbers[0]), compare);
	KEEP_FRAME();
}

/* Each layer is a function of its own, with a frame of its own size. */
#define LAYER(number, below)                                                                       \
	static FRAME void layer_##number(void)                                                     \
	{                                                                                          \
		char locals[(number)*24];                                                          \
		__asm__ volatile("" : : "r"(locals) : "memory");                                   \
		layer_##below();                                                                   \
		KEEP_FRAME();                                                                      \
	}

LAYER(1, 0)
LAYER(2, 1)
LAYER(3, 2)
LAYER(4, 3)
LAYER(5, 4)
LAYER(6, 5)
LAYER(7, 6)
LAYER(8, 7)
LAYER(9, 8)
LAYER(10, 9)
LAYER(11, 10)
LAYER(12, 11)
LAYER(13, 12)
LAYER(14, 13)
LAYER(15, 14)
LAYER(16, 15)
LAYER(17, 16)
LAYER(18, 17)
LAYER(19, 18)

int main(int argc, char **argv)
{
	while (cpu_seconds() < seconds_argument(argc, argv))
		for (int i = 0; i < 100; i++)
			layer_19();
	return 0;
}
