/* The span table as JSON. */
#include <math.h>

#include "view/json_text.h"
#include "view/span_table.h"

/* Adds to `object`, and returns it. */
static json_t *lengths_json(json_t *object, const struct distribution *lengths)
{
	const struct {
		const char *key;
		json_t *value;
	} fields[] = {
		{ "mean_ns", json_amount(round(distribution_mean(lengths))) },
		{ "min_ns", json_count(distribution_percentile(lengths, 0)) },
		{ "p50_ns", json_count(distribution_percentile(lengths, 50)) },
		{ "p95_ns", json_count(distribution_percentile(lengths, 95)) },
		{ "p99_ns", json_count(distribution_percentile(lengths, 99)) },
		{ "max_ns", json_count(lengths->max_ns) },
		{ "per_second", json_amount(distribution_per_second(lengths)) },
	};
	json_object_set_new(object, "count", json_count(lengths->count));
	json_object_set_new(object, "total_ns", json_count(lengths->total_ns));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		json_object_set(object, fields[i].key,
				lengths->count ? fields[i].value : json_null());
		json_decref(fields[i].value);
	}
	return object;
}

static json_t *histogram_json(const struct distribution *lengths)
{
	struct histogram histogram = distribution_histogram(lengths);
	json_t *array = json_array();
	for (const struct bar *bar = histogram.bars; bar < histogram.bars + histogram.count; bar++)
		json_array_append_new(array, json_pack("{s:o, s:o, s:o}", "from_ns",
						       json_count(bar->from_ns), "to_ns",
						       json_count(bar->to_ns), "count",
						       json_count(bar->count)));
	return array;
}

static json_t *parts_json(const struct span_parts *parts, bool nested, size_t limit)
{
	json_t *array = json_array();
	for (size_t i = 0; i < parts->count && i < limit; i++) {
		const struct span_part *part = &parts->items[i];
		json_t *object =
			nested ? json_pack("{s:s}", "name", part->name)
			       : json_pack("{s:s?, s:s?}", "from", part->name, "to", part->next);
		json_array_append_new(array, lengths_json(object, &part->lengths));
	}
	return array;
}

static json_t *row_json(const struct span_row *row, size_t limit)
{
	json_t *object = lengths_json(json_pack("{s:s}", "name", row->name), &row->calls);
	json_object_set_new(object, "first_ns",
			    row->first ? json_count(row->first->duration_ns) : json_null());
	json_object_set_new(object, "unmatched_begins", json_count(row->unmatched_begins));
	json_object_set_new(object, "unmatched_ends", json_count(row->unmatched_ends));
	json_object_set_new(object, "warmup", lengths_json(json_object(), &row->warmup));
	json_object_set_new(object, "steady", lengths_json(json_object(), &row->steady));
	json_object_set_new(object, "histogram", histogram_json(&row->calls));
	json_object_set_new(object, "breakdown_count", json_count(row->kept));
	json_object_set_new(object, "breakdown_ns", json_count(row->kept_ns));
	json_object_set_new(object, "self_ns", json_count(row->self_ns));
	json_object_set_new(object, "nested", parts_json(&row->nested, true, limit));
	json_object_set_new(object, "between_events", parts_json(&row->phases, false, limit));
	return object;
}

void span_table_add_json(const struct span_table *table, json_t *root, size_t limit)
{
	json_t *spans = json_array();
	for (size_t i = 0; i < table->rows.count && i < limit; i++)
		json_array_append_new(spans, row_json(&table->rows.items[i], limit));
	json_t *events = json_array();
	for (size_t i = 0; i < table->events.count && i < limit; i++)
		json_array_append_new(events,
				      json_pack("{s:s, s:o}", "name", table->events.items[i].name,
						"count", json_count(table->events.items[i].count)));
	json_object_set_new(root, "spans", spans);
	json_object_set_new(root, "events", events);
	json_object_set_new(root, "between_events", parts_json(&table->gaps, false, limit));
	json_object_set_new(root, "spans_dropped", json_count(table->dropped));
	json_object_set_new(root, "spans_paused_ms", json_count(table->paused_ms));
}
