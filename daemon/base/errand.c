#include "base/errand.h"

#include <malloc.h>

#include "base/cleanup.h"

static void *run_thread(void *context)
{
	struct errand *errand = context;
	sched_setaffinity(0, sizeof(errand->cpus), &errand->cpus);
	errand->run(errand->context);
	return NULL;
}

bool errand_start(struct errand *errand, void (*run)(void *context), void *context)
{
	*errand = (struct errand){ run, context };
	if (sched_getaffinity(0, sizeof(errand->cpus), &errand->cpus) < 0)
		return false;
	/* A scheduler that packs threads together would part them only after the work is over. */
	cpu_set_t others = errand->cpus;
	CPU_CLR(sched_getcpu(), &others);
	if (!CPU_COUNT(&others))
		return false;

	/* Or each thread would keep the memory that the other could use next. */
	mallopt(M_ARENA_MAX, 1);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(others), &others);
	errand->started = pthread_create(&errand->thread, &attributes, run_thread, errand) == 0;
	pthread_attr_destroy(&attributes);
	return errand->started;
}

void errand_release(struct errand *errand)
{
	if (TAKE_LEAVING(errand->started, false))
		pthread_join(errand->thread, NULL);
}
