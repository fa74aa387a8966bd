/* When a push acts: it waits for an interval, then for its moment, and pauses after a failure. */
#pragma once

#include "net/push_settings.h"

/* Runs until a signal, or with `once` until nothing is left or sending fails. Logs its errors. */
enum exit_status push_run(const struct push_settings *settings, const char *output_dir, bool once);

/* How long to wait after `failures` in a row: at most `longest_ns`. `chance` is in [0, 1). */
uint64_t push_backoff_ns(unsigned failures, uint64_t longest_ns, double chance);
