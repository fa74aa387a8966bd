/*
 * Bounds what probes cost the host. Shedding saves the daemon's work but not the trap, so once the
 * traps have used up an allowance, the busiest file's probes are taken out for a while.
 */
#pragma once

#include "pipeline/probed_files.h"

/* Call it at least every second. */
void flood_guard_check(struct probed_files *files, uint64_t now_ns);
