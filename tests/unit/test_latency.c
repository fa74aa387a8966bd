/* The views of spans and readings, on profiles whose answers are known. */
#include <errno.h>
#include <math.h>

#include "profile/during.h"
#include "profile/merge.h"
#include "profile/span_choice.h"
#include "span_rig.h"
#include "unit.h"
#include "view/resource_table.h"
#include "view/span_table.h"

#define MAIN "pid=1 tid=1"
#define WORKER "pid=1 tid=2"
#define STRANGER "pid=3 tid=3"

static const struct span_row *row_named(const struct span_table *table, const char *name)
{
	vector_for_each (row, &table->rows)
		if (text_equal(row->name, name))
			return row;
	ck_abort_msg("no span is called %s", name);
	return NULL;
}

/* "child<parent" for each span that has a parent, in the order they were added. */
static void assert_parents(const struct profile *profile, const char *expected)
{
	AUTO(span_tree) tree = span_tree_of(profile);
	AUTO(buffer) text = {};
	for (uint32_t id = 0; id < tree.order.count; id++) {
		if (tree.links[id].parent == NO_SPAN)
			continue;
		const struct profile_span *parent = span_at(&tree, tree.links[id].parent);
		buffer_printf(&text, "%s%s<%s#%d", text.count ? " " : "",
			      profile_string(profile, span_at(&tree, id)->name),
			      profile_string(profile, parent->name), (int)parent->id);
	}
	ck_assert_str_eq(buffer_text(&text), expected);
}

START_TEST(spans_nest_by_thread_or_by_id)
{
	AUTO_PTR(profile) profile = rig_profile();
	rig_span(profile, MAIN, "lex", 0, 10, 20);
	rig_span(profile, MAIN, "parse", 9, 10, 20);
	rig_span(profile, WORKER, "handed", 7, 30, 40);
	rig_span(profile, WORKER, "unrelated", 8, 50, 60);
	rig_span(profile, STRANGER, "foreign", 7, 30, 40);
	rig_span(profile, MAIN, "request", 7, 0, 100);
	rig_span(profile, WORKER, "request", 7, 70, 80);
	rig_span(profile, MAIN, "late", 7, 90, 110);
	assert_parents(profile, "lex<parse#9 parse<request#7 handed<request#7");
}
END_TEST

START_TEST(tasks_that_take_turns_nest_only_by_id)
{
	AUTO_PTR(profile) profile = rig_profile();
	rig_span(profile, MAIN, "request", 1, 0, 100);
	rig_span(profile, MAIN, "request", 2, 10, 90);
	rig_span(profile, MAIN, "request", 3, 20, 120);
	rig_span(profile, MAIN, "query", 1, 30, 60);
	rig_span(profile, MAIN, "render", 2, 40, 50);
	rig_span(profile, MAIN, "collect", 0, 70, 80);
	rig_span(profile, WORKER, "job", 4, 0, 100)->end_tid = 1;
	rig_span(profile, WORKER, "idle", 0, 10, 20);
	assert_parents(profile, "query<request#1 render<request#2");
}
END_TEST

START_TEST(the_breakdown_adds_up)
{
	AUTO_PTR(profile) profile = rig_profile();
	for (int64_t at = 0; at < 3000; at += 1000) {
		rig_span(profile, MAIN, "request", 5, at, at + 100);
		rig_span(profile, MAIN, "query", 5, at + 10, at + 50);
		rig_span(profile, WORKER, "cache", 5, at + 40, at + 70);
		rig_span(profile, MAIN, "read", 5, at + 5, at + 5);
		rig_span(profile, MAIN, "sent", 5, at + 80, at + 80);
		rig_span(profile, WORKER, "queued", at + 1, at + 200, at + 200);
		rig_span(profile, MAIN, "taken", at + 1, at + 207, at + 207);
	}
	rig_span(profile, MAIN, "request", 6, 4000, 4000)->kind = SPAN_UNMATCHED_BEGIN;
	AUTO(span_table) table = {};
	span_table_build(&table, profile, 0, false);

	const struct span_row *row = row_named(&table, "request");
	ck_assert_uint_eq(row->calls.count, 3);
	ck_assert_uint_eq(row->unmatched_begins, 1);
	ck_assert_uint_eq(row->self_ns, 120);
	ck_assert_uint_eq(row->nested.count, 2);
	ck_assert_str_eq(row->nested.items[0].name, "query");
	ck_assert_uint_eq(row->nested.items[0].lengths.total_ns, 120);
	ck_assert_uint_eq(row->nested.items[1].lengths.total_ns, 90);

	static const struct {
		const char *from, *to;
		uint64_t ns;
	} phases[] = { { NULL, "read", 15 }, { "read", "sent", 225 }, { "sent", NULL, 60 } };
	ck_assert_uint_eq(row->phases.count, ARRAY_SIZE(phases));
	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		ck_assert_pstr_eq(row->phases.items[i].name, phases[i].from);
		ck_assert_pstr_eq(row->phases.items[i].next, phases[i].to);
		ck_assert_uint_eq(row->phases.items[i].lengths.total_ns, phases[i].ns);
	}
	ck_assert_uint_eq(table.gaps.count, 1);
	ck_assert_uint_eq(table.gaps.items[0].lengths.total_ns, 21);
}
END_TEST

START_TEST(each_process_has_its_warm_up)
{
	AUTO_PTR(profile) profile = rig_profile();
	for (int64_t call = 9; call >= 0; call--) {
		rig_span(profile, MAIN, "run", 0, call * 1000, call * 1000 + (call < 2 ? 500 : 10));
		rig_span(profile, STRANGER, "run", 0, call * 1000 + 1,
			 call * 1000 + (call < 2 ? 901 : 11));
	}
	AUTO(span_table) table = {};
	span_table_build(&table, profile, _i, false);
	const struct span_row *row = row_named(&table, "run");
	ck_assert_uint_eq(row->first->duration_ns, 500);
	ck_assert_uint_eq(row->calls.count, 20 - 2 * _i);
	ck_assert_uint_eq(row->warmup.count, _i == 2 ? 4 : 2);
	ck_assert_uint_eq(row->calls.max_ns, _i == 2 ? 10 : 900);
	ck_assert_double_eq_tol(distribution_per_second(&row->calls),
				(20 - 2 * _i) / (9011e-9 - _i * 1e-6), 1);
}
END_TEST

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void assert_percentiles(const struct profile *profile, const struct u64_vector *sorted,
			       double tolerance)
{
	AUTO(span_table) table = {};
	span_table_build(&table, profile, 0, false);
	const struct distribution *calls = &row_named(&table, "run")->calls;
	ck_assert_uint_eq(calls->count, sorted->count);
	ck_assert_uint_eq(calls->max_ns, sorted->items[sorted->count - 1]);
	for (unsigned percent = 1; percent <= 100; percent++) {
		size_t rank = (sorted->count * percent - 1) / 100;
		double exact = (double)sorted->items[rank];
		ck_assert_double_le(fabs((double)distribution_percentile(calls, percent) - exact),
				    exact * tolerance);
	}

	struct histogram histogram = distribution_histogram(calls);
	const struct length *next = calls->lengths.items, *end = next + calls->lengths.count;
	for (const struct bar *bar = histogram.bars; bar < histogram.bars + histogram.count;
	     bar++) {
		uint64_t inside = 0;
		for (; next < end && next->ns >= bar->from_ns && next->ns < bar->to_ns; next++)
			inside += next->count;
		ck_assert_uint_eq(bar->count, inside);
	}
	ck_assert_ptr_eq(next, end);
}

START_TEST(percentiles_are_exact_and_from_tallies_within_one_percent)
{
	uint64_t seed = _i;
	AUTO_PTR(profile) profile = rig_profile();
	AUTO(u64_vector) lengths = {};
	uint64_t least = UINT64_C(1) << random_below(&seed, 30), spread = 1 + _i;
	for (size_t count = 1 + random_below(&seed, 2000); count; count--) {
		uint64_t ns = least + random_below(&seed, least << random_below(&seed, spread));
		vector_push(&lengths, ns);
		rig_span(profile, MAIN, "run", 0, 0, (int64_t)ns);
	}
	vector_sort(&lengths, ascending);
	assert_percentiles(profile, &lengths, 0);

	AUTO_PTR(profile) tallied =
		profile_filter(profile, &(struct row_filter){ .drop_times = true });
	ck_assert_uint_eq(tallied->spans.list.count, 0);
	assert_percentiles(tallied, &lengths, 0.01);
}
END_TEST

static int64_t ticks_during(const struct profile *profile, const char *name, double share,
			    enum during_scope scope)
{
	AUTO(span_tree) tree = span_tree_of(profile);
	AUTO(span_choice) choice = {};
	struct span_query query = { &name, name != NULL, share };
	int r = spans_choose(&tree, &query, &choice, NULL);
	if (r < 0)
		return r;
	AUTO_PTR(profile) part = profile_during(&tree, &choice.spans, scope);
	ck_assert_int_eq(profile_total(part, 1), profile_total(part, 0) * RIG_PERIOD_NS);
	return profile_total(part, 0);
}

START_TEST(the_slowest_are_rounded_up)
{
	AUTO_PTR(profile) profile = rig_profile();
	rig_span(profile, MAIN, "main", 0, 0, 1000000);
	for (int64_t call = 1; call <= 100; call++) {
		rig_span(profile, MAIN, "run", 0, call * 1000, call * 1000 + 10 + call);
		rig_span(profile, MAIN, "step", 0, call * 1000 + 1, call * 1000 + 2);
		rig_sample(profile, MAIN, call * 1000 + 5, call);
		rig_sample(profile, MAIN, call * 1000 + 500, 1);
	}
	ck_assert_int_eq(ticks_during(profile, "r*", 0, DURING_THREAD), 5050);
	ck_assert_int_eq(ticks_during(profile, "run", 0.0001, DURING_THREAD), 100);
	ck_assert_int_eq(ticks_during(profile, "run", 0.011, DURING_THREAD), 199);
	ck_assert_int_eq(ticks_during(profile, NULL, 0.07, DURING_THREAD), 679);
	ck_assert_int_eq(ticks_during(profile, "walk", 0, DURING_THREAD), -ENOENT);

	rig_span(profile, WORKER, "flush", 0, 0, 10);
	rig_span(profile, WORKER, "flush", 0, 20, 30);
	ck_assert_int_eq(ticks_during(profile, NULL, 0.07, DURING_THREAD), -EINVAL);
}
END_TEST

START_TEST(a_wait_counts_for_its_ticks_inside_the_spans)
{
	AUTO_PTR(profile) profile = rig_profile();
	rig_span(profile, MAIN, "run", 1, 1000, 1500);
	rig_span(profile, MAIN, "run", 2, 1400, 2000);
	rig_span(profile, MAIN, "run", 3, 5000, 5300);
	/* A short wait that stands in for others that were shed. */
	rig_sample(profile, MAIN, 1050, 64);
	rig_sample(profile, STRANGER, 1100, 1);
	rig_sample(profile, WORKER, 9950, 99);
	ck_assert_int_eq(ticks_during(profile, "run", 0, DURING_THREAD), 64);
	ck_assert_int_eq(ticks_during(profile, "run", 0, DURING_PROCESS), 64 + 10 + 3);
}
END_TEST

START_TEST(resources_add_up_for_each_process_and_cpu)
{
	AUTO_PTR(profile) profile = rig_profile();
	rig_reading(profile, "pid=1 comm=a cgroup=/x", METRIC_PROCESS_CPU, 0, 100, 150, 0);
	rig_reading(profile, "pid=1 comm=a cgroup=/y", METRIC_PROCESS_CPU, 100, 400, 50, 0);
	rig_reading(profile, "pid=1 comm=a cgroup=/x", METRIC_PROCESS_RSS, 0, 100, 1000, 9000);
	rig_reading(profile, "pid=1 comm=a cgroup=/y", METRIC_PROCESS_RSS, 100, 400, 2000, 2000);
	rig_reading(profile, "pid=2 comm=a", METRIC_PROCESS_CPU, 0, 100, 1, 0);
	rig_reading(profile, "cpu=10", METRIC_CPU_BUSY, 0, 400, 400, 0);
	rig_reading(profile, "cpu=9", METRIC_CPU_BUSY, 0, 400, 100, 0);
	AUTO(resource_table) table = {};
	resource_table_build(&table, profile);

	ck_assert_uint_eq(table.processes.count, 2);
	const struct resource_row *row = table.processes.items;
	ck_assert_double_eq(row->busy.amount, 200);
	ck_assert_double_eq(resource_mean(&row->memory), 1750);
	ck_assert_uint_eq(row->memory.peak, 9000);
	ck_assert_str_eq(table.cpus.items[0].cpu, "9");
	ck_assert_double_eq(resource_mean(&table.cpus.items[0].busy), 0.25);
}
END_TEST

START_TEST(a_device_without_readings_of_its_own_is_the_sum_of_its_users)
{
	AUTO_PTR(profile) profile = rig_profile();
	profile->covered_ns = 400;
	rig_reading(profile, "device=a pid=1 engine=copy", METRIC_DEVICE_BUSY, 0, 200, 10, 0);
	rig_reading(profile, "device=a pid=1 engine=gfx", METRIC_DEVICE_BUSY, 0, 200, 60, 0);
	rig_reading(profile, "device=a pid=2 engine=gfx", METRIC_DEVICE_BUSY, 100, 400, 40, 0);
	rig_reading(profile, "device=a pid=1", METRIC_DEVICE_MEMORY, 0, 200, 8, 8);
	rig_reading(profile, "device=a pid=2", METRIC_DEVICE_MEMORY, 100, 400, 4, 4);
	rig_reading(profile, "device=b", METRIC_DEVICE_MEMORY, 0, 400, 100, 100);
	rig_reading(profile, "device=b pid=1", METRIC_DEVICE_MEMORY, 0, 400, 30, 30);
	AUTO(resource_table) table = {};
	resource_table_build(&table, profile);

	ck_assert_uint_eq(table.devices.count, 2);
	ck_assert_uint_eq(table.device_processes.count, 3);
	const struct resource_row *row = table.devices.items;
	ck_assert_str_eq(row->engine, "gfx");
	ck_assert_double_eq(resource_mean(&row->busy), 0.25);
	ck_assert_uint_eq(row->memory.peak, 12);
	ck_assert_double_eq(resource_mean(&row->memory), 7);
	ck_assert_uint_eq(row[1].memory.peak, 100);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, spans_nest_by_thread_or_by_id);
	tcase_add_test(tests, tasks_that_take_turns_nest_only_by_id);
	tcase_add_test(tests, the_breakdown_adds_up);
	tcase_add_loop_test(tests, each_process_has_its_warm_up, 0, 3);
	tcase_add_loop_test(tests, percentiles_are_exact_and_from_tallies_within_one_percent, 0,
			    20);
	tcase_add_test(tests, the_slowest_are_rounded_up);
	tcase_add_test(tests, a_wait_counts_for_its_ticks_inside_the_spans);
	tcase_add_test(tests, resources_add_up_for_each_process_and_cpu);
	tcase_add_test(tests, a_device_without_readings_of_its_own_is_the_sum_of_its_users);
}
