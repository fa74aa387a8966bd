/* renamed SECONDS NAME...: spins under each comm in turn, in a function with a long name. */
#include <sys/prctl.h>

#include "workload.h"

static FRAME void a_name_for_tests_to_overwrite(double seconds)
{
	SPIN_FOR(seconds);
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		prctl(PR_SET_NAME, argv[i]);
		a_name_for_tests_to_overwrite(seconds_argument(argc, argv));
	}
	return 0;
}
