#include "profile/profile.h"

/* Each doubling of the length is cut into 2^7 buckets. */
#define BUCKET_BITS 7

bool profile_keeps_spans(const struct profile *profile)
{
	return profile->spans.list.count < PROFILE_MAX_SPANS;
}

void profile_add_span(struct profile *profile, const struct profile_span *span)
{
	if (profile_keeps_spans(profile))
		vector_push(&profile->spans.list, *span);
	else
		profile_tally_span(profile, span);
}

void profile_tally_span(struct profile *profile, const struct profile_span *span)
{
	struct span_tally tally = {
		.start_ns = span->start_ns,
		.end_ns = span_end(span),
		.count = 1,
		.total_ns = span->duration_ns,
		.max_ns = span->duration_ns,
		.name = span->name,
		.labels = span->labels,
		.kind = span->kind,
	};
	profile_add_tally(profile, &tally);
}

/* The shortest length that shares its bucket. */
static uint64_t bucket_of(uint64_t length_ns)
{
	int dropped = 63 - __builtin_clzll(length_ns | 1) - BUCKET_BITS;
	return dropped > 0 ? length_ns >> dropped << dropped : length_ns;
}

static void add_to(struct span_tally *sum, const struct span_tally *tally)
{
	if (tally->start_ns < sum->start_ns)
		sum->start_ns = tally->start_ns;
	if (tally->end_ns > sum->end_ns)
		sum->end_ns = tally->end_ns;
	if (tally->max_ns > sum->max_ns)
		sum->max_ns = tally->max_ns;
	sum->count = count_sum(sum->count, tally->count);
	sum->total_ns = count_sum(sum->total_ns, tally->total_ns);
}

void profile_add_tally(struct profile *profile, const struct span_tally *tally)
{
	struct profile_spans *spans = &profile->spans;
	uint64_t bucket = bucket_of(tally->max_ns);
	uint64_t hash = hash_pair(bucket * SPAN_KIND_COUNT + tally->kind,
				  (uint64_t)tally->name << 32 | tally->labels);
	hash_for_each_match (id, &spans->tally_index, hash) {
		struct span_tally *known = &spans->tallies.items[id];
		if (known->name == tally->name && known->labels == tally->labels &&
		    known->kind == tally->kind && bucket_of(known->max_ns) == bucket) {
			add_to(known, tally);
			return;
		}
	}
	hash_insert(&spans->tally_index, hash, spans->tallies.count);
	vector_push(&spans->tallies, *tally);
}

bool profile_has_spans(const struct profile *profile)
{
	return profile->spans.list.count || profile->spans.tallies.count ||
	       profile_counted(profile, COUNTER_SPANS_DROPPED);
}
