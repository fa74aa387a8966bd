/* GPUs and NPUs with a DRM driver: what each process uses, from the descriptors that it holds. */
#pragma once

#include <stdbool.h>

#include "capture/device_reading.h"

struct drm;

/* Whether the kernel has any such device. */
bool drm_has_devices(void);

/* `proc` is where /proc is, and must outlive it. */
struct drm *drm_new(const char *proc);
void drm_free(struct drm *drm);

/* Looks through these processes' descriptors for devices, which is slow. */
void drm_search(struct drm *drm, const struct id_vector *pids);
/* Reads the descriptors that were found. A client's first reading starts when it is first read. */
void drm_read(struct drm *drm, uint64_t now_ns, struct device_readings *readings);
