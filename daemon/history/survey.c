#include "history/survey.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"

/* Even a disk that was too full from the start spares this much, or 1 % of itself if less. */
#define SMALLEST_ALLOWANCE ((uint64_t)64 << 20)

/*
 * We never grow into the free reserve. When others eat into it we keep the size that we had,
 * since the hours in which a disk filled up are the ones that someone will ask about.
 */
static void find_allowance(struct history *history, const struct disk_space *space,
			   struct survey *survey)
{
	uint64_t used = survey->segment_bytes + survey->export_bytes;
	uint64_t reserve = space->total / 100 * history->limits.keep_free_percent;
	uint64_t room = MAX(used + space->available, reserve) - reserve;
	survey->disk_is_low = space->available < reserve;
	if (!survey->disk_is_low || !history->ceiling_bytes)
		history->ceiling_bytes = used;

	room = MAX(MAX(room, history->ceiling_bytes), MIN(SMALLEST_ALLOWANCE, space->total / 100));
	/* Some network file systems report no size. */
	survey->allowed_bytes = MIN(history->limits.max_bytes, space->total ? room : UINT64_MAX);
}

int survey_take(struct history *history, struct survey *survey, struct error *error)
{
	struct disk_space space;
	int r = catalog_read(history->segments_fd, 0, &survey->catalog);
	if (r == 0)
		r = ledger_read(history, &survey->exports);
	if (r == 0)
		r = history->disk->measure(history->segments_fd, &space);
	if (r != 0)
		return error_set(error, r, "cannot list the history: %s", strerror(-r));

	vector_for_each (entry, &survey->catalog.entries) {
		if (entry->failure)
			entry->header = (struct segment_header){};
		else
			survey->segment_bytes += entry->disk_bytes;
		if (damage_list_has(&history->damaged, entry->first_slot, entry->last_slot))
			entry->failure = -EBADMSG;
	}
	vector_for_each (entry, &survey->exports)
		survey->export_bytes += entry->disk_bytes;
	find_allowance(history, &space, survey);
	return 0;
}

void survey_release(struct survey *survey)
{
	catalog_release(&survey->catalog);
	ledger_release(&survey->exports);
}

static void add_to_summary(struct history_summary *summary, const struct segment_header *header)
{
	if (!summary->end_ns || header->start_ns < summary->start_ns)
		summary->start_ns = header->start_ns;
	if (header->end_ns > summary->end_ns)
		summary->end_ns = header->end_ns;
	summary->covered_ns += header->covered_ns;
	summary->thinned_ns += header->thinning ? header->covered_ns : 0;
	summary->newest_end_ns = header->end_ns;
	summary->newest_age_clock_ns = header->age_clock_ns;
}

static uint64_t reach(const struct history *history, const struct survey *survey, uint64_t bytes,
		      uint64_t covered_ns)
{
	double ns = bytes ? (double)survey->allowed_bytes / (double)bytes * (double)covered_ns : 0;
	return ns < (double)history->limits.max_age_ns ? (uint64_t)ns : history->limits.max_age_ns;
}

int history_summarize(struct history *history, struct history_summary *summary, struct error *error)
{
	AUTO(survey) survey = {};
	int r = survey_take(history, &survey, error);
	if (r < 0)
		return r;

	*summary = (struct history_summary){ .bytes = survey.segment_bytes,
					     .export_bytes = survey.export_bytes,
					     .allowed_bytes = survey.allowed_bytes,
					     .disk_is_low = survey.disk_is_low };
	uint64_t bytes[2] = {}; /* in full detail, and thinned */
	uint64_t counted_through = 0;
	vector_for_each (entry, &survey.catalog.entries) {
		summary->files++;
		summary->unreadable_files += entry->failure != 0;
		summary->last_slot = MAX(summary->last_slot, entry->last_slot);
		if (!has_sound_header(entry) || entry->last_slot <= counted_through)
			continue;
		counted_through = entry->last_slot;
		add_to_summary(summary, &entry->header);
		bytes[entry->header.thinning != 0] +=
			entry->header.stored_size + sizeof(entry->header);
	}
	summary->reach_ns = reach(history, &survey, bytes[0] + bytes[1], summary->covered_ns);
	summary->full_detail_reach_ns =
		reach(history, &survey, bytes[0], summary->covered_ns - summary->thinned_ns);
	return 0;
}
