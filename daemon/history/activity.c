#include "history/activity.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "base/pool.h"
#include "base/text.h"

#define MOST_STEPS 360
#define MOST_GROUPS 100000
#define LISTED_SERIES 10
#define LISTED_VALUES 500
/* A rate from less than this is mostly noise. */
#define SHORTEST_STEP_NS (500 * NS_PER_MS)
#define FEWEST_TICKS_IN_STEP 25

/* Samples without the label, and those past MOST_GROUPS. */
#define NO_GROUP 0

static const char *const service_keys[] = { LABEL_POD, LABEL_CONTAINER, LABEL_UNIT, LABEL_COMM };

struct step {
	int64_t start_ns, end_ns;
	uint64_t covered_ns;
};

/* One value of one label. */
struct group {
	int64_t present; /* the weight of the samples that have it, selected or not */
	int64_t stacked; /* of the selected ones that are grouped under it */
	size_t last_cell; /* plus one */
};

struct cell {
	uint32_t step, group;
	int64_t weight;
};

/* What a label set counts towards. */
struct membership {
	bool selected;
	uint32_t group, by_key[ARRAY_SIZE(service_keys)];
};

struct labelled {
	const struct tables *tables; /* or else */
	const struct profile *profile;
	uint32_t labels;
};

struct activity {
	struct time_range range;
	const char *group_by;
	const struct selection *selection;
	int64_t step_ns, last_bucket;

	VECTOR(struct step) steps;
	struct pool names; /* of each group: the key, a NUL and the value */
	VECTOR(struct group) groups;
	VECTOR(struct cell) cells;

	/* For the segment that holds these slots, or for the profile. */
	uint64_t first_slot, last_slot;
	struct id_vector places; /* by label set: in `memberships`, plus one */
	VECTOR(struct membership) memberships;
};

static int64_t round_step(int64_t least_ns)
{
	static const int64_t steps_ms[] = {
		10,    20,    50,    100,    200,    500,    1000,    2000,    5000,	 10000,
		20000, 30000, 60000, 120000, 300000, 600000, 1800000, 3600000, 10800000, 86400000,
	};
	for (size_t i = 0; i < ARRAY_SIZE(steps_ms); i++)
		if (steps_ms[i] * NS_PER_MS >= least_ns)
			return steps_ms[i] * NS_PER_MS;
	return least_ns;
}

struct activity *activity_new(struct time_range range, const char *group_by,
			      const struct selection *selection)
{
	struct activity activity = {
		.range = range,
		.group_by = group_by && !text_equal(group_by, GROUP_BY_SERVICE) ? group_by : NULL,
		.selection = selection,
		.step_ns = round_step(((range.until_ns ?: clock_unix_ns()) - range.since_ns) /
				      MOST_STEPS),
		.names = TEXT_POOL,
	};
	pool_intern(&activity.names, "", 1);
	vector_push(&activity.groups, {});
	return xmemdup(&activity, sizeof(activity));
}

void activity_free(struct activity *activity)
{
	if (!activity)
		return;
	free(activity->steps.items);
	pool_release(&activity->names);
	free(activity->groups.items);
	free(activity->cells.items);
	id_vector_release(&activity->places);
	free(activity->memberships.items);
	free(activity);
}

static const char *label_of(const char *key, void *context)
{
	const struct labelled *set = context;
	return set->tables ? tables_label(set->tables, set->labels, key)
			   : profile_label(set->profile, set->labels, key);
}

static uint32_t find_group(struct activity *activity, const char *key, struct labelled *set)
{
	const char *value = label_of(key, set);
	if (!*value)
		return NO_GROUP;
	AUTO(buffer) name = {};
	buffer_add(&name, key, strlen(key) + 1);
	buffer_add_text(&name, value);
	uint32_t group = pool_find(&activity->names, name.items, name.count);
	if (group != POOL_ABSENT)
		return group;
	if (activity->groups.count == MOST_GROUPS)
		return NO_GROUP;
	vector_push(&activity->groups, {});
	return pool_intern(&activity->names, name.items, name.count);
}

static const struct membership *membership_of(struct activity *activity, struct labelled set)
{
	uint32_t *place = id_map_slot(&activity->places, set.labels);
	if (*place)
		return &activity->memberships.items[*place - 1];

	struct membership found = {
		.selected = !activity->selection ||
			    selection_matches(activity->selection, label_of, &set),
	};
	for (size_t i = 0; i < ARRAY_SIZE(service_keys); i++) {
		found.by_key[i] = find_group(activity, service_keys[i], &set);
		found.group = found.group ?: found.by_key[i];
	}
	if (activity->group_by)
		found.group = find_group(activity, activity->group_by, &set);
	vector_push(&activity->memberships, found);
	*place = activity->memberships.count;
	return &activity->memberships.items[*place - 1];
}

/* A `step` past the last is no time at all. */
static void add_weight(struct activity *activity, size_t step, struct labelled set, int64_t weight)
{
	const struct membership *membership = membership_of(activity, set);
	for (size_t i = 0; i < ARRAY_SIZE(service_keys); i++) {
		struct group *each = &activity->groups.items[membership->by_key[i]];
		each->present = value_sum(each->present, weight);
	}
	if (!membership->selected)
		return;

	struct group *group = &activity->groups.items[membership->group];
	group->stacked = value_sum(group->stacked, weight);
	if (step >= activity->steps.count)
		return;
	if (!group->last_cell || activity->cells.items[group->last_cell - 1].step != step) {
		vector_push(&activity->cells, { step, membership->group });
		group->last_cell = activity->cells.count;
	}
	struct cell *cell = &activity->cells.items[group->last_cell - 1];
	cell->weight = value_sum(cell->weight, weight);
}

static bool joins_last_step(const struct activity *activity, const struct slot *slot,
			    int64_t bucket)
{
	if (!activity->steps.count)
		return false;
	const struct step *last = &activity->steps.items[activity->steps.count - 1];
	if (bucket == activity->last_bucket)
		return slot->start_ns >= last->start_ns;
	return last->covered_ns < SHORTEST_STEP_NS && slot->start_ns == last->end_ns;
}

void activity_add_slot(struct activity *activity, const struct segment *segment,
		       const struct slot *slot)
{
	uint64_t first = segment->slots.items[0].number;
	uint64_t last = segment->slots.items[segment->slots.count - 1].number;
	if (first != activity->first_slot || last != activity->last_slot)
		activity->places.count = activity->memberships.count = 0;
	activity->first_slot = first;
	activity->last_slot = last;

	int64_t bucket = (slot->start_ns + (slot->end_ns - slot->start_ns) / 2) / activity->step_ns;
	if (!joins_last_step(activity, slot, bucket))
		vector_push(&activity->steps, { slot->start_ns, slot->end_ns });
	activity->last_bucket = bucket;
	struct step *step = &activity->steps.items[activity->steps.count - 1];
	step->end_ns = slot->end_ns > step->end_ns ? slot->end_ns : step->end_ns;
	step->covered_ns += slot->covered_ns;

	struct row_reader reader = row_reader_of(segment, slot);
	for (struct row row; row_next(&reader, &row);) {
		const uint32_t *series = tables_entry(&segment->tables, TABLE_SERIES, row.series);
		struct labelled set = { &segment->tables, .labels = series[SERIES_LABELS] };
		add_weight(activity, activity->steps.count - 1, set, (int64_t)row.weight.cpu_ns);
	}
}

static void add_even_steps(struct activity *activity, const struct profile *profile)
{
	struct time_range range = activity->range;
	if (profile->period_ns < NS_PER_SECOND &&
	    activity->step_ns < (int64_t)profile->period_ns * FEWEST_TICKS_IN_STEP)
		activity->step_ns = round_step((int64_t)profile->period_ns * FEWEST_TICKS_IN_STEP);

	int64_t length = range.until_ns - range.since_ns;
	int64_t count = length / activity->step_ns ?: 1;
	/* The last takes the remainder. */
	for (int64_t i = 0; i < count; i++) {
		int64_t start = range.since_ns + i * activity->step_ns;
		int64_t end = i + 1 < count ? start + activity->step_ns : range.until_ns;
		vector_push(&activity->steps, { start, end, end - start });
	}
}

void activity_add_profile(struct activity *activity, const struct profile *profile, unsigned value)
{
	struct time_range range = activity->range;
	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];
		size_t step = SIZE_MAX;
		if (row->time_ns && range.until_ns) {
			if (row->time_ns < range.since_ns || row->time_ns >= range.until_ns)
				continue;
			if (!activity->steps.count)
				add_even_steps(activity, profile);
			step = (row->time_ns - range.since_ns) / activity->step_ns;
			step = step < activity->steps.count ? step : activity->steps.count - 1;
		}
		add_weight(activity, step, (struct labelled){ NULL, profile, row->labels },
			   profile_values(profile, i)[value]);
	}
}

struct ranked {
	int64_t weight;
	uint32_t group;
};
DEFINE_VECTOR(ranking, struct ranked);

static int heavier_first(const void *a, const void *b)
{
	const struct ranked *left = a, *right = b;
	return (left->weight < right->weight) - (left->weight > right->weight)
		       ?: (left->group > right->group) - (left->group < right->group);
}

/* The heaviest values of one key; with NULL, the heaviest of the stacked groups. */
static struct ranking rank(const struct activity *activity, const char *key, size_t limit)
{
	struct ranking ranking = {};
	for (uint32_t id = NO_GROUP + 1; id < activity->groups.count; id++) {
		const struct group *group = &activity->groups.items[id];
		int64_t weight = key ? group->present : group->stacked;
		if (weight > 0 && (!key || text_equal(pool_text(&activity->names, id), key)))
			vector_push(&ranking, { weight, id });
	}
	if (ranking.count)
		qsort(ranking.items, ranking.count, sizeof(*ranking.items), heavier_first);
	ranking.count = ranking.count < limit ? ranking.count : limit;
	return ranking;
}

static json_t *describe_group(const struct activity *activity, struct ranked ranked)
{
	const char *key = pool_text(&activity->names, ranked.group);
	AUTO_FREE char *label = xstrdup(key);
	AUTO_FREE char *value = xstrdup(key + strlen(key) + 1);
	text_make_printable(label, false);
	text_make_printable(value, false);
	return json_pack("{ss ss sI}", "label", label, "value", value, "total",
			 (json_int_t)ranked.weight);
}

static json_t *describe_series(const struct activity *activity)
{
	AUTO(ranking) listed = rank(activity, NULL, LISTED_SERIES);
	AUTO_FREE size_t *places = xcalloc(activity->groups.count, sizeof(*places));
	for (size_t i = 0; i < listed.count; i++)
		places[listed.items[i].group] = i + 1;
	struct ranked rest = { .group = NO_GROUP };
	for (size_t id = 0; id < activity->groups.count; id++)
		if (!places[id])
			rest.weight = value_sum(rest.weight, activity->groups.items[id].stacked);
	size_t rest_place = listed.count;
	if (rest.weight)
		vector_push(&listed, rest);

	size_t steps = activity->steps.count;
	AUTO_FREE int64_t *weights = xcalloc((rest_place + 1) * steps, sizeof(*weights));
	vector_for_each (cell, &activity->cells) {
		size_t place = places[cell->group] ? places[cell->group] - 1 : rest_place;
		int64_t *sum = &weights[place * steps + cell->step];
		*sum = value_sum(*sum, cell->weight);
	}

	json_t *all = json_array();
	for (size_t i = 0; i < listed.count; i++) {
		json_t *series = describe_group(activity, listed.items[i]);
		json_t *values = json_array();
		for (size_t step = 0; step < steps; step++)
			json_array_append_new(values, json_integer(weights[i * steps + step]));
		json_object_set_new(series, "values", values);
		json_array_append_new(all, series);
	}
	return all;
}

json_t *activity_describe(const struct activity *activity)
{
	json_t *steps = json_array();
	vector_for_each (step, &activity->steps)
		json_array_append_new(steps, json_pack("{sI sI sI}", "start_ns",
						       (json_int_t)step->start_ns, "end_ns",
						       (json_int_t)step->end_ns, "covered_ns",
						       (json_int_t)step->covered_ns));
	json_t *labels = json_array();
	for (size_t i = 0; i < ARRAY_SIZE(service_keys); i++) {
		AUTO(ranking) values = rank(activity, service_keys[i], LISTED_VALUES);
		vector_for_each (ranked, &values)
			json_array_append_new(labels, describe_group(activity, *ranked));
	}
	return json_pack("{so so so}", "steps", steps, "series", describe_series(activity),
			 "labels", labels);
}
