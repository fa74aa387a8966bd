/* The names of JIT code, from a /tmp/perf-PID.map: lines of "START SIZE name". Runs in the reader.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

/* A map that outgrows this forgets its oldest entries. */
#define PERF_MAP_MEMORY (16u << 20)

struct perf_map;

struct perf_map *perf_map_new(void);
void perf_map_free(struct perf_map *map);
DEFINE_AUTO_PTR(perf_map);

/* Reads the whole lines that were added since the last call, or all of a rewritten file. */
int perf_map_update(struct perf_map *map, int fd);

/* From the latest entry that covers the address, or NULL. Valid until the next update. */
const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *start);

size_t perf_map_memory(const struct perf_map *map);
