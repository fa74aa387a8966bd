/* Unwind rules by linked address, as each source of rules gives them. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"
#include "unwind_rule.h"

/* From `start` up to, but without, `end`. */
struct address_range {
	uint64_t start, end;
};

static inline bool range_holds(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static inline struct address_range range_common(struct address_range a, struct address_range b)
{
	return (struct address_range){ a.start > b.start ? a.start : b.start,
				       a.end < b.end ? a.end : b.end };
}

struct rule_span {
	struct address_range range;
	struct unwind_rule rule;
};

/* In rising order, without overlaps, and perhaps with holes. */
DEFINE_VECTOR(rule_spans, struct rule_span);

/* Adds the part of `range` that lies after the last span. */
static inline void rule_spans_add(struct rule_spans *spans, struct address_range range,
				  const struct unwind_rule *rule)
{
	struct rule_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;

	if (last && range.start < last->range.end)
		range.start = last->range.end;
	if (range.start >= range.end)
		return;
	if (last && last->range.end == range.start && !memcmp(&last->rule, rule, sizeof(*rule)))
		last->range.end = range.end;
	else
		vector_push(spans, (struct rule_span){ range, *rule });
}

static inline void rule_spans_add_kind(struct rule_spans *spans, struct address_range range,
				       enum unwind_kind kind)
{
	rule_spans_add(spans, range, &(struct unwind_rule){ .kind = kind });
}

/* How many of a vector's items, sorted by `member`, have it at or below `key`. */
#define count_up_to(v, member, key)                                                                \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = (v)->count; low_ < high_;) {                                   \
			size_t middle_ = low_ + (high_ - low_) / 2;                                \
			if ((v)->items[middle_].member <= (key))                                   \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

/* Adds the part of `from` that lies within `wanted`. */
static inline void rule_spans_copy(struct rule_spans *spans, const struct rule_spans *from,
				   struct address_range wanted)
{
	for (size_t i = count_up_to(from, range.end, wanted.start);
	     i < from->count && from->items[i].range.start < wanted.end; i++)
		rule_spans_add(spans, range_common(from->items[i].range, wanted),
			       &from->items[i].rule);
}

/* For qsort, on items whose first member is a uint64_t. */
static inline int compare_first_address(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a;
	uint64_t right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}
