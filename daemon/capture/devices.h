/* Reads GPUs and NPUs on a thread of its own, since a driver may take seconds to answer. */
#pragma once

#include <stdbool.h>

#include "capture/device_reading.h"

struct devices;

/* NULL if there is nothing to read. `host_pids` says that we are in the host's PID namespace. */
struct devices *devices_start(bool host_pids);
/* Has the thread take a last reading, but does not wait long for it. */
void devices_stop(struct devices *devices);
void devices_free(struct devices *devices);

/* Says which processes to watch and how often, and takes over the readings so far. */
void devices_exchange(struct devices *devices, const struct id_vector *pids, uint64_t step_ns,
		      struct device_readings *readings);
