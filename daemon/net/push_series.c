#include "net/push_series.h"

#include <limits.h>

#include "base/clock.h"
#include "base/id_map.h"
#include "base/text.h"
#include "profile/merge.h"
#include "profile/service_name.h"

#define HOUR_NS (3600 * NS_PER_SECOND)
/* Pyroscope keeps no more, and would cut the leaf end. */
#define DEEPEST_STACK 1000

struct candidate {
	uint32_t id; /* of its key */
	uint64_t cpu_ns;
};
DEFINE_VECTOR(candidates, struct candidate);

void roster_release(struct roster *roster)
{
	vector_for_each (entry, roster)
		free(entry->key);
	free(roster->items);
	*roster = (struct roster){};
}

void series_set_release(struct series_set *set)
{
	pool_release(&set->keys);
	series_rows_release(&set->rows);
}

void series_key_split(char *key, const char *labels[static SERIES_LABEL_COUNT])
{
	for (enum series_label label = 0; label < SERIES_LABEL_COUNT; label++)
		labels[label] = key ? strsep(&key, "\n") : "";
}

/* No label holds a newline: the profile's strings and the settings are printable. */
static uint32_t intern_key(struct pool *keys, const char *const labels[static SERIES_LABEL_COUNT])
{
	AUTO(buffer) key = {};
	for (enum series_label label = 0; label < SERIES_LABEL_COUNT; label++) {
		struct service_name value;
		snprintf(value.text, sizeof(value.text), "%s", labels[label] ? labels[label] : "");
		text_make_printable(value.text, false);
		buffer_printf(&key, "%s\n", value.text);
	}
	return pool_intern(keys, key.items, key.count);
}

static uint32_t key_of(const struct profile *profile, uint32_t set,
		       const struct push_settings *settings, struct pool *keys)
{
	struct service_name found = service_name(profile, set);
	const char *labels[SERIES_LABEL_COUNT] = {
		[SERIES_SERVICE] = found.text,
		[SERIES_HOST] =
			settings->host ? settings->host : profile_label(profile, set, LABEL_HOST),
		[SERIES_NAMESPACE] = profile_label(profile, set, LABEL_NAMESPACE),
		[SERIES_POD] = profile_label(profile, set, LABEL_POD),
		[SERIES_CONTAINER] = profile_label(profile, set, LABEL_CONTAINER),
	};
	vector_for_each (rule, &settings->services) {
		if (profile_labels_match(profile, set, &rule->selection)) {
			labels[SERIES_SERVICE] = rule->name;
			break;
		}
	}
	char own_name[HOST_NAME_MAX + 1] = "";
	if (!*labels[SERIES_HOST] && gethostname(own_name, sizeof(own_name) - 1) == 0)
		labels[SERIES_HOST] = own_name;
	return intern_key(keys, labels);
}

static void forget_idle_series(struct roster *roster, int64_t now_ns)
{
	size_t kept = 0;
	vector_for_each (entry, roster) {
		if (llabs(now_ns - entry->seen_ns) > HOUR_NS)
			free(entry->key);
		else
			roster->items[kept++] = *entry;
	}
	roster->count = kept;
}

static bool admit(struct roster *roster, const char *key, size_t room, int64_t now_ns)
{
	vector_for_each (entry, roster) {
		if (text_equal(entry->key, key)) {
			entry->seen_ns = now_ns;
			return true;
		}
	}
	if (roster->count >= room)
		return false;
	vector_push(roster, { xstrdup(key), now_ns });
	return true;
}

static int heavier_first(const void *a, const void *b)
{
	const struct candidate *left = a;
	const struct candidate *right = b;
	if (left->cpu_ns != right->cpu_ns)
		return left->cpu_ns < right->cpu_ns ? 1 : -1;
	return (left->id > right->id) - (left->id < right->id);
}

static uint32_t other_key_for(struct pool *keys, uint32_t id)
{
	AUTO_FREE char *key = xstrdup(pool_text(keys, id));
	const char *own[SERIES_LABEL_COUNT];
	series_key_split(key, own);
	return intern_key(
		keys, (const char *[SERIES_LABEL_COUNT]){
			      [SERIES_SERVICE] = SERVICE_OTHER, [SERIES_HOST] = own[SERIES_HOST] });
}

/*
 * One place is kept for SERVICE_OTHER. Series under 1 % of a CPU find room only while half the
 * places are free, so that a stream of small commands cannot keep a busy newcomer out.
 */
static void fold_unadmitted(const struct profile *profile, unsigned most, struct roster *roster,
			    struct series_set *set)
{
	AUTO(candidates) candidates = {};
	for (uint32_t id = 0; id < pool_count(&set->keys); id++)
		vector_push(&candidates, { id });
	if (!candidates.count)
		return;
	vector_for_each (row, &set->rows)
		candidates.items[row->series].cpu_ns += row->cpu_ns;
	qsort(candidates.items, candidates.count, sizeof(*candidates.items), heavier_first);

	forget_idle_series(roster, profile->start_ns);
	uint64_t busy_ns = (uint64_t)(profile->end_ns - profile->start_ns) / 100;
	AUTO_FREE uint32_t *places = xcalloc(candidates.count, sizeof(*places));
	vector_for_each (candidate, &candidates) {
		size_t room = candidate->cpu_ns >= busy_ns ? most - 1 : most / 2;
		bool admitted =
			admit(roster, pool_text(&set->keys, candidate->id), room, profile->end_ns);
		places[candidate->id] =
			admitted ? candidate->id : other_key_for(&set->keys, candidate->id);
	}
	vector_for_each (row, &set->rows) {
		if (places[row->series] != row->series)
			set->other_samples += row->samples;
		row->series = places[row->series];
	}
}

static uint32_t shortened(struct profile *profile, uint32_t stack)
{
	enum { KEPT = DEEPEST_STACK - 2 }; /* besides the comm and the marker */
	size_t depth;
	const uint32_t *frames = profile_stack(profile, stack, &depth);
	if (depth < DEEPEST_STACK)
		return stack;
	uint32_t cut[KEPT + 1];
	memcpy(cut + 1, frames + depth - KEPT, KEPT * sizeof(*frames));
	cut[0] = profile_intern_marker(profile, MARKER_TRUNCATED);
	return profile_intern_stack(profile, cut, ARRAY_SIZE(cut));
}

static int compare_ids(uint32_t left, uint32_t right)
{
	return (left > right) - (left < right);
}

static int compare_rows(const void *a, const void *b, void *profile)
{
	const struct series_row *left = a;
	const struct series_row *right = b;
	if (left->series != right->series)
		return compare_ids(left->series, right->series);
	if (left->comm != right->comm)
		return compare_ids(left->comm, right->comm);

	size_t left_depth;
	size_t right_depth;
	const uint32_t *left_frames = profile_stack(profile, left->stack, &left_depth);
	const uint32_t *right_frames = profile_stack(profile, right->stack, &right_depth);
	for (size_t i = 0; i < left_depth && i < right_depth; i++)
		if (left_frames[i] != right_frames[i])
			return compare_ids(left_frames[i], right_frames[i]);
	return compare_ids(left_depth, right_depth);
}

void series_rows_order(const struct profile *profile, struct series_rows *rows)
{
	if (!rows->count)
		return;
	qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, (void *)profile);
	struct series_row *last = rows->items;
	for (const struct series_row *row = last + 1; row < rows->items + rows->count; row++) {
		if (row->series != last->series || row->comm != last->comm ||
		    row->stack != last->stack) {
			*++last = *row;
			continue;
		}
		last->samples += row->samples;
		last->cpu_ns += row->cpu_ns;
	}
	rows->count = last + 1 - rows->items;
}

static uint32_t comm_frame(struct profile *profile, uint32_t labels)
{
	AUTO_FREE char *comm = xstrdup(profile_label(profile, labels, LABEL_COMM));
	return profile_intern_marker(profile, *comm ? comm : "[unknown]");
}

void series_sort_out(struct profile *profile, const struct push_settings *settings,
		     struct roster *roster, struct series_set *set)
{
	set->keys = TEXT_POOL;
	AUTO(id_vector) keys = {}; /* by label set, plus one */
	AUTO(id_vector) comms = {};
	for (size_t i = 0; i < profile->rows.count; i++) {
		struct profile_row row = profile->rows.items[i];
		if (profile_values(profile, i)[VALUE_SAMPLES] <= 0)
			continue;
		uint32_t *key = id_map_slot(&keys, row.labels);
		uint32_t *comm = id_map_slot(&comms, row.labels);
		if (!*key) {
			*key = key_of(profile, row.labels, settings, &set->keys) + 1;
			*comm = comm_frame(profile, row.labels);
		}
		uint32_t stack = shortened(profile, row.stack);
		const int64_t *values = profile_values(profile, i);
		vector_push(&set->rows, { *key - 1, *comm, stack, values[VALUE_SAMPLES],
					  values[VALUE_CPU_NS] });
	}
	fold_unadmitted(profile, settings->limits.series, roster, set);
	series_rows_order(profile, &set->rows);
}
