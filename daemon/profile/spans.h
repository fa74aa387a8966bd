/* A profile's spans: what signposts and --span-of measured. Members are ids, as in profile.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/hash.h"
#include "base/vector.h"

struct profile;

/* Stored in files: append only. All but the first are moments, with no duration. */
enum span_kind {
	SPAN_WHOLE,
	SPAN_EVENT,
	SPAN_UNMATCHED_BEGIN,
	SPAN_UNMATCHED_END,
	SPAN_KIND_COUNT,
};

/* A counter of begins, ends and events that were never delivered; followed by the cause. */
#define COUNTER_SPANS_DROPPED "spans_dropped."
/* Milliseconds for which a flood had probes taken out. What happened meanwhile is not counted. */
#define COUNTER_SPANS_PAUSED "spans_paused_ms"

struct profile_span {
	int64_t start_ns; /* Unix time, on the same scale as the rows' */
	uint64_t duration_ns;
	uint64_t id; /* the program's own number */
	uint32_t name;
	uint32_t message, end_message;
	uint32_t labels; /* a label set: of the thread that began it, with LABEL_TID */
	uint32_t end_tid; /* a number: the thread that ended it, if that was another */
	uint32_t kind; /* enum span_kind */
};

/* Spans that are not kept one by one: of one name, label set and kind, and within 0.8 % in length.
 */
struct span_tally {
	int64_t start_ns, end_ns; /* of the first to start and the last to end */
	uint64_t count, total_ns, max_ns;
	uint32_t name, labels, kind;
};

struct profile_spans {
	VECTOR(struct profile_span) list; /* in no order */
	VECTOR(struct span_tally) tallies;
	struct hash_table tally_index;
};

/* How many are kept one by one. Later ones are tallied, so counts and means stay exact. */
#define PROFILE_MAX_SPANS 2000000

void profile_add_span(struct profile *profile, const struct profile_span *span);
/* False once further spans are only tallied, and their messages need not be interned. */
bool profile_keeps_spans(const struct profile *profile);
/* Counts a span without keeping it. */
void profile_tally_span(struct profile *profile, const struct profile_span *span);
/* `tally->count` is not 0. */
void profile_add_tally(struct profile *profile, const struct span_tally *tally);

/* Whether it has any span, tally or dropped event. */
bool profile_has_spans(const struct profile *profile);

static inline int64_t time_after(int64_t start_ns, uint64_t duration_ns)
{
	int64_t end_ns;
	return __builtin_add_overflow(start_ns, duration_ns, &end_ns) ? INT64_MAX : end_ns;
}

static inline int64_t span_end(const struct profile_span *span)
{
	return time_after(span->start_ns, span->duration_ns);
}

static inline uint64_t count_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}
