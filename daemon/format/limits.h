/* The most that the readers accept. docs/formats.md states these. */
#pragma once

#include <stdint.h>

#define MIB (UINT64_C(1) << 20)

#define LIMIT_LINE_BYTES (64 * MIB)
#define LIMIT_STACK_DEPTH 1000000
#define LIMIT_VALUE_TYPES 64
/* A pprof file is held in memory while it is read; collapsed text streams through. */
#define LIMIT_PPROF_BYTES (1024 * MIB)
#define LIMIT_GUNZIPPED_BYTES (4096 * MIB)
/* Past this size, so high a ratio means a decompression bomb, and we stop early. */
#define LIMIT_ANY_RATIO_BYTES (256 * MIB)
#define LIMIT_GZIP_RATIO 200
/* Of what one input becomes in memory. */
#define LIMIT_PROFILE_BYTES (4096 * MIB)
