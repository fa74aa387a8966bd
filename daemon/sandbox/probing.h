/*
 * The inspector's questions about probes: which files a process runs, where in a file probes
 * belong, and having the prober put them there. inspector.h says how questions are answered.
 */
#pragma once

#include "probe/probe_sites.h"
#include "sandbox/inspector.h"

struct code_file {
	struct file_sighting sighting;
	uint32_t major, minor; /* these three as /proc/PID/maps shows them; 0 if found by path */
	uint64_t inode;
};

/* Called for each file, then once with `file` NULL and the result. */
typedef void code_file_fn(int result, const struct code_file *file, void *context);

/* The files whose code a process has mapped; or with `pid` 0, the one at `path`. */
void inspector_code_files(struct inspector *inspector, pid_t pid, const char *path,
			  code_file_fn *take, void *context);

#define MAX_SPAN_FUNCTIONS 64

struct probe_findings {
	struct probe_sites sites;
	const char
		*refusals[MAX_SPAN_FUNCTIONS]; /* NULL, or why that function cannot be followed */
};

typedef void findings_fn(int result, const struct probe_findings *findings, void *context);

/* In an opened file: its signposts, and those of the `count` functions that are not NULL. */
void inspector_find_probes(struct inspector *inspector, uint64_t file_id,
			   const char *const *functions, size_t count, findings_fn *done,
			   void *context);

/* How the prober is to attach some sites of one file. */
struct probe_order {
	uint32_t program_id;
	uint32_t use_links; /* rather than perf events */
	uint32_t file; /* for the cookies */
	pid_t pid; /* the one process to put them in, or 0 for all that map the file */
};

typedef void probed_fn(int result, void *context);

/* Returns the handle of the attachment, which lasts until it is detached or the file changes. */
uint64_t inspector_attach(struct inspector *inspector, const struct file_sighting *sighting,
			  const struct probe_order *order, const struct probe_sites *sites,
			  probed_fn *done, void *context);
/* These two only after the attaching has been answered. */
void inspector_detach(struct inspector *inspector, uint64_t handle);
/* Answers -EBADF if the attachment is gone. */
void inspector_check_attached(struct inspector *inspector, uint64_t handle, probed_fn *done,
			      void *context);
