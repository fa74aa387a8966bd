/* The files that may hold probes: each is examined once, and kept while it is in use. */
#pragma once

#include "base/keyed.h"
#include "pipeline/span_intake.h"
#include "sandbox/probing.h"

struct probed_files {
	const struct sources *sources;
	struct span_intake *intake;
	struct span_functions *functions;
	bool has_selection;
	pid_t command_pid; /* or 0 */
	bool running; /* the recording has begun, so trouble is logged as it comes */

	struct keyed_table table;
	STAILQ_HEAD(, probed_file) queue;
	unsigned examining, attaching;
	struct probed_file *slots[PROBED_FILES];
	struct flood_guard {
		uint64_t counted_ns;
		int64_t spent; /* of the allowance */
		uint64_t pauses;
	} guard;
	uint64_t failed;
};

/* The probes of one file in one process, or in all. */
struct attachment {
	struct probed_file *file;
	pid_t pid; /* or 0 */
	struct file_sighting sighting; /* the latest, without its path */
	uint64_t handle; /* from the asking on; else 0 */
	bool asking, is_attached, failed;
	bool was_lost; /* with the prober, some time after `checked_ns` */
	uint64_t checked_ns;
	bool may_retry; /* when it is next seen */
};

struct probed_file {
	uint64_t key;
	struct probed_files *files;
	STAILQ_ENTRY(probed_file) link;
	char *path;
	bool examined, unread, replaced;
	uint64_t seen_ns;

	struct probe_sites shared_sites, private_sites; /* for all processes, and for each alone */
	VECTOR(struct attachment *) attachments; /* the first is for all */
	uint32_t slot; /* if it has sites */

	struct probe_hits counted;
	uint64_t paused_ns; /* 0 unless a flood has had its probes taken out */
	uint64_t resume_ns;
	bool resuming;
};

void probed_files_init(struct probed_files *files);
void probed_files_release(struct probed_files *files);

/* The process runs this file, or is about to. */
void probed_files_see(struct probed_files *files, const struct code_file *seen, pid_t pid);
/* Whether some file that was seen is still being examined or attached. */
bool probed_files_are_busy(const struct probed_files *files);

/* Lets go of files that have not been seen since `unseen_ns`. Call it every few seconds. */
void probed_files_sweep(struct probed_files *files, uint64_t unseen_ns);
void probed_files_report(const struct probed_files *files, gauge_fn *gauge, void *context);
