/*
 * signed SECONDS: arm64 only. Spins in a leaf that has no frame, under a signal handler, and first
 * prints whether return addresses really are signed here.
 */
#include <signal.h>
#include <stdio.h>

#include "workload.h"

static double seconds;

static FRAME void leaf(void)
{
	SPIN(1000000);
}

static FRAME void handler(int number)
{
	(void)number;
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		leaf();
}

/* A signature is a few bits, which may happen to be zero. */
static FRAME void say_if_signed(void)
{
	unsigned long changed = 0;
#ifdef __aarch64__
	for (unsigned long address = 4; address < 256; address += 4) {
		register unsigned long pointer __asm__("x17") = address;
		__asm__("pacia1716" : "+r"(pointer));
		changed |= pointer ^ address;
	}
#endif
	puts(changed ? "signed" : "plain");
}

static FRAME void outer(void)
{
	raise(SIGUSR1);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	seconds = seconds_argument(argc, argv);
	say_if_signed();
	signal(SIGUSR1, handler);
	outer();
	return 0;
}
