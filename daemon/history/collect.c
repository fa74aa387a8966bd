#include "history/collect.h"

#include <errno.h>

#include "base/clock.h"
#include "history/convert.h"
#include "history/row_sum.h"
#include "history/side_sum.h"

struct collector {
	const struct history_query *query;
	struct collection *collection;
	uint64_t cursor; /* slots up to this one are dealt with, so none counts twice */
	uint64_t through_slot;
	int64_t since_ns, until_ns; /* the range, closed at both ends */
	struct time_range span; /* of all that was seen, wanted or not */
	struct time_range edges; /* the range, moved to the edges of the slots that straddle it */
	struct row_sum rows;
	struct side_sum sides;
	struct segment *loaded; /* the latest file, which `rows` may still be reading */
	struct profile *facts; /* counters, covered time and period */
	uint64_t slots, without_identity_ns, without_rare_ns;
};

static void collector_release(struct collector *collector)
{
	row_sum_release(&collector->rows);
	side_sum_release(&collector->sides);
	segment_free(collector->loaded);
	profile_free(collector->facts);
}

void collection_release(struct collection *collection)
{
	segment_free(collection->sum);
	buffer_release(&collection->warnings);
}

static bool takes_slot(struct collector *collector, const struct slot *slot)
{
	if (slot->number <= collector->cursor || slot->number > collector->through_slot)
		return false;
	collector->cursor = slot->number;
	time_range_widen(&collector->span, slot->start_ns, slot->end_ns);

	int64_t since = collector->since_ns;
	int64_t until = collector->until_ns;
	int64_t middle = slot->start_ns + (slot->end_ns - slot->start_ns) / 2;
	if (slot->start_ns < since && since < slot->end_ns)
		collector->edges.since_ns = middle >= since ? slot->start_ns : slot->end_ns;
	if (slot->start_ns < until && until < slot->end_ns)
		collector->edges.until_ns = middle >= until ? slot->start_ns : slot->end_ns;
	return since <= middle && middle < until;
}

static void add_facts(struct collector *collector, const struct segment *segment,
		      const struct slot *slot)
{
	struct profile *facts = collector->facts;
	bool first = !collector->slots++;
	facts->period_ns = first || facts->period_ns == slot->period_ns ? slot->period_ns : 0;
	facts->covered_ns += slot->covered_ns;
	counters_from_notes(segment_bytes(segment, slot->notes), facts);
	if (slot->thinning >= THINNING_IDENTITY)
		collector->without_identity_ns += slot->covered_ns;
	if (slot->thinning >= THINNING_RARE)
		collector->without_rare_ns += slot->covered_ns;
	collector->collection->last_slot = slot->number;
}

/* Closely enough to hold readings that began within it. */
static bool follows_range(const struct collector *collector, const struct slot *slot)
{
	return slot->end_ns > collector->until_ns &&
	       slot->end_ns - collector->until_ns < LONGEST_READING_NS + 10 * NS_PER_SECOND;
}

/* A slot whose side tables are wanted, and the edges as they stood when it was met. */
struct side_slot {
	const struct slot *slot;
	struct time_range edges;
	bool inside;
};
DEFINE_VECTOR(side_slot_list, struct side_slot);

/* `owned` is the segment again if it is the collector's to free, or else NULL. */
static void add_segment(struct collector *collector, const struct segment *segment,
			struct segment *owned)
{
	AUTO(slot_list) taken = {};
	AUTO(side_slot_list) with_sides = {};
	vector_for_each (slot, &segment->slots) {
		uint64_t cursor = collector->cursor;
		bool inside = takes_slot(collector, slot);
		if (inside ||
		    (taken.count && collector->cursor != cursor && follows_range(collector, slot)))
			vector_push(&with_sides, { slot, collector->edges, inside });
		if (inside) {
			add_facts(collector, segment, slot);
			vector_push(&taken, slot);
		}
	}
	row_sum_wait(&collector->rows);
	segment_free(TAKE_LEAVING(collector->loaded, owned));
	row_sum_add(&collector->rows, segment, &taken);

	if (collector->query->sides == SIDES_NONE || collector->query->activity)
		return;
	vector_for_each (each, &with_sides)
		side_sum_add_slot(&collector->sides, segment, each->slot, each->edges,
				  each->inside);
	side_sum_end_segment(&collector->sides);
}

static void note_unreadable(struct collector *collector, const struct catalog_entry *entry,
			    int failure, const struct error *error)
{
	enum { MOST_WARNING_BYTES = 2048 };
	struct collection *collection = collector->collection;
	if (failure == -EBADMSG)
		damage_list_add(&collection->damaged, entry->first_slot, entry->last_slot);
	if (collection->warnings.count > MOST_WARNING_BYTES)
		return;
	buffer_printf(&collection->warnings, "%s; %s is left out\n", error->text,
		      entry->failure
			      ? "what it held"
			      : time_range_text(entry->header.start_ns, entry->header.end_ns).text);
}

/* A file without a readable header lies between its neighbours in time. */
static bool is_surely_unwanted(const struct collector *collector, const struct catalog *catalog,
			       size_t index)
{
	const struct catalog_entry *entry = &catalog->entries.items[index];
	if (!entry->failure)
		return entry->header.end_ns < collector->since_ns ||
		       entry->header.start_ns >= collector->until_ns;
	if (entry->failure == -ENOENT)
		return false;
	return (index > 0 && !entry[-1].failure &&
		entry[-1].header.end_ns >= collector->until_ns) ||
	       (index + 1 < catalog->entries.count && !entry[1].failure &&
		entry[1].first_slot > entry->last_slot &&
		entry[1].header.start_ns <= collector->since_ns);
}

/* Returns -ENOENT if the file has been compacted away since it was listed. */
static int add_file(struct collector *collector, int dir_fd, const struct catalog *catalog,
		    size_t index)
{
	const struct catalog_entry *entry = &catalog->entries.items[index];
	if (entry->last_slot <= collector->cursor || entry->first_slot > collector->through_slot)
		return 0;
	if (!entry->failure)
		time_range_widen(&collector->span, entry->header.start_ns, entry->header.end_ns);
	if (is_surely_unwanted(collector, catalog, index))
		return 0;

	struct segment *segment = NULL;
	struct error error;
	int r = catalog_load_range(dir_fd, entry, collector->query->range, &segment, &error);
	if (r == 0)
		add_segment(collector, segment, segment);
	else if (r != -ENOENT)
		note_unreadable(collector, entry, r, &error);
	return r == -ENOENT ? r : 0;
}

static int add_files(struct collector *collector, int dir_fd)
{
	for (int tries = 0; tries < 1000; tries++) {
		AUTO(catalog) catalog = {};
		int r = catalog_read(dir_fd, collector->cursor, &catalog);
		if (r < 0)
			return r;
		for (size_t i = 0; i < catalog.entries.count && r == 0; i++)
			r = add_file(collector, dir_fd, &catalog, i);
		if (r == 0)
			return 0;
	}
	return -EAGAIN;
}

static int check_range(const struct collector *collector, struct error *error)
{
	const struct time_range *span = &collector->span;
	const struct buffer *warnings = &collector->collection->warnings;
	if (collector->slots || collector->query->after_slot)
		return 0;
	if (!span->until_ns && warnings->count)
		return error_set(error, -EBADMSG, "%.*s", (int)warnings->count - 1,
				 warnings->items);
	if (!span->until_ns)
		return error_set(error, -ERANGE, "the history is empty so far");
	if (collector->until_ns <= span->since_ns || collector->since_ns >= span->until_ns)
		return error_set(error, -ERANGE,
				 "the range lies outside the history, which spans %s",
				 time_range_text(span->since_ns, span->until_ns).text);
	return 0;
}

static struct slot summary_slot(const struct collector *collector)
{
	const struct time_range *asked = &collector->query->range;
	struct slot slot = {
		.number = 1,
		.start_ns = asked->since_ns ? collector->edges.since_ns : collector->span.since_ns,
		.end_ns = asked->until_ns ? collector->edges.until_ns : collector->span.until_ns,
		.covered_ns = collector->facts->covered_ns,
		.period_ns = collector->facts->period_ns,
	};
	if (slot.end_ns < slot.start_ns)
		slot.end_ns = slot.start_ns;
	return slot;
}

static void warn_of_missing_detail(const struct collector *collector, const struct slot *sum)
{
	struct buffer *warnings = &collector->collection->warnings;
	const struct tally *tally = &collector->rows.tally;
	if (row_sum_may_be_mistyped(&collector->rows))
		no_match_explain(&collector->rows.no_match, collector->query->selection, warnings);
	if (collector->without_identity_ns)
		buffer_printf(
			warnings,
			"to stay within its size, the history has dropped the pid and thread labels "
			"from %s of this range\n",
			time_span_text(collector->without_identity_ns).text);
	if (collector->without_rare_ns)
		buffer_printf(warnings,
			      "rare stacks end in %s in %s of this range; totals are exact\n",
			      MARKER_RARE, time_span_text(collector->without_rare_ns).text);
	if (tally->dropped_identity)
		buffer_printf(
			warnings,
			"the range has over %u distinct stacks, so the answer has no pid and thread "
			"labels%s; totals are exact. Narrow it, or raise --max-stacks\n",
			tally->limit,
			tally->rare_below ? " and rare stacks end in " MARKER_RARE : "");
	if (collector->sides.unnamed_ns)
		buffer_printf(
			warnings,
			"the range has too many processes to keep apart, so the CPU time and "
			"memory of those that lived under %s go by name. Narrow it for their pids\n",
			time_span_text(collector->sides.unnamed_ns).text);
	if (sum->covered_ns > (uint64_t)(sum->end_ns - sum->start_ns) * 1.01 + NS_PER_SECOND)
		buffer_add_text(warnings,
				"the clock was set back, so this range happened more than once\n");
	if (!collector->slots && sum->start_ns == sum->end_ns && !collector->query->after_slot)
		buffer_add_text(warnings,
				"the range is finer than the history's resolution: widen it\n");
}

int history_collect(const struct history_source *source, const struct history_query *query,
		    struct collection *collection, struct error *error)
{
	AUTO(collector) collector = {
		.query = query,
		.collection = collection,
		.cursor = query->after_slot,
		.through_slot = source->through_slot ? source->through_slot : UINT64_MAX,
		.since_ns = query->range.since_ns,
		.until_ns = query->range.until_ns ? query->range.until_ns : INT64_MAX,
		.edges = query->range,
		.rows = { query, tally_new(query->max_stacks ?: QUERY_DEFAULT_MAX_STACKS) },
		.sides = side_sum_new(query->selection,
				      query->sides == SIDES_SUMMED ? UINT64_MAX : 0),
		.facts = profile_new_cpu(0),
	};
	collection->last_slot = query->after_slot;

	int r = source->dir_fd < 0 ? 0 : add_files(&collector, source->dir_fd);
	if (r < 0)
		return error_set(error, r, "cannot list the history: %s", strerror(-r));
	if (source->unsaved)
		vector_for_each (segment, source->unsaved)
			add_segment(&collector, *segment, NULL);
	row_sum_wait(&collector.rows);
	segment_free(TAKE(collector.loaded));
	r = check_range(&collector, error);
	if (r < 0)
		return r;

	AUTO(buffer) notes = {};
	counters_to_notes(collector.facts, &notes);
	struct slot sum = summary_slot(&collector);
	collection->sum =
		tally_finish(&collector.rows.tally, &sum, cursor_over(notes.items, notes.count));
	side_sum_finish(&collector.sides, collection->sum);
	warn_of_missing_detail(&collector, &sum);
	return 0;
}
