/* A profile's readings of resources. Members are ids, as in profile.h. */
#pragma once

#include <stdint.h>

/*
 * Stored in files. A name that ends in _ns is time that was used, and adds up. Any other is a
 * level: `value` is its mean over the reading and `peak` the highest that it reached.
 */
#define METRIC_PROCESS_CPU "process.cpu_ns" /* with the labels of a process */
#define METRIC_PROCESS_RSS "process.rss_bytes"
#define METRIC_CPU_BUSY "cpu.busy_ns" /* with LABEL_CPU */
/* With LABEL_DEVICE: for the whole device, or with a process's labels too for its part. */
#define METRIC_DEVICE_BUSY "device.busy_ns"
#define METRIC_DEVICE_MEMORY "device.memory_bytes"

/* Counts processes whose figures are missing: they ended in a flood, or there were too many. */
#define COUNTER_UNMETERED "unmetered_processes"

#define LABEL_CPU "cpu" /* its number */
#define LABEL_DEVICE "device" /* tells it from the host's others, as a PCI address does */
#define LABEL_DEVICE_NAME "device_name" /* its model or driver */
#define LABEL_ENGINE "engine" /* the part of a device that was busy, where it has several */

/* Readings of one metric and label set make a series, and do not overlap. */
struct profile_reading {
	int64_t start_ns; /* Unix time, on the same scale as the rows' */
	uint64_t duration_ns;
	uint64_t value, peak;
	uint32_t metric;
	uint32_t labels; /* a label set; without LABEL_PID, only SELECT's host applies to it */
};
