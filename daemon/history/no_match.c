#include "history/no_match.h"

#include "base/text.h"

#define MAX_VALUES 10000
#define VALUES_SHOWN 5

void no_match_release(struct no_match *no_match)
{
	profile_free(no_match->seen);
}

static bool is_first_of_key(const struct selection *selection, const struct selection_term *term)
{
	const struct selection_term *first = selection->terms.items;
	while (!text_equal(first->key, term->key))
		first++;
	return first == term;
}

void no_match_add(struct no_match *no_match, const struct selection *selection,
		  const struct tables *tables, const struct weight *weights)
{
	if (!no_match->seen)
		no_match->seen = profile_new();
	uint32_t sets = tables_count(tables, TABLE_LABELS);
	AUTO_FREE uint64_t *samples = xcalloc(sets, sizeof(*samples));
	for (uint32_t id = 0, count = tables_count(tables, TABLE_SERIES); id < count; id++)
		samples[tables_entry(tables, TABLE_SERIES, id)[SERIES_LABELS]] +=
			weights[id].samples;

	AUTO(buffer) name = {};
	vector_for_each (term, &selection->terms) {
		for (uint32_t id = 0; id < sets && is_first_of_key(selection, term); id++) {
			if (!samples[id] || no_match->seen->counters.count == MAX_VALUES)
				continue;
			name.count = 0;
			buffer_printf(&name, "%s=%s", term->key,
				      tables_label(tables, id, term->key));
			profile_count(no_match->seen, buffer_text(&name), samples[id]);
		}
	}
}

static int busiest_first(const void *a, const void *b)
{
	const struct profile_counter *left = a, *right = b;
	return (left->count < right->count) - (left->count > right->count);
}

/* Lists the key's busiest values. Returns whether the selection wants any of its values. */
static bool list_values(const struct profile *seen, const struct profile_counter *sorted,
			const struct selection *selection, const char *key, struct buffer *list)
{
	unsigned shown = 0;
	for (size_t i = 0; i < seen->counters.count; i++) {
		const char *name = profile_string(seen, sorted[i].name);
		if (!text_starts_with(name, key) || name[strlen(key)] != '=')
			continue;
		const char *value = name + strlen(key) + 1;
		vector_for_each (term, &selection->terms)
			if (text_equal(term->key, key) && selection_term_matches(term, value))
				return true;
		if (*value && shown < VALUES_SHOWN)
			buffer_printf(list, "%s%.100s", shown++ ? ", " : "", value);
	}
	return false;
}

void no_match_explain(const struct no_match *no_match, const struct selection *selection,
		      struct buffer *warnings)
{
	const struct profile *seen = no_match->seen;
	if (!seen || !seen->counters.count)
		return;
	AUTO_FREE struct profile_counter *sorted =
		xmemdup(seen->counters.items, seen->counters.count * sizeof(*sorted));
	qsort(sorted, seen->counters.count, sizeof(*sorted), busiest_first);

	vector_for_each (term, &selection->terms) {
		AUTO(buffer) values = {};
		if (list_values(seen, sorted, selection, term->key, &values))
			continue;
		buffer_printf(warnings, "no sample in this range has the %.40s '%.100s'; ",
			      term->key, term->pattern);
		if (values.count)
			buffer_printf(warnings, "the busiest are %s\n", buffer_text(&values));
		else
			buffer_printf(warnings, "none has a label '%.40s' at all\n", term->key);
		return;
	}
	buffer_add_text(warnings, "no sample in this range has all the selected labels together\n");
}
