/* A library whose `plugin_run` spins in a static function, INNER, under FRAME_BYTES of locals. */
#include "workload.h"

#ifndef INNER
#define INNER inner
#endif
#ifndef FRAME_BYTES
#define FRAME_BYTES 200
#endif

void plugin_run(double seconds);
static void INNER(double seconds);

void plugin_run(double seconds)
{
	INNER(seconds);
	KEEP_FRAME();
}

static FRAME void INNER(double seconds)
{
	char locals[FRAME_BYTES];
	__asm__ volatile("" : : "r"(locals) : "memory");
	SPIN_FOR(seconds);
}
