#include "profile/side_tables.h"

#include "base/id_map.h"
#include "base/text.h"

struct copy {
	struct importer *importer;
	const struct row_filter *filter;
	int64_t since_ns, until_ns;
	struct id_vector verdicts; /* by label set: 0 if not judged yet */
	uint32_t labels; /* the set being judged */
};

enum { WANTED = 1, UNWANTED };

static void copy_release(struct copy *copy)
{
	id_vector_release(&copy->verdicts);
}

/* What a CPU or a whole device did belongs to no process, so only its host can rule it out. */
static const char *label_of(const char *key, void *context)
{
	const struct copy *copy = context;
	const struct profile *from = copy->importer->from;
	bool of_machine = !*profile_label(from, copy->labels, LABEL_PID) &&
			  (*profile_label(from, copy->labels, LABEL_CPU) ||
			   *profile_label(from, copy->labels, LABEL_DEVICE));
	const char *value = profile_label(from, copy->labels, key);
	if (*value || text_equal(key, LABEL_HOST))
		return value;
	/* Nor do a process's totals have a thread, or its spans a state. */
	return of_machine || text_equal(key, LABEL_THREAD) || text_equal(key, LABEL_TID) ||
			       text_equal(key, LABEL_STATE)
		       ? NULL
		       : value;
}

static bool is_selected(struct copy *copy, uint32_t labels)
{
	if (!copy->filter->selection)
		return true;
	uint32_t *verdict = id_map_slot(&copy->verdicts, labels);
	if (!*verdict) {
		copy->labels = labels;
		bool wanted = selection_matches(copy->filter->selection, label_of, copy);
		*verdict = wanted ? WANTED : UNWANTED;
	}
	return *verdict == WANTED;
}

static bool is_wanted(struct copy *copy, int64_t start_ns, uint32_t labels)
{
	return start_ns >= copy->since_ns &&
	       (!copy->filter->until_ns || start_ns < copy->until_ns) && is_selected(copy, labels);
}

static void tally_span(struct importer *importer, struct profile_span span)
{
	span.name = import_string(importer, span.name);
	span.labels = import_labels(importer, span.labels);
	profile_tally_span(importer->into, &span);
}

void import_span(struct importer *importer, const struct profile_span *span)
{
	if (!profile_keeps_spans(importer->into)) {
		tally_span(importer, *span);
		return;
	}
	struct profile_span copy = *span;
	copy.name = import_string(importer, span->name);
	copy.labels = import_labels(importer, span->labels);
	copy.message = import_string(importer, span->message);
	copy.end_message = import_string(importer, span->end_message);
	profile_add_span(importer->into, &copy);
}

void import_reading(struct importer *importer, const struct profile_reading *reading)
{
	struct profile_reading copy = *reading;
	copy.metric = import_string(importer, reading->metric);
	copy.labels = import_labels(importer, reading->labels);
	vector_push(&importer->into->readings, copy);
}

static void copy_span(struct copy *copy, struct profile_span span)
{
	if (copy->filter->drop_times)
		tally_span(copy->importer, span);
	else
		import_span(copy->importer, &span);
}

static void copy_tally(struct copy *copy, struct span_tally tally)
{
	tally.name = import_string(copy->importer, tally.name);
	tally.labels = import_labels(copy->importer, tally.labels);
	profile_add_tally(copy->importer->into, &tally);
}

static void copy_reading(struct copy *copy, struct profile_reading reading)
{
	int64_t end_ns = time_after(reading.start_ns, reading.duration_ns);
	int64_t from_ns = reading.start_ns > copy->since_ns ? reading.start_ns : copy->since_ns;
	int64_t to_ns = end_ns < copy->until_ns ? end_ns : copy->until_ns;
	if (from_ns != reading.start_ns || to_ns != end_ns) {
		if (to_ns <= from_ns)
			return;
		uint64_t part_ns = (uint64_t)to_ns - from_ns;
		if (text_ends_with(profile_string(copy->importer->from, reading.metric), "_ns"))
			reading.value =
				(unsigned __int128)reading.value * part_ns / reading.duration_ns;
		reading.start_ns = from_ns;
		reading.duration_ns = part_ns;
	}
	import_reading(copy->importer, &reading);
}

void import_side_tables(struct importer *importer, const struct row_filter *filter)
{
	const struct profile *from = importer->from;
	AUTO(copy) copy = { importer, filter, filter->since_ns ?: INT64_MIN,
			    filter->until_ns ?: INT64_MAX };
	vector_for_each (span, &from->spans.list)
		if (is_wanted(&copy, span->start_ns, span->labels))
			copy_span(&copy, *span);
	vector_for_each (tally, &from->spans.tallies)
		if (is_wanted(&copy, tally->start_ns, tally->labels))
			copy_tally(&copy, *tally);
	vector_for_each (reading, &from->readings)
		if (is_selected(&copy, reading->labels))
			copy_reading(&copy, *reading);
}
