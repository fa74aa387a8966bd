/*
 * The names of the places in code that samples have hit. New places are gathered, and the
 * inspector is asked about them in batches. The kernel answers for its own at once.
 */
#pragma once

#include "capture/kernel_names.h"
#include "pipeline/files.h"
#include "profile/profile.h"

/* What addresses count from: a file's id, a process's key for its JIT code, or this. */
#define SPACE_KERNEL 2

enum site_kind {
	SITE_NAMED,
	SITE_UNNAMED, /* it has a frame all the same, such as [libfoo.so+0x10] */
	SITE_AWAITS_PERF_MAP, /* JIT code of a process that has not written a map, so far */
};

struct site_key {
	uint64_t space, address;
};

struct site {
	struct site_key key;
	uint64_t valid_until_ns; /* for samples up to then; 0 before the first answer */
	uint32_t frame; /* the function's, in the dictionary; those that it inlines follow */
	uint8_t depth;
	uint8_t kind; /* enum site_kind */
	bool asked;
	bool used; /* since the last sites_age() */
};

struct sites {
	const struct sources *sources;
	struct files *files;
	struct profile *dictionary; /* has no rows */
	uint64_t generation; /* rises when the dictionary is replaced */
	VECTOR(struct site) table;
	struct hash_table index;
	struct keyed_table batches;
	struct keyed_table questions;
	uint64_t asked, answers;
	size_t max_bytes;
	struct kernel_names kernel;
	bool warned_of_kernel;
};

void sites_init(struct sites *sites, const struct sources *sources, struct files *files,
		uint64_t max_memory);
void sites_release(struct sites *sites);

/* Only a hint, that those with only a key are about to be found. Their loads then overlap. */
void sites_prefetch(const struct sites *sites, const struct site *wanted, size_t count);
/*
 * The site, if it has a name that holds at this time; valid until the next call. Otherwise NULL,
 * and the site is in the next batch. `process` is given for JIT code alone.
 */
const struct site *sites_find(struct sites *sites, struct site_key key, uint64_t time_ns,
			      const struct jit_process *process);
/* For a sample that cannot wait any longer: one frame, without a name. */
struct site sites_stand_in(struct sites *sites, struct site_key key, bool jit);

enum urgency {
	ASK_ALL,
	ASK_IF_NEW, /* put off once a file has been open for a while, and its hot code is named */
	ASK_IF_ABANDONED, /* put off until the file's last process has ended */
};

/* Sends the batches whose files are open. Fewer and larger questions cost less. */
void sites_ask(struct sites *sites, enum urgency urgency);
static inline bool sites_await_answers(const struct sites *sites)
{
	return sites->questions.count > 0;
}
/* Whether names should no longer be put off, since waiting samples would lose theirs. */
bool sites_are_filling(const struct sites *sites);
/* Starts afresh if the names have outgrown their cap. */
void sites_trim(struct sites *sites);
/* Or if many have gone unused since the last call, as when their programs have ended. */
void sites_age(struct sites *sites);
void sites_report(const struct sites *sites, gauge_fn *gauge, void *context);

/* What JIT code is called when no perf map names it. */
#define UNNAMED_JIT "[jit]"
