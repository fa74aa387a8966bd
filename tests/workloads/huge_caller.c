/*
 * huge_caller SECONDS LIBRARY COUNT: calls functions all over huge_library.S. huge_N calls back
 * `from_even` or `from_odd`, after N, so that a wrong name shows. Exported functions named in
 * further arguments are called too.
 */
#include <dlfcn.h>

#include "workload.h"

#define FUNCTION_SPACING 512

typedef void huge_function(void (*callback)(void));

static FRAME void from_even(void)
{
	SPIN(300000);
}

static FRAME void from_odd(void)
{
	SPIN(300001);
}

static FRAME void from_named(void)
{
	SPIN(300002);
}

int main(int argc, char **argv)
{
	void *library = argc > 3 ? dlopen(argv[2], RTLD_NOW) : NULL;
	if (!library)
		return 1;
	char *first = dlsym(library, "huge_0");
	long count = strtol(argv[3], NULL, 10);

	for (long n = 0; cpu_seconds() < seconds_argument(argc, argv); n = (n + 7919) % count) {
		((huge_function *)(first + n * FUNCTION_SPACING))(n % 2 ? from_odd : from_even);
		for (int i = 4; i < argc; i++)
			((huge_function *)dlsym(library, argv[i]))(from_named);
	}
	return 0;
}
