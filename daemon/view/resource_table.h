/* What `report --resources` says: what each process used, and how busy each CPU and device was. */
#pragma once

#include <jansson.h>

#include "view/table_text.h"

/* A sum of readings of one metric. */
struct resource_use {
	double amount; /* of time; or of a level, times its nanoseconds */
	double duration_ns; /* 0 if there was no reading */
	uint64_t peak;
};

/* A process, a CPU, a device, or a process's part of a device. */
struct resource_row {
	const char *host, *pid, *comm, *cpu, *device, *device_name; /* "" where they do not apply */
	const char *engine; /* of a device: the one that `busy` is of, the busiest */
	struct resource_use busy, memory;
};
DEFINE_VECTOR(resource_rows, struct resource_row);

/* Its strings are the profile's. CPUs are in the order of their numbers, others busiest first. */
struct resource_table {
	struct resource_rows processes, cpus, devices, device_processes;
	uint64_t unmetered; /* processes whose end was missed */
	bool several_hosts;
};

void resource_table_build(struct resource_table *table, const struct profile *profile);
void resource_table_release(struct resource_table *table);

/* `limit` applies to processes. */
void resource_table_print(const struct resource_table *table, const struct printer *printer,
			  size_t limit);
void resource_table_add_json(const struct resource_table *table, json_t *root, size_t limit);

/* The mean of a level, or for time the share of one CPU or device. */
static inline double resource_mean(const struct resource_use *usage)
{
	return usage->duration_ns > 0 ? usage->amount / usage->duration_ns : 0;
}
