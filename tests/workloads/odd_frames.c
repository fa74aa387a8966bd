/* odd_frames SECONDS alloca|aligned|realigned|large: frames that are hard to step over. */
#include <alloca.h>

#include "workload.h"

static double seconds;
static volatile size_t some_size = 1000;

/* gcc saves x29 only as part of a frame record, whatever a statement says that it changes. */
#if defined(__aarch64__) && !defined(__clang__)
__attribute__((optimize("no-omit-frame-pointer")))
#endif
static FRAME void
leaf(void *first, void *second)
{
	/* The callers' frame pointers can then be found only where this frame saved them. */
#ifdef __x86_64__
	__asm__ volatile("xor %%ebp, %%ebp; xor %%ebx, %%ebx"
			 :
			 : "r"(first), "r"(second)
			 : "rbp", "rbx", "memory");
#else
	__asm__ volatile("mov x29, #0; mov x19, #0"
			 :
			 : "r"(first), "r"(second)
			 : "x29", "x19", "memory");
#endif
	SPIN_FOR(seconds);
}

static FRAME void with_alloca(void)
{
	leaf(alloca(some_size), NULL);
	KEEP_FRAME();
}

static FRAME void with_aligned(void)
{
	char aligned[256] __attribute__((aligned(256)));
	leaf(aligned, NULL);
	KEEP_FRAME();
}

/* For both at once, gcc keeps the CFA in memory and describes it with an expression. */
static FRAME void with_realigned(void)
{
	char aligned[64] __attribute__((aligned(64)));
	leaf(aligned, alloca(some_size));
	KEEP_FRAME();
}

static FRAME void with_large(void)
{
	char large[1 << 20];
	leaf(large, NULL);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "alloca", with_alloca },
		{ "aligned", with_aligned },
		{ "realigned", with_realigned },
		{ "large", with_large },
		{ NULL, NULL },
	};
	seconds = seconds_argument(argc, argv);
	mode_argument(argc, argv, modes)();
	return 0;
}
