/* Expiry, thinning and compaction. Each step returns 1 if it acted, 0 if it was not due. */
#include <errno.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "history/survey.h"

/* Merging this many at a time writes each sample about three times in all. */
#define MERGE_FACTOR 8
/* These bound what a short query has to read, and the memory that a merge takes. */
#define MERGED_MAX_NS (65 * 60 * NS_PER_SECOND)
#define MERGED_MAX_BODY_BYTES ((uint64_t)12 << 20)

struct tidying {
	struct history *history;
	const struct survey *survey;
	const struct catalog_entry *files;
	size_t count;
	int64_t age_clock_ns;
	struct error *error;
};

static int remove_file(struct tidying *tidying, int dir_fd, const char *name)
{
	int r = tidying->history->disk->remove(dir_fd, name);
	if (r < 0)
		return error_set(tidying->error, r, "cannot remove %s: %s", name, strerror(-r));
	return 1;
}

static int remove_segment(struct tidying *tidying, const struct catalog_entry *file)
{
	return remove_file(tidying, tidying->history->segments_fd,
			   segment_name(file->first_slot, file->last_slot).text);
}

/* Finding a file damaged is a step too: it stays as it is, and later steps go round it. */
static int load(struct tidying *tidying, const struct catalog_entry *file, struct segment **out)
{
	int r = catalog_load(tidying->history->segments_fd, file, out, tidying->error);
	if ((r != -EBADMSG && r != -EIO) ||
	    !damage_list_add(&tidying->history->damaged, file->first_slot, file->last_slot))
		return r;
	log_warning("%s; the rest of the history is unaffected", tidying->error->text);
	return 1;
}

/* What a compaction that was cut short left behind. */
static int remove_replaced(struct tidying *tidying)
{
	for (size_t i = 0; i + 1 < tidying->count; i++) {
		const struct catalog_entry *file = &tidying->files[i];
		if (file->failure || file[1].last_slot > file->last_slot ||
		    !has_sound_header(file + 1))
			continue;
		AUTO_PTR(segment) proof = NULL;
		int r = load(tidying, file, &proof);
		return r != 0 ? r : remove_segment(tidying, file + 1);
	}
	return 0;
}

static bool is_older(const struct tidying *tidying, int64_t age_clock_ns, uint64_t limit_ns)
{
	return tidying->age_clock_ns - age_clock_ns > (int64_t)limit_ns;
}

static int expire_segments(struct tidying *tidying)
{
	int r = 0;
	for (size_t i = 0; i < tidying->count && r >= 0; i++) {
		const struct catalog_entry *file = &tidying->files[i];
		if (has_sound_header(file) && is_older(tidying, file->header.age_clock_ns,
						       tidying->history->limits.max_age_ns))
			r = remove_segment(tidying, file);
	}
	return r;
}

static uint64_t excess_bytes(const struct survey *survey)
{
	uint64_t used = survey->segment_bytes + survey->export_bytes;
	return used > survey->allowed_bytes ? used - survey->allowed_bytes : 0;
}

/* The latest interval's always stay, so that the links lead somewhere. */
static int expire_exports(struct tidying *tidying)
{
	const struct ledger *exports = &tidying->survey->exports;
	const struct history_limits *limits = &tidying->history->limits;
	uint64_t keep_ns = limits->keep_exports_ns < limits->max_age_ns ? limits->keep_exports_ns
									: limits->max_age_ns;
	uint64_t freed = 0;
	int r = 0;
	vector_for_each (file, exports) {
		if (r < 0 || file->age_clock_ns == exports->items[exports->count - 1].age_clock_ns)
			break;
		if (freed >= excess_bytes(tidying->survey) &&
		    !is_older(tidying, file->age_clock_ns, keep_ns))
			continue;
		r = remove_file(tidying, tidying->history->output_fd, file->name);
		freed += file->disk_bytes;
	}
	return r;
}

/* The new file is in place before an old one goes, and readers count no slot twice. */
static int rewrite(struct tidying *tidying, const struct catalog_entry *files, size_t count,
		   enum thinning thinning)
{
	AUTO_PTR(segment) merged = segment_new();
	for (size_t i = 0; i < count; i++) {
		AUTO_PTR(segment) part = NULL;
		int r = load(tidying, &files[i], &part);
		if (r != 0)
			return r;
		segment_append(merged, part, thinning);
	}
	int r = history_save(tidying->history, merged, COMPRESS_WELL, tidying->error);
	for (size_t i = 0; i < count && r >= 0; i++)
		if (files[i].first_slot != merged->slots.items[0].number ||
		    files[i].last_slot != merged->slots.items[merged->slots.count - 1].number)
			r = remove_segment(tidying, &files[i]);
	return r < 0 ? r : 1;
}

static uint64_t longest_merged_ns(const struct history_limits *limits)
{
	/* A file expires as a whole. */
	uint64_t share_ns = limits->max_age_ns / 8;
	return share_ns < MERGED_MAX_NS ? share_ns : MERGED_MAX_NS;
}

/* How many files from `first` on are worth merging now; 0 if it is better to wait for more. */
static size_t run_to_merge(const struct tidying *tidying, size_t first)
{
	const struct catalog_entry *files = tidying->files + first;
	int64_t start_ns = files->header.age_clock_ns - (int64_t)files->header.covered_ns;
	uint64_t body_bytes = 0;
	double total_ns = 0;
	double longest_ns = 0;
	bool full = false;
	size_t count = 0;
	for (; first + count < tidying->count; count++) {
		const struct segment_header *header = &files[count].header;
		if (files[count].failure || header->thinning != files->header.thinning)
			break;
		body_bytes += header->body_size;
		full = body_bytes > cap_within(tidying->history->limits.max_memory,
					       MERGED_MAX_BODY_BYTES) ||
		       header->age_clock_ns - start_ns >
			       (int64_t)longest_merged_ns(&tidying->history->limits);
		if (full)
			break;
		double covered_ns = (double)header->covered_ns;
		total_ns += covered_ns;
		longest_ns = covered_ns > longest_ns ? covered_ns : longest_ns;
	}
	return count > 1 && total_ns >= longest_ns * (full ? 1.5 : MERGE_FACTOR - 0.5) ? count : 0;
}

static int compact(struct tidying *tidying)
{
	for (size_t first = 0; first < tidying->count; first++) {
		size_t count = run_to_merge(tidying, first);
		if (count)
			return rewrite(tidying, tidying->files + first, count, THINNING_NONE);
	}
	return 0;
}

/*
 * Takes the next step of detail from the oldest of the files that have the most. The newest tenth
 * of the allowance is spared, so that a host always under pressure still has its last minutes
 * whole.
 */
static int thin(struct tidying *tidying)
{
	const struct catalog_entry *chosen = NULL;
	uint64_t newer_bytes = 0;
	for (size_t i = tidying->count; i-- > 0;) {
		const struct catalog_entry *file = &tidying->files[i];
		if (file->failure)
			continue;
		newer_bytes += file->disk_bytes;
		if (newer_bytes > tidying->survey->allowed_bytes / 10 &&
		    file->header.thinning < THINNING_MOST &&
		    (!chosen || file->header.thinning <= chosen->header.thinning))
			chosen = file;
	}
	return chosen ? rewrite(tidying, chosen, 1, chosen->header.thinning + 1) : 0;
}

static int relieve_pressure(struct tidying *tidying)
{
	int r = excess_bytes(tidying->survey) ? thin(tidying) : 0;
	if (r != 0 || !excess_bytes(tidying->survey))
		return r;
	for (size_t i = 0; i + 1 < tidying->count; i++)
		if (has_sound_header(&tidying->files[i]))
			return remove_segment(tidying, &tidying->files[i]);
	return 0;
}

int history_tidy(struct history *history, int64_t age_clock_ns, struct error *error)
{
	static int (*const steps[])(struct tidying *) = {
		remove_replaced, expire_segments, expire_exports, compact, relieve_pressure,
	};

	AUTO(survey) survey = {};
	int r = survey_take(history, &survey, error);
	struct tidying tidying = { .history = history,
				   .survey = &survey,
				   .files = survey.catalog.entries.items,
				   .count = survey.catalog.entries.count,
				   .age_clock_ns = age_clock_ns,
				   .error = error };
	for (size_t i = 0; i < ARRAY_SIZE(steps) && r == 0; i++)
		r = steps[i](&tidying);
	return r;
}
