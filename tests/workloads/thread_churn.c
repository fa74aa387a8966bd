/* thread_churn SECONDS: starts and joins threads that do nothing, so many samples find one exiting.
 */
#include <pthread.h>

#include "workload.h"

static FRAME void *do_nothing(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	while (cpu_seconds() < seconds_argument(argc, argv)) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, do_nothing, NULL) != 0)
			return 1;
		pthread_join(thread, NULL);
	}
	return 0;
}
