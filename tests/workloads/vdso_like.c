/*
 * vdso_like SECONDS: a library built like some kernels' vDSO, whose export only jumps to a static
 * function (-DLIBRARY), and the program that calls it.
 */
#include "workload.h"

#ifdef __x86_64__
void vdso_export(double seconds) __asm__("__vdso_clock_gettime");
#else
void vdso_export(double seconds) __asm__("__kernel_clock_gettime");
#endif

#ifdef LIBRARY
static FRAME void common(double seconds)
{
	SPIN_FOR(seconds);
}

void vdso_export(double seconds)
{
	common(seconds);
}
#else
int main(int argc, char **argv)
{
	vdso_export(seconds_argument(argc, argv));
	return 0;
}
#endif
