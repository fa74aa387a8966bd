/* Profiles with spans, samples and readings at chosen times, which count from the profile's start.
 */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

#define RIG_START_NS INT64_C(1700000000000000000)
#define RIG_PERIOD_NS 100

/* Of wall time. */
static inline struct profile *rig_profile(void)
{
	struct profile *profile = profile_new();
	profile_add_value_type(profile, "samples", "count");
	profile_add_value_type(profile, "wall", "nanoseconds");
	profile->start_ns = RIG_START_NS;
	profile->period_ns = RIG_PERIOD_NS;
	return profile;
}

/* From "pid=1 tid=2". */
static inline uint32_t rig_labels(struct profile *profile, const char *text)
{
	struct profile_label labels[8];
	size_t count = 0;
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy; rest; count++) {
		labels[count].key = profile_intern_string(profile, strsep(&rest, "="));
		labels[count].value = profile_intern_string(profile, strsep(&rest, " "));
	}
	return profile_intern_labels(profile, labels, count);
}

/* With `from` equal to `to`, an event. The result is valid until the next span is added. */
static inline struct profile_span *rig_span(struct profile *profile, const char *labels,
					    const char *name, uint64_t id, int64_t from, int64_t to)
{
	struct profile_span span = { RIG_START_NS + from, to - from, id };
	span.name = profile_intern_string(profile, name);
	span.labels = rig_labels(profile, labels);
	span.kind = from == to ? SPAN_EVENT : SPAN_WHOLE;
	profile_add_span(profile, &span);
	return &profile->spans.list.items[profile->spans.list.count - 1];
}

static inline void rig_sample(struct profile *profile, const char *labels, int64_t time,
			      int64_t ticks)
{
	struct profile_row row = { RIG_START_NS + time, profile_intern_stack(profile, NULL, 0),
				   rig_labels(profile, labels) };
	profile_add(profile, &row, (int64_t[]){ ticks, ticks * RIG_PERIOD_NS });
}

static inline void rig_reading(struct profile *profile, const char *labels, const char *metric,
			       int64_t from, int64_t to, uint64_t value, uint64_t peak)
{
	struct profile_reading reading = { RIG_START_NS + from, to - from, value, peak };
	reading.metric = profile_intern_string(profile, metric);
	reading.labels = rig_labels(profile, labels);
	vector_push(&profile->readings, reading);
}
