/* The files that samples have run in: opening them, loading their rules, and letting them go. */
#pragma once

#include "base/keyed.h"
#include "capture/raw_sample.h"
#include "capture/rule_store.h"
#include "pipeline/sources.h"

struct files {
	const struct sources *sources;
	struct rule_store rules;
	struct keyed_table table;
	uint64_t answers, open_count, opened, failed, forgotten;
};

struct file {
	uint64_t id;
	struct files *files;
	char *path, *build_id;
	struct file_sighting sighting; /* the latest */
	pid_t asked_pid; /* the sighting that is being opened */
	pid_t resident_pid; /* the latest that was not short-lived, which keeps the file open too */
	bool opening, open, not_elf;
	bool names_put_off;
	bool is_leaving; /* to be closed as soon as those names are in */
	unsigned questions, failures;
	uint64_t opened_ns, used_ns;
	uint64_t retry_ns; /* after a failure, samples up to this time go without the file */
	struct u64_vector asked_blocks;
	struct u64_vector refused_blocks; /* cached as unreadable until the retry */
};

void files_init(struct files *files, const struct sources *sources, uint64_t rule_rows);
void files_release(struct files *files);

void files_announce(struct files *files, const struct file_record *record, size_t size);
/* Notes where the sample saw its files, and starts opening the new ones while it still can. */
void files_see(struct files *files, const struct raw_sample *sample,
	       const struct jit_process *process);

static inline struct file *files_find(const struct files *files, uint64_t id)
{
	return keyed_find(&files->table, id);
}

enum file_access { FILE_READY, FILE_WAIT, FILE_UNAVAILABLE };

/* Whether the inspector can be asked about the file for a sample. Opens it if need be. */
enum file_access file_access(struct file *file, uint64_t sample_ns);
/* Ends a question that was counted in `questions`. */
void file_answered(struct file *file, int result);

/* Gets a block of rules into the cache: FILE_READY if it is there now. */
enum file_access files_load_rules(struct files *files, uint64_t id, uint64_t block,
				  uint64_t sample_ns);

/* Whether the file is about to be closed, its last process having ended. */
bool file_is_abandoned(const struct file *file, uint64_t now_ns);
/* Closes and forgets idle files. Call it every few seconds. Returns whether any is leaving. */
bool files_sweep(struct files *files, uint64_t now_ns);
void files_report(const struct files *files, gauge_fn *gauge, void *context);
