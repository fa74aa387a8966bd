/* Who used the CPU when: totals for each step of a range, by service or by a label. */
#pragma once

#include <jansson.h>

#include "history/range.h"
#include "history/segment.h"
#include "profile/profile.h"
#include "profile/select.h"

/* Not a label: a sample's pod, or else its container, its unit or its comm. */
#define GROUP_BY_SERVICE "service"

struct activity;

/*
 * The length of `range` chooses the step; an open end is now. `group_by` is a label's key, or NULL
 * for the service. It and `selection`, which may be NULL, outlive the result.
 */
struct activity *activity_new(struct time_range range, const char *group_by,
			      const struct selection *selection);
void activity_free(struct activity *activity);
DEFINE_AUTO_PTR(activity);

/* Slots come in the order of their numbers. */
void activity_add_slot(struct activity *activity, const struct segment *segment,
		       const struct slot *slot);
/* Instead of slots: one value of the rows in the range. Rows without a time count in no step. */
void activity_add_profile(struct activity *activity, const struct profile *profile, unsigned value);

/* The timeline of docs/protocol.md. The caller drops it with json_decref(). */
json_t *activity_describe(const struct activity *activity);
