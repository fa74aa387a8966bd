/* Putting one file's probes in and taking them out, and telling the user when that fails. */
#pragma once

#include "pipeline/probed_files.h"

/* Asks for its probes in a process, or with `pid` 0 in all. The next update attaches them. */
void probed_file_want(struct probed_file *file, const struct file_sighting *sighting, pid_t pid);
/* Attaches or detaches, as the file's state now calls for. */
void probed_file_update(struct probed_file *file);
/*
 * Detaches from processes that have ended, or from all if `is_unseen`, and checks on the rest.
 * Returns whether some question about the file is open.
 */
bool probed_file_sweep(struct probed_file *file, bool is_unseen);
uint64_t probed_file_count_attached(const struct probed_file *file);

void probed_file_refuse(struct probed_file *file, struct span_function *function,
			const char *reason);
void probed_file_refuse_sites(struct probed_file *file, const struct probe_sites *sites,
			      const char *reason);
