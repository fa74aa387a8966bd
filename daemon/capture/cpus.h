/* Sets of CPUs, written as the kernel writes them: "0-3,8". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

#define CPUS_MAX 8192
#define CPUS_DIRECTORY "/sys/devices/system/cpu"

struct cpus {
	uint64_t bits[CPUS_MAX / 64];
};

static inline bool cpus_has(const struct cpus *cpus, unsigned cpu)
{
	return cpu < CPUS_MAX && (cpus->bits[cpu / 64] >> cpu % 64 & 1);
}

/* Returns 0 or -EINVAL. */
int cpus_parse(const char *list, struct cpus *cpus, struct error *error);

/* Reads a file such as `online` in `directory`. One that is missing or unreadable is empty. */
void cpus_read(const char *directory, const char *name, struct cpus *cpus);

/*
 * The CPUs to sample whenever they are online: those in `list`, which must exist, or with no list
 * all but the isolated and nohz_full ones, whose users want no timer interrupts.
 */
int cpus_choose(const char *directory, const char *list, struct cpus *cpus, struct error *error);
