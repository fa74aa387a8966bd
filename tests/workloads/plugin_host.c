/*
 * plugin_host SECONDS ROUNDS FIRST [SECOND]: loads, runs and unloads each build of plugin.c in
 * turn, and prints where it was.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "workload.h"

static inline __attribute__((always_inline)) void run(const char *path, double seconds)
{
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		exit(1);
	void (*plugin_run)(double) = (void (*)(double))dlsym(library, "plugin_run");
	printf("%p\n", (void *)plugin_run);
	plugin_run(seconds);
	dlclose(library);
}

static FRAME void run_first(const char *path, double seconds)
{
	run(path, seconds);
	KEEP_FRAME();
}

static FRAME void run_second(const char *path, double seconds)
{
	run(path, seconds);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	for (long round = argc > 3 ? strtol(argv[2], NULL, 10) : 0; round > 0; round--) {
		run_first(argv[3], seconds_argument(argc, argv));
		if (argc > 4)
			run_second(argv[4], seconds_argument(argc, argv));
	}
	return 0;
}
