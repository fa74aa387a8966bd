/* Work that is done on another CPU while the caller goes on with its own. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

/* Zeroed, it is idle. It must not move while it runs. */
struct errand {
	void (*run)(void *context);
	void *context;
	pthread_t thread;
	cpu_set_t cpus; /* the caller's */
	bool started;
};

/* False if there is no other CPU or no thread to be had: then the work is the caller's to do. */
bool errand_start(struct errand *errand, void (*run)(void *context), void *context);
/* Waits for its end, and leaves it idle. */
void errand_release(struct errand *errand);
