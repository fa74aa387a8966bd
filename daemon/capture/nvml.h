/* NVIDIA's GPUs, through the management library that comes with their driver. */
#pragma once

#include <stdbool.h>

#include "capture/device_reading.h"

struct nvml;

/* NULL where the library is not installed. Quick. */
struct nvml *nvml_load(void);
void nvml_free(struct nvml *nvml);

/* Can take seconds. False if there is no GPU to read. */
bool nvml_start(struct nvml *nvml);
/* The library knows processes by their pids on the host, so only there can they be told. */
void nvml_read(struct nvml *nvml, uint64_t start_ns, uint64_t end_ns, bool by_process,
	       struct device_readings *readings);
