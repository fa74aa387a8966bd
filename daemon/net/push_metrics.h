/* The counters of this host's `flamed push`, for Prometheus. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the flamed_push_* families, or nothing if no push has run in the last day. It looks in
 * push's default places: the service's, and beside the history in `output_dir`, which may be NULL.
 */
void push_metrics_add(struct buffer *text, const char *output_dir);
