/* WHEN and RANGE: times as people type them, which are local and honour TZ. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

/* Unix time, half-open. An end that is 0 is open. */
struct time_range {
	int64_t since_ns, until_ns;
};
#define ALL_TIME ((struct time_range){})

/*
 * Either text may be NULL. `03:12` is its latest occurrence before `now_ns`, and as `until` the
 * first after `since`. Returns 0, or -EINVAL with the reason.
 */
int time_range_parse(const char *since, const char *until, int64_t now_ns, struct time_range *range,
		     struct error *error);

/* WHEN..WHEN, where an empty second half is open. */
int time_range_parse_pair(const char *text, int64_t now_ns, struct time_range *range,
			  struct error *error);

/* Makes `span` reach over another. A zeroed one is empty here. */
void time_range_widen(struct time_range *span, int64_t start_ns, int64_t end_ns);

struct time_text {
	char text[128];
};

/* "2026-12-25 03:10:00 +01:00" */
struct time_text time_text(int64_t unix_ns);
/* "2026-12-25 03:10:00 to 03:15:00 +01:00" */
struct time_text time_range_text(int64_t since_ns, int64_t until_ns);
/* "45 s", "12 min", "3.5 h", "7 days" */
struct time_text time_span_text(uint64_t ns);
