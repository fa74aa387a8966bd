/* What a GPU or an NPU did in a stretch of time. */
#pragma once

#include "base/vector.h"

struct device {
	char id[48]; /* its PCI address, or else its driver */
	char name[96];
};

struct device_reading {
	struct device device;
	char engine[32]; /* or "" */
	enum { DEVICE_BUSY, DEVICE_MEMORY } kind;
	uint32_t pid; /* 0 for the whole device */
	uint64_t start_ns, end_ns; /* monotonic */
	uint64_t value; /* nanoseconds or bytes */
};
DEFINE_VECTOR(device_readings, struct device_reading);
