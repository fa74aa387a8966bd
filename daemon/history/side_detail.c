#include "history/side_detail.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "base/text.h"
#include "history/tables.h"

void sides_clear(struct profile *profile)
{
	profile->readings.count = profile->spans.list.count = profile->spans.tallies.count = 0;
	hash_table_release(&profile->spans.tally_index);
}

struct relabeller {
	struct profile *profile;
	bool (*is_dropped)(const char *key);
	struct id_vector known; /* ids plus one */
};

static void relabeller_release(struct relabeller *relabeller)
{
	id_vector_release(&relabeller->known);
}

static uint32_t relabel(struct relabeller *relabeller, uint32_t labels)
{
	struct profile *profile = relabeller->profile;
	uint32_t *known = id_map_slot(&relabeller->known, labels);
	if (!*known) {
		size_t count;
		const struct profile_label *set = profile_labels(profile, labels, &count);
		AUTO_FREE struct profile_label *kept = xcalloc(count, sizeof(*kept));
		for (size_t i = 0; i < count; i++)
			if (!relabeller->is_dropped(profile_string(profile, set[i].key)))
				kept[i] = set[i];
		*known = profile_intern_labels(profile, kept, count) + 1;
	}
	return *known - 1;
}

static void relabel_tallies(struct relabeller *relabeller)
{
	struct profile_spans *spans = &relabeller->profile->spans;
	size_t count = TAKE_LEAVING(spans->tallies.count, 0);
	hash_table_release(&spans->tally_index);
	for (size_t i = 0; i < count; i++) {
		struct span_tally tally = spans->tallies.items[i];
		tally.labels = relabel(relabeller, tally.labels);
		profile_add_tally(relabeller->profile, &tally);
	}
}

static bool is_of_thread(const char *key)
{
	return text_equal(key, LABEL_THREAD) || text_equal(key, LABEL_TID);
}

void spans_tally_rest(struct profile *profile, size_t kept)
{
	AUTO(relabeller) relabeller = { profile, is_of_thread };
	relabel_tallies(&relabeller);
	for (size_t i = kept; i < profile->spans.list.count; i++) {
		struct profile_span span = profile->spans.list.items[i];
		span.labels = relabel(&relabeller, span.labels);
		profile_tally_span(profile, &span);
	}
	if (kept < profile->spans.list.count)
		profile->spans.list.count = kept;
}

void tallies_drop_identity(struct profile *profile)
{
	AUTO(relabeller) relabeller = { profile, label_is_identity };
	relabel_tallies(&relabeller);
}

/* What a metric's name says of it. */
enum { JUDGED = 1, ADDS_UP = 2, OF_PROCESS = 4 };

static unsigned nature_of(const struct profile *profile, uint32_t metric, struct id_vector *known)
{
	uint32_t *nature = id_map_slot(known, metric);
	const char *name = *nature ? NULL : profile_string(profile, metric);
	if (name)
		*nature = JUDGED | (text_ends_with(name, "_ns") ? ADDS_UP : 0) |
			  (text_starts_with(name, "process.") ? OF_PROCESS : 0);
	return *nature;
}

/* Slots and readings take their times from the clock a moment apart. */
static int64_t edge_within(const struct profile_reading *reading, int64_t edge_ns)
{
	const uint64_t slack_ns = 10 * NS_PER_MS;
	int64_t end_ns = time_after(reading->start_ns, reading->duration_ns);
	if (edge_ns <= reading->start_ns || edge_ns >= end_ns)
		return edge_ns <= reading->start_ns ? reading->start_ns : end_ns;
	uint64_t before_ns = (uint64_t)edge_ns - reading->start_ns;
	uint64_t after_ns = (uint64_t)end_ns - edge_ns;
	if (before_ns >= slack_ns && after_ns >= slack_ns)
		return edge_ns;
	return before_ns < after_ns ? reading->start_ns : end_ns;
}

void readings_cut(struct profile *profile, size_t first, int64_t since_ns, int64_t until_ns)
{
	AUTO(id_vector) natures = {};
	size_t kept = first;
	for (size_t i = first; i < profile->readings.count; i++) {
		struct profile_reading reading = profile->readings.items[i];
		int64_t start_ns = edge_within(&reading, since_ns);
		int64_t end_ns = edge_within(&reading, until_ns);
		if (end_ns <= start_ns)
			continue;
		uint64_t part_ns = (uint64_t)end_ns - start_ns;
		if (part_ns != reading.duration_ns &&
		    nature_of(profile, reading.metric, &natures) & ADDS_UP)
			reading.value =
				(unsigned __int128)reading.value * part_ns / reading.duration_ns;
		reading.start_ns = start_ns;
		reading.duration_ns = part_ns;
		profile->readings.items[kept++] = reading;
	}
	profile->readings.count = kept;
}

static void add_reading(struct profile_reading *sum, const struct profile_reading *added,
			unsigned nature)
{
	unsigned __int128 both_ns = (unsigned __int128)sum->duration_ns + added->duration_ns;
	if (nature & ADDS_UP)
		sum->value = count_sum(sum->value, added->value);
	else if (both_ns && added->value != sum->value)
		sum->value = ((unsigned __int128)sum->value * sum->duration_ns +
			      (unsigned __int128)added->value * added->duration_ns) /
			     both_ns;
	sum->peak = added->peak > sum->peak ? added->peak : sum->peak;

	int64_t end_ns = time_after(sum->start_ns, sum->duration_ns);
	if (time_after(added->start_ns, added->duration_ns) > end_ns)
		end_ns = time_after(added->start_ns, added->duration_ns);
	sum->start_ns = added->start_ns < sum->start_ns ? added->start_ns : sum->start_ns;
	/* A gap is not idleness, so it is left out. Processes that lost their pids may overlap. */
	sum->duration_ns = count_sum(sum->duration_ns, added->duration_ns);
	if (nature & OF_PROCESS && sum->duration_ns > (uint64_t)end_ns - sum->start_ns)
		sum->duration_ns = (uint64_t)end_ns - sum->start_ns;
}

static uint64_t series_of(const struct profile_reading *reading)
{
	return (uint64_t)reading->metric << 32 | reading->labels;
}

/* The place of the kept reading with that series and step; else `place`, which it then has. */
static uint32_t find_or_add(struct hash_table *index, const struct profile_reading *kept,
			    uint32_t place, uint64_t step_ns)
{
	uint64_t step = (uint64_t)kept[place].start_ns / step_ns;
	uint64_t hash = hash_pair(series_of(&kept[place]), step);
	hash_for_each_match (id, index, hash)
		if (series_of(&kept[id]) == series_of(&kept[place]) &&
		    (uint64_t)kept[id].start_ns / step_ns == step)
			return id;
	hash_insert(index, hash, place);
	return place;
}

size_t readings_merge(struct profile *profile, uint64_t step_ns)
{
	AUTO(hash_table) steps = {};
	AUTO(hash_table) series = {};
	AUTO(id_vector) natures = {};
	struct profile_reading *readings = profile->readings.items;
	uint32_t kept = 0;
	for (size_t i = 0; i < profile->readings.count; i++) {
		readings[kept] = readings[i];
		uint32_t place = find_or_add(&steps, readings, kept, step_ns);
		if (place == kept)
			find_or_add(&series, readings, kept++, UINT64_MAX);
		else
			add_reading(&readings[place], &readings[kept],
				    nature_of(profile, readings[kept].metric, &natures));
	}
	profile->readings.count = kept;
	return series.count;
}

void readings_drop_identity(struct profile *profile, uint64_t longest_ns)
{
	AUTO(relabeller) relabeller = { profile, label_is_identity };
	AUTO(id_vector) natures = {};
	AUTO_FREE uint64_t *lives_ns = xcalloc(profile_label_set_count(profile), sizeof(*lives_ns));
	vector_for_each (reading, &profile->readings)
		if (nature_of(profile, reading->metric, &natures) & ADDS_UP)
			lives_ns[reading->labels] =
				count_sum(lives_ns[reading->labels], reading->duration_ns);
	vector_for_each (reading, &profile->readings)
		if (lives_ns[reading->labels] <= longest_ns)
			reading->labels = relabel(&relabeller, reading->labels);
}
