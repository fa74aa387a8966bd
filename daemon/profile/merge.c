#include "profile/merge.h"

#include <errno.h>

#include "profile/side_tables.h"

static const struct row_filter everything;

struct label_source {
	const struct profile *profile;
	uint32_t labels;
};

static const char *label_of(const char *key, void *context)
{
	const struct label_source *source = context;
	return profile_label(source->profile, source->labels, key);
}

bool profile_labels_match(const struct profile *profile, uint32_t labels,
			  const struct selection *selection)
{
	return !selection ||
	       selection_matches(selection, label_of, &(struct label_source){ profile, labels });
}

static void adopt_value_types(struct profile *into, const struct profile *from)
{
	for (size_t i = 0; i < from->value_types.count; i++) {
		const struct profile_value_type *type = &from->value_types.items[i];
		profile_add_value_type(into, profile_string(from, type->name),
				       profile_string(from, type->unit));
		into->value_types.items[i].decimals = type->decimals;
	}
	into->shown_value = from->shown_value;
}

static bool has_sampled(const struct profile *profile)
{
	return profile->rows.count || profile->covered_ns;
}

static void add_period(struct profile *into, const struct profile *from)
{
	if (!has_sampled(into) && (has_sampled(from) || !into->period_ns))
		into->period_ns = from->period_ns;
	if (into->period_ns == from->period_ns || !has_sampled(from))
		return;

	/* Samples taken at different rates do not add up, but their time does. */
	into->period_ns = 0;
	into->shown_value = profile_timed_value(into);
}

static void add_header(struct profile *into, const struct profile *from)
{
	add_period(into, from);
	if (from->start_ns && (!into->start_ns || from->start_ns < into->start_ns))
		into->start_ns = from->start_ns;
	if (from->end_ns > into->end_ns)
		into->end_ns = from->end_ns;
	into->covered_ns += from->covered_ns;
	vector_for_each (counter, &from->counters) {
		profile_count(into, profile_string(from, counter->name), counter->count);
	}
}

struct profile *profile_new_with_header(const struct profile *from)
{
	struct profile *profile = profile_new();
	adopt_value_types(profile, from);
	add_header(profile, from);
	return profile;
}

struct profile *profile_new_like(const struct profile *from)
{
	struct profile *profile = profile_new_with_header(from);
	AUTO(importer) importer = { profile, from };
	import_side_tables(&importer, &everything);
	return profile;
}

/* Where `from` has the value type that `into` has at `place`, or -1. */
static int find_column(const struct profile *into, size_t place, const struct profile *from)
{
	const struct profile_value_type *type = &into->value_types.items[place];
	return profile_find_value_type(from, profile_string(into, type->name),
				       profile_string(into, type->unit));
}

static int refuse_value_types(const struct profile *into, const struct profile *from,
			      struct error *error)
{
	const struct profile_value_type *ours = &into->value_types.items[into->shown_value];
	const struct profile_value_type *theirs = &from->value_types.items[from->shown_value];
	return error_set(error, -EINVAL, "%s/%s cannot be added to %s/%s",
			 profile_string(from, theirs->name), profile_string(from, theirs->unit),
			 profile_string(into, ours->name), profile_string(into, ours->unit));
}

/* Where one of the values of `into` comes from. */
struct column {
	size_t place;
	int64_t scale;
};

static int match_columns(struct profile *into, const struct profile *from, struct column *columns,
			 struct error *error)
{
	AUTO_FREE unsigned *kept = xcalloc(into->value_types.count, sizeof(*kept));
	size_t count = 0;
	for (size_t i = 0; i < into->value_types.count; i++) {
		int place = find_column(into, i, from);
		if (place < 0)
			continue;
		unsigned decimals = from->value_types.items[place].decimals;
		if (!profile_set_decimals(into, i, decimals))
			return error_set(error, -ERANGE, "the values are too large to add up");
		decimals = into->value_types.items[i].decimals - decimals;
		columns[count] = (struct column){ place, value_scale(decimals) };
		kept[count++] = i;
	}
	if (!count)
		return refuse_value_types(into, from, error);
	if (count < into->value_types.count)
		profile_keep_values(into, kept, count);
	return 0;
}

static bool is_in_range(const struct row_filter *filter, int64_t time_ns)
{
	return !time_ns || ((!filter->since_ns || time_ns >= filter->since_ns) &&
			    (!filter->until_ns || time_ns < filter->until_ns));
}

static int add_rows(struct profile *into, const struct profile *from,
		    const struct row_filter *filter, const struct column *columns,
		    struct error *error)
{
	size_t label_sets = profile_label_set_count(from);
	AUTO_FREE bool *selected = xcalloc(label_sets, sizeof(*selected));
	for (size_t labels = 0; labels < label_sets; labels++)
		selected[labels] = profile_labels_match(from, labels, filter->selection);

	AUTO(importer) importer = { into, from, filter->dropped_labels };
	AUTO_FREE int64_t *values = xcalloc(into->value_types.count, sizeof(*values));
	for (size_t i = 0; i < from->rows.count; i++) {
		struct profile_row row = from->rows.items[i];
		if (!selected[row.labels] || !is_in_range(filter, row.time_ns))
			continue;
		const int64_t *source = profile_values(from, i);
		for (size_t v = 0; v < into->value_types.count; v++)
			if (__builtin_mul_overflow(source[columns[v].place], columns[v].scale,
						   &values[v]))
				return error_set(error, -ERANGE,
						 "the values are too large to add up");
		row.stack = import_stack(&importer, row.stack);
		row.labels = import_labels(&importer, row.labels);
		if (filter->drop_times)
			row.time_ns = 0;
		profile_add(into, &row, values);
	}
	import_side_tables(&importer, filter);
	return 0;
}

int profile_merge(struct profile *into, const struct profile *from, const struct row_filter *filter,
		  struct error *error)
{
	if (!from->value_types.count)
		return 0;
	if (!into->value_types.count)
		adopt_value_types(into, from);

	AUTO_FREE struct column *columns = xcalloc(into->value_types.count, sizeof(*columns));
	int r = match_columns(into, from, columns, error);
	if (r < 0)
		return r;
	add_header(into, from);
	return add_rows(into, from, filter ? filter : &everything, columns, error);
}

static void narrow_range(struct profile *profile, const struct row_filter *filter)
{
	if (!profile->start_ns || profile->end_ns <= profile->start_ns)
		return;
	uint64_t whole = (uint64_t)profile->end_ns - profile->start_ns;
	if (filter->since_ns && filter->since_ns > profile->start_ns)
		profile->start_ns = filter->since_ns;
	if (filter->until_ns && filter->until_ns < profile->end_ns)
		profile->end_ns = filter->until_ns;
	if (profile->end_ns < profile->start_ns)
		profile->end_ns = profile->start_ns;
	uint64_t part = (uint64_t)profile->end_ns - profile->start_ns;
	profile->covered_ns = (unsigned __int128)profile->covered_ns * part / whole;
}

struct profile *profile_filter(const struct profile *from, const struct row_filter *filter)
{
	struct profile *profile = profile_new();
	profile_merge(profile, from, filter, NULL);
	if (filter)
		narrow_range(profile, filter);
	return profile;
}
