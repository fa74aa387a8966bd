/* Numbers and durations as people type them. Each parser returns 0 or -EINVAL with a reason. */
#pragma once

#include <stdint.h>

#include "base/log.h"

int parse_unsigned(const char *text, uint64_t minimum, uint64_t maximum, uint64_t *value,
		   struct error *error);

/* TIME: 500ms, 10s, 1.5m, 2h, 7d, in any letter case; a bare number is seconds. Never zero. */
int parse_duration(const char *text, uint64_t *ns, struct error *error);

/* SIZE: 500, 64K, 1 GB, 1.5 GiB, in any letter case. Every prefix is a power of 1024. */
int parse_size(const char *text, uint64_t *bytes, struct error *error);
