/* The side tables of a pprof file, through every view of them. */
#include "format/trace.h"
#include "profile/during.h"
#include "profile/span_choice.h"
#include "round_trip.h"
#include "view/resource_table.h"
#include "view/span_table.h"

static void require_valid_trace(const struct profile *profile)
{
	AUTO(written) trace = {};
	FILE *out = open_memstream(&trace.bytes, &trace.size);
	require(trace_write(profile, out) == 0);
	fclose(out);
	json_t *document = json_loadb(trace.bytes, trace.size, JSON_DECODE_INT_AS_REAL, NULL);
	require(document);
	json_decref(document);
}

static void show_tables(const struct profile *profile, uint64_t warmup)
{
	AUTO(span_table) spans = {};
	AUTO(resource_table) resources = {};
	span_table_build(&spans, profile, warmup, false);
	resource_table_build(&resources, profile);

	AUTO(written) text = {};
	struct printer printer = { open_memstream(&text.bytes, &text.size) };
	span_table_print(&spans, &printer, SIZE_MAX);
	resource_table_print(&resources, &printer, SIZE_MAX);
	fclose(printer.out);

	json_t *root = json_object();
	span_table_add_json(&spans, root, SIZE_MAX);
	resource_table_add_json(&resources, root, SIZE_MAX);
	require(json_array_size(json_object_get(root, "spans")) == spans.rows.count);
	json_decref(root);
}

static void cut_to_slowest(const struct profile *profile, enum during_scope scope)
{
	AUTO(span_tree) tree = span_tree_of(profile);
	AUTO(span_choice) choice = {};
	struct span_query query = { (const char *[]){ "*" }, scope == DURING_PROCESS, 0.5 };
	if (spans_choose(&tree, &query, &choice, NULL) < 0)
		return;
	AUTO_PTR(profile) part = profile_during(&tree, &choice.spans, scope);
	require(part->spans.list.count >= choice.spans.count);
	require(part->rows.count <= profile->rows.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_PTR(profile) profile = NULL;
	if (pprof_read(data, size, &profile, NULL) < 0)
		return 0;
	require_pprof_round_trip(profile);
	require_valid_trace(profile);
	show_tables(profile, size % 3);
	cut_to_slowest(profile, size % 2 ? DURING_PROCESS : DURING_THREAD);
	return 0;
}
