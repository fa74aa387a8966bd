/*
 * The daemon's side of the sandbox: it asks about files that it never touches itself.
 *
 * Every question gets exactly one answer, from the event loop and never from within the call, and
 * within a deadline. `result` is 0 or a negative errno. An answer's memory is valid during the
 * callback, which may ask further questions or close the file. Answers have been checked: counts,
 * order and string ends can be trusted.
 *
 * Any question may fail with -ETIMEDOUT, for a while, if its mount has stopped answering, or with
 * -ECHILD if no child can be kept alive.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <systemd/sd-event.h>

#include "base/log.h"
#include "binary/binary.h"
#include "process/container_state.h"
#include "process/labels.h"
#include "records.h"
#include "runtime/cpython_build.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct inspector;

struct inspector_options {
	bool source_lines;
	const char *const *debug_dirs; /* NULL-terminated, or NULL; copied */
	/* Optional, and may block: gets a dwz file, and gives a directory to free, or NULL. */
	char *(*fetch)(const char *build_id, void *context);
	void *fetch_context;
	uint64_t max_memory; /* see base/memory_budget.h */
};

/* Where a file was seen. All but the identity are hints, which whatever is opened must match. */
struct file_sighting {
	struct file_identity identity;
	uint32_t filesystem; /* the superblock's magic number; 0 if unknown */
	pid_t pid; /* in our PID namespace; may have exited */
	pid_t tid; /* its /proc entry still works after the main thread has exited */
	uint64_t start, end; /* the mapping, for map_files */
	uint32_t mount_namespace; /* the inode number */
	const char *path; /* from the root of that namespace, ignoring chroot; "" if unknown */
};

/* For a file that was found by its path rather than by BPF. */
struct file_identity file_identity_of(const struct stat *status);

struct file_facts {
	const char *build_id;
	struct cpython_build python;
};

/* A process whose JIT code is to be named. */
struct jit_process {
	pid_t pid, tid; /* in our PID namespace */
	pid_t own_pid; /* in its own, as the map's file name has it */
	uid_t uid;
	uint64_t start_ns; /* on CLOCK_MONOTONIC: with the pid, the process's identity */
	uint32_t mount_namespace;
};

typedef void opened_fn(int result, const struct file_facts *facts, void *context);
typedef void rules_fn(int result, const struct unwind_row *rows, size_t count, void *context);
/* Called for each address in turn, with `names` NULL on failure; index count - 1 is the last. */
typedef void names_fn(int result, size_t index, const struct code_names *names, void *context);
typedef void container_fn(int result, const struct container_names *names, void *context);

int inspector_new(sd_event *loop, const struct inspector_options *options, struct inspector **out,
		  struct error *error);
/* Drops the open questions unanswered, and ends its processes. */
void inspector_free(struct inspector *inspector);

/*
 * Opens the file, known from then on as `file_id`; FILE_ID_VDSO needs no sighting. -ENOEXEC means
 * that it is not ELF; -EBADMSG, that it crashed the reader and will not be tried again. After any
 * failure the id is closed.
 */
void inspector_open(struct inspector *inspector, uint64_t file_id,
		    const struct file_sighting *sighting, opened_fn *done, void *context);
/* Lets go of the file. It must have no open questions. */
void inspector_close(struct inspector *inspector, uint64_t file_id);

/*
 * These two need an opened file. -ESTALE if it has changed since; after any other failure it may be
 * closed and opened again. Slow names never delay rules.
 */
void inspector_rules(struct inspector *inspector, uint64_t file_id, uint64_t block, rules_fn *done,
		     void *context);
void inspector_names(struct inspector *inspector, uint64_t file_id, const uint64_t *offsets,
		     size_t count, names_fn *done, void *context);
/* The same for addresses as they were linked, which a separate debug file can answer by itself. */
void inspector_address_names(struct inspector *inspector, uint64_t file_id,
			     const uint64_t *addresses, size_t count, names_fn *done,
			     void *context);

/*
 * From the process's perf map as it stands now. -ENOENT if it has none, -EPERM if it is refused. A
 * name is NULL where the map has none. Code comes and goes here, so the answers do not keep.
 */
void inspector_jit_names(struct inspector *inspector, const struct jit_process *process,
			 const uint64_t *addresses, size_t count, names_fn *done, void *context);

/*
 * From the runtime's files, which may appear a moment after the container. `names` is never NULL:
 * with -ENOENT, the first 12 digits of the id and the pod's uid stand in for what is missing.
 */
void inspector_container_names(struct inspector *inspector, const struct cgroup_labels *labels,
			       container_fn *done, void *context);

/* What its processes have used, those that have ended included. */
uint64_t inspector_cpu_ns(const struct inspector *inspector);
void inspector_report(const struct inspector *inspector,
		      void (*gauge)(const char *name, uint64_t value, void *context),
		      void *context);
