/* short_calls SECONDS: functions so short that most ticks land in a prologue or an epilogue. */
#include "workload.h"

static FRAME void third(void)
{
	char local[32];
	__asm__ volatile("" : : "r"(local) : "memory");
}

static FRAME void second(void)
{
	char local[600];
	third();
	__asm__ volatile("" : : "r"(local) : "memory");
}

static FRAME void first(void)
{
	second();
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	while (cpu_seconds() < seconds_argument(argc, argv))
		for (int i = 0; i < 100000; i++)
			first();
	return 0;
}
