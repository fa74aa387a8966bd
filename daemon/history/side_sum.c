#include "history/side_sum.h"

#include "base/clock.h"
#include "history/side_coding.h"
#include "history/side_detail.h"
#include "profile/side_tables.h"

#define MAX_READINGS 60000
#define MAX_SERIES (MAX_READINGS / 2)
#define MAX_SPANS 200000
#define MAX_TALLIES 100000
#define FIRST_STEP_NS (10 * NS_PER_SECOND)
#define FIRST_UNNAMED_NS NS_PER_SECOND
#define FOREVER_NS (UINT64_MAX / 4)

struct side_sum side_sum_new(const struct selection *selection, uint64_t step_ns)
{
	return (struct side_sum){ .selection =
					  selection && selection->terms.count ? selection : NULL,
				  .step_ns = step_ns,
				  .sum = profile_new() };
}

static void drop_part(struct side_sum *sum)
{
	profile_free(sum->part.profile);
	loader_release(&sum->part);
	sum->part = (struct loader){};
}

void side_sum_release(struct side_sum *sum)
{
	drop_part(sum);
	profile_free(sum->sum);
}

/* Leaves behind the label sets that nothing has any more. */
static void renew(struct side_sum *sum)
{
	AUTO_PTR(profile) old = TAKE_LEAVING(sum->sum, profile_new());
	AUTO(importer) importer = { sum->sum, old };
	import_side_tables(&importer, &(struct row_filter){});
}

/* Short processes lose their pids before long ones lose their series. */
static void shrink_readings(struct side_sum *sum)
{
	for (;;) {
		size_t series = readings_merge(sum->sum, sum->step_ns ?: 1);
		if (sum->sum->readings.count <= MAX_READINGS)
			return;
		if (series > MAX_SERIES && sum->unnamed_ns < FOREVER_NS) {
			sum->unnamed_ns = sum->unnamed_ns * 2 ?: FIRST_UNNAMED_NS;
			readings_drop_identity(sum->sum, sum->unnamed_ns);
		} else if (sum->step_ns < FOREVER_NS) {
			sum->step_ns = sum->step_ns * 2 ?: FIRST_STEP_NS;
		} else {
			return;
		}
	}
}

/* `slack` keeps this rare. */
static void shrink(struct side_sum *sum, size_t slack)
{
	if (sum->sum->spans.list.count > MAX_SPANS)
		spans_tally_rest(sum->sum, MAX_SPANS);
	if (sum->sum->spans.tallies.count > MAX_TALLIES)
		tallies_drop_identity(sum->sum);
	if (sum->sum->readings.count > slack * MAX_READINGS) {
		if (sum->unnamed_ns)
			readings_drop_identity(sum->sum, sum->unnamed_ns);
		shrink_readings(sum);
	}
	if (profile_label_set_count(sum->sum) > 2 * (size_t)MAX_READINGS)
		renew(sum);
}

static void add_part(struct side_sum *sum)
{
	struct profile *part = sum->part.profile;
	AUTO(importer) importer = { sum->sum, part };
	import_side_tables(&importer, &(struct row_filter){ sum->selection });
	sides_clear(part);
	shrink(sum, 2);
}

static bool is_large(const struct profile *part, size_t limit)
{
	return part->readings.count + part->spans.list.count > limit;
}

void side_sum_add_slot(struct side_sum *sum, const struct segment *segment, const struct slot *slot,
		       struct time_range edges, bool inside)
{
	if (!sum->part.profile)
		sum->part = (struct loader){ profile_new(), &segment->tables };
	struct profile *part = sum->part.profile;
	size_t first = part->readings.count;
	if (inside)
		sides_decode(segment_bytes(segment, slot->sides), slot->start_ns, &sum->part);
	else
		sides_decode_readings(segment_bytes(segment, slot->sides), slot->start_ns,
				      &sum->part);
	readings_cut(part, first, edges.since_ns ?: INT64_MIN, edges.until_ns ?: INT64_MAX);
	if (!is_large(part, MAX_READINGS))
		return;
	if (sum->step_ns)
		readings_merge(part, sum->step_ns);
	if (is_large(part, MAX_READINGS / 4))
		add_part(sum);
}

void side_sum_end_segment(struct side_sum *sum)
{
	if (sum->part.profile && sum->step_ns)
		readings_merge(sum->part.profile, sum->step_ns);
	if (sum->part.profile)
		add_part(sum);
	drop_part(sum);
}

void side_sum_finish(struct side_sum *sum, struct segment *into)
{
	if (sum->step_ns)
		readings_merge(sum->sum, sum->step_ns);
	shrink(sum, 1);
	AUTO(storer) storer = { &into->tables, sum->sum };
	segment_add_sides(into, &storer);
}
