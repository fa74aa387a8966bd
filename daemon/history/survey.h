/* What a history holds at this moment, and how much room it may take. */
#pragma once

#include "history/exports.h"

struct survey {
	struct catalog catalog; /* files known to be damaged have their `failure` set */
	struct ledger exports;
	uint64_t segment_bytes, export_bytes, allowed_bytes;
	bool disk_is_low;
};

int survey_take(struct history *history, struct survey *survey, struct error *error);
void survey_release(struct survey *survey);

/* Whether the header vouches for the file being ours. If not, it is never removed. */
static inline bool has_sound_header(const struct catalog_entry *entry)
{
	return entry->header.version != 0;
}
