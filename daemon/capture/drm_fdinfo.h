/* The usage statistics that a DRM driver prints in /proc/PID/fdinfo for each client of a device. */
#pragma once

#include <stdbool.h>

#include "capture/device_reading.h"

#define DRM_MAX_ENGINES 24

/* A driver counts an engine's time, its cycles, or both. */
struct drm_engine {
	char name[32];
	uint64_t busy_ns, cycles, total_cycles, max_hz;
	uint64_t capacity; /* how many engines share the name */
	bool has_time, has_cycles;
};

struct drm_fdinfo {
	struct device device;
	uint64_t client_id;
	bool has_client_id, has_memory;
	uint64_t memory_bytes; /* resident, in all regions */
	unsigned engine_count;
	struct drm_engine engines[DRM_MAX_ENGINES];
};

/* Changes `text`. False if it names no driver. Lines that make no sense are skipped. */
bool drm_fdinfo_parse(char *text, struct drm_fdinfo *info);

/*
 * How long the engine was busy between two looks, as a mean over its capacity. A counter may fall
 * back for a while, and is then raised in `now` to where it stood.
 */
uint64_t drm_engine_advance(const struct drm_engine *before, struct drm_engine *now,
			    uint64_t elapsed_ns);
