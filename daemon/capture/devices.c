#include "capture/devices.h"

#include <pthread.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/drm.h"
#include "capture/nvml.h"

#define FIRST_STEP_NS (100 * NS_PER_MS)
#define STOP_PATIENCE_NS NS_PER_SECOND
/* Searching descriptors and reading each take at most this part of a CPU. */
#define PAUSE_PER_COST 200

struct devices {
	pthread_t thread;
	bool host_pids;
	bool joined;
	struct nvml *nvml; /* these two are the thread's; either may be NULL */
	struct drm *drm;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t stop_wanted;
	bool stopping;
	uint64_t step_ns;
	struct id_vector pids;
	struct device_readings readings;
};

static struct timespec timespec_at(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
}

static void copy_pids(struct id_vector *to, const struct id_vector *from)
{
	to->count = 0;
	vector_for_each (pid, from)
		vector_push(to, *pid);
}

/* Hands the readings over, and sleeps. Returns false if the next round is the last. */
static bool rest(struct devices *devices, struct device_readings *readings, uint64_t least_ns,
		 struct id_vector *pids)
{
	pthread_mutex_lock(&devices->lock);
	vector_for_each (reading, readings)
		vector_push(&devices->readings, *reading);
	readings->count = 0;
	struct timespec until = timespec_at(
		clock_monotonic_ns() + (devices->step_ns > least_ns ? devices->step_ns : least_ns));
	while (!devices->stopping && pthread_cond_clockwait(&devices->stop_wanted, &devices->lock,
							    CLOCK_MONOTONIC, &until) == 0)
		continue;
	copy_pids(pids, &devices->pids);
	bool goes_on = !devices->stopping;
	pthread_mutex_unlock(&devices->lock);
	return goes_on;
}

static uint64_t pause_for_cost_since(int64_t *cpu_ns)
{
	int64_t before_ns = TAKE_LEAVING(*cpu_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
	return (*cpu_ns - before_ns) * PAUSE_PER_COST;
}

static void *run(void *context)
{
	struct devices *devices = context;
	bool has_gpus = devices->nvml && nvml_start(devices->nvml);
	AUTO(device_readings) readings = {};
	AUTO(id_vector) pids = {};
	uint64_t read_ns = clock_monotonic_ns(), search_ns = 0, pause_ns = 0;
	int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	for (bool goes_on = has_gpus || devices->drm; goes_on;) {
		goes_on = rest(devices, &readings, pause_ns, &pids);
		if (devices->drm && goes_on && clock_monotonic_ns() >= search_ns) {
			drm_search(devices->drm, &pids);
			search_ns = clock_monotonic_ns() + pause_for_cost_since(&cpu_ns);
		}
		uint64_t start_ns = TAKE_LEAVING(read_ns, clock_monotonic_ns());
		if (devices->drm)
			drm_read(devices->drm, read_ns, &readings);
		if (has_gpus)
			nvml_read(devices->nvml, start_ns, read_ns, devices->host_pids, &readings);
		pause_ns = pause_for_cost_since(&cpu_ns);
	}
	if (readings.count)
		rest(devices, &readings, 0, &pids);
	return NULL;
}

static void release(struct devices *devices)
{
	nvml_free(devices->nvml);
	drm_free(devices->drm);
	id_vector_release(&devices->pids);
	device_readings_release(&devices->readings);
	free(devices);
}

/* Signals are for the event loop. */
static int start_thread(struct devices *devices)
{
	sigset_t all, usual;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	int r = -pthread_create(&devices->thread, NULL, run, devices);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (r < 0)
		log_warning("GPUs and NPUs are left out: cannot start a thread: %s", strerror(-r));
	return r;
}

struct devices *devices_start(bool host_pids)
{
	struct devices *devices = NEW(struct devices);
	*devices = (struct devices){ .host_pids = host_pids,
				     .nvml = nvml_load(),
				     .drm = drm_has_devices() ? drm_new("/proc") : NULL,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .stop_wanted = PTHREAD_COND_INITIALIZER,
				     .step_ns = FIRST_STEP_NS };
	if ((devices->nvml || devices->drm) && start_thread(devices) == 0)
		return devices;
	release(devices);
	return NULL;
}

void devices_stop(struct devices *devices)
{
	pthread_mutex_lock(&devices->lock);
	bool again = TAKE_LEAVING(devices->stopping, true);
	pthread_cond_signal(&devices->stop_wanted);
	pthread_mutex_unlock(&devices->lock);
	if (again)
		return;
	struct timespec until = timespec_at(clock_monotonic_ns() + STOP_PATIENCE_NS);
	devices->joined = pthread_clockjoin_np(devices->thread, NULL, CLOCK_MONOTONIC, &until) == 0;
	if (!devices->joined)
		log_warning("a GPU's driver is slow to answer, so its last readings are missing");
}

void devices_free(struct devices *devices)
{
	if (!devices)
		return;
	devices_stop(devices);
	/* A thread that is stuck in a driver keeps what it uses. */
	if (devices->joined)
		release(devices);
	else
		pthread_detach(devices->thread);
}

void devices_exchange(struct devices *devices, const struct id_vector *pids, uint64_t step_ns,
		      struct device_readings *readings)
{
	pthread_mutex_lock(&devices->lock);
	copy_pids(&devices->pids, pids);
	devices->step_ns = step_ns;
	*readings = TAKE_LEAVING(devices->readings, (struct device_readings){});
	pthread_mutex_unlock(&devices->lock);
}
