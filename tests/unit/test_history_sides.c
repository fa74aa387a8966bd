/* Readings and spans in the history. rig_sides.c has the rules that give the numbers here. */
#include "base/text.h"
#include "history/convert.h"
#include "history/side_coding.h"
#include "history/side_detail.h"
#include "history_rig.h"
#include "profile/merge.h"
#include "random_profile.h"
#include "unit.h"

#define MIB (UINT64_C(1) << 20)

struct figures {
	uint64_t readings, sum, peak, duration_ns;
	double mean;
};

static struct figures figures_of(const struct profile *profile, const char *metric, const char *key,
				 const char *value)
{
	struct figures found = {};
	vector_for_each (reading, &profile->readings) {
		if (!text_equal(profile_string(profile, reading->metric), metric) ||
		    !text_equal(profile_label(profile, reading->labels, key), value))
			continue;
		found.readings++;
		found.sum += reading->value;
		found.peak = reading->peak > found.peak ? reading->peak : found.peak;
		found.duration_ns += reading->duration_ns;
		found.mean += (double)reading->value * (double)reading->duration_ns;
	}
	found.mean /= (double)(found.duration_ns ?: 1);
	return found;
}

static struct span_tally requests_in(const struct profile *profile)
{
	struct span_tally sum = {};
	vector_for_each (span, &profile->spans.list) {
		sum.count += span->kind == SPAN_WHOLE;
		sum.total_ns += span->duration_ns;
		sum.max_ns = span->duration_ns > sum.max_ns ? span->duration_ns : sum.max_ns;
	}
	vector_for_each (tally, &profile->spans.tallies) {
		sum.count += tally->kind == SPAN_WHOLE ? tally->count : 0;
		sum.total_ns += tally->total_ns;
		sum.max_ns = tally->max_ns > sum.max_ns ? tally->max_ns : sum.max_ns;
	}
	return sum;
}

static void check_requests(const struct profile *profile, uint64_t slots, uint64_t each)
{
	struct span_tally sum = requests_in(profile);
	ck_assert_uint_eq(sum.count, slots * each);
	ck_assert_uint_eq(sum.total_ns, slots * (each * 5500 * NS_PER_US + each * (each - 1) / 2));
	ck_assert_uint_eq(sum.max_ns, 10 * NS_PER_MS + each - 1);
}

static void check_range(const struct rig *rig, struct time_range range)
{
	AUTO(history_answer) answer = rig_read(rig, (struct history_query){ .range = range });
	AUTO_PTR(profile) expected = rig_expected(rig, range);
	ck_assert_uint_gt(expected->readings.count, 0);
	ck_assert_uint_gt(expected->spans.list.count, 0);
	assert_same_profile(answer.profile, expected);
}

START_TEST(any_range_has_what_was_stored_before_and_after_compaction)
{
	AUTO(rig) rig = rig_new();
	rig.samples = 0;
	rig.processes = rig.commands = 3;
	rig.spans = 10;
	for (int i = 0; i < 9; i++)
		ck_assert_int_eq(rig_save(&rig, 2), 0);
	for (int round = 0; round < 2; round++) {
		check_range(&rig, (struct time_range){});
		check_range(&rig, (struct time_range){ RIG_EPOCH_NS + 3 * RIG_SLOT_NS,
						       RIG_EPOCH_NS + 8 * RIG_SLOT_NS });
		ck_assert_int_eq(rig_tidy(&rig), 0);
		ck_assert_uint_eq(rig_summary(&rig).files, 1);
	}
}
END_TEST

START_TEST(a_selection_keeps_the_cpus_and_only_its_processes_and_spans)
{
	AUTO(rig) rig = rig_new();
	rig.processes = 4;
	rig.spans = 10;
	ck_assert_int_eq(rig_save(&rig, 4), 0);
	AUTO(selection) unit = {};
	selection_add(&unit, LABEL_UNIT, "unit0");
	AUTO(history_answer) answer =
		rig_read(&rig, (struct history_query){ .selection = &unit, .sides = SIDES_SUMMED });
	const struct profile *found = answer.profile;

	ck_assert_uint_eq(found->readings.count, 2 * 2 + 2);
	ck_assert_uint_eq(figures_of(found, METRIC_PROCESS_CPU, LABEL_PID, "2").sum,
			  800 * NS_PER_MS);
	struct figures memory = figures_of(found, METRIC_PROCESS_RSS, LABEL_PID, "4");
	ck_assert_double_eq(memory.mean, 80 * MIB);
	ck_assert_uint_eq(memory.peak, 121 * MIB);
	ck_assert_uint_eq(figures_of(found, METRIC_CPU_BUSY, LABEL_CPU, "1").sum, 2 * RIG_SLOT_NS);
	ck_assert(!profile_has_spans(found));
}
END_TEST

START_TEST(a_time_without_a_daemon_is_not_idleness)
{
	AUTO(rig) rig = rig_new();
	rig.processes = 1;
	ck_assert_int_eq(rig_save(&rig, 1), 0);
	rig.now_ns += 100 * RIG_SLOT_NS;
	ck_assert_int_eq(rig_save(&rig, 1), 0);
	AUTO(history_answer) answer =
		rig_read(&rig, (struct history_query){ .sides = SIDES_SUMMED });
	struct figures busy = figures_of(answer.profile, METRIC_CPU_BUSY, LABEL_CPU, "1");
	ck_assert_uint_eq(busy.readings, 1);
	ck_assert_uint_eq(2 * busy.sum, busy.duration_ns);
}
END_TEST

START_TEST(a_reading_that_spans_slots_is_shared_out_among_ranges)
{
	AUTO(rig) rig = rig_new();
	AUTO_PTR(segment) segment = segment_new();
	for (int slot = 0; slot < 6; slot++) {
		/* The readings of a whole minute, a little off its edges, lie in its last slot. */
		AUTO_PTR(profile) window = profile_new_cpu(1);
		window->start_ns = RIG_EPOCH_NS + NS_PER_MS;
		rig.slot_ns = 6 * RIG_SLOT_NS;
		rig.processes = slot == 5 ? 6 : 0;
		rig.commands = slot == 5 ? 2 : 0;
		rig_add_sides(&rig, window);
		window->start_ns = RIG_EPOCH_NS + slot * RIG_SLOT_NS;
		window->end_ns = window->start_ns + RIG_SLOT_NS;
		segment_add_profile(segment, window, slot + 1);
	}
	ck_assert_int_eq(history_save(&rig.history, segment, COMPRESS_FAST, NULL), 0);

	static const int64_t seconds[][3] = { { 0, 12, 10 }, { 12, 39, 30 }, { 39, 60, 20 } };
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		struct time_range range = { RIG_EPOCH_NS + seconds[i][0] * NS_PER_SECOND,
					    RIG_EPOCH_NS + seconds[i][1] * NS_PER_SECOND };
		AUTO(history_answer) answer = rig_read(&rig, (struct history_query){ range });
		struct figures cpu = figures_of(answer.profile, METRIC_PROCESS_CPU, LABEL_PID, "6");
		ck_assert_double_eq_tol(cpu.sum, seconds[i][2] * 1e7, 1e5);
		ck_assert_double_eq(
			figures_of(answer.profile, METRIC_PROCESS_RSS, LABEL_PID, "6").mean,
			60 * MIB);
		ck_assert_uint_eq(
			figures_of(answer.profile, METRIC_PROCESS_CPU, LABEL_COMM, "cc0").readings,
			i == 0);
	}
}
END_TEST

START_TEST(spans_past_the_limit_and_thinned_ones_keep_exact_totals)
{
	AUTO(rig) rig = rig_new();
	rig.processes = rig.commands = 4;
	rig.spans = 1500;
	ck_assert_int_eq(rig_save(&rig, 2), 0);
	AUTO(history_answer) whole = rig_read(&rig, (struct history_query){});
	ck_assert_uint_eq(whole.profile->spans.list.count, 2 * SLOT_MAX_SPANS);
	check_requests(whole.profile, 2, 1500);

	rig.history.limits.max_bytes = 1;
	ck_assert_int_eq(rig_tidy(&rig), 0);
	AUTO(history_answer) answer = rig_read(&rig, (struct history_query){});
	const struct profile *thin = answer.profile;
	ck_assert_uint_eq(thin->spans.list.count, 0);
	ck_assert_uint_le(thin->spans.tallies.count, 2 * 10 + 1);
	check_requests(thin, 2, 1500);
	ck_assert_uint_eq(figures_of(thin, METRIC_PROCESS_CPU, LABEL_PID, "").sum,
			  2 * (1000 + 4) * NS_PER_MS);
	struct figures memory = figures_of(thin, METRIC_PROCESS_RSS, LABEL_COMM, "app0");
	ck_assert_uint_eq(memory.readings, 2);
	ck_assert_double_eq(memory.mean, 60 * MIB);
	ck_assert_uint_eq(memory.peak, 121 * MIB);
}
END_TEST

START_TEST(past_its_limits_an_answer_keeps_totals_and_the_pids_of_long_processes)
{
	enum { SLOTS = 20, COMMANDS = 1600 };
	AUTO(rig) rig = rig_new();
	rig.processes = 2;
	rig.commands = COMMANDS;
	ck_assert_int_eq(rig_save(&rig, SLOTS), 0);
	AUTO(history_answer) answer = rig_read(&rig, (struct history_query){});
	const struct profile *found = answer.profile;

	ck_assert_ptr_nonnull(strstr(answer.warnings, "lived under 1 s go by name"));
	ck_assert_uint_le(found->readings.count, 60000);
	ck_assert_uint_eq(figures_of(found, METRIC_PROCESS_CPU, LABEL_PID, "").sum,
			  NS_PER_MS * SLOTS * COMMANDS);
	struct figures memory = figures_of(found, METRIC_PROCESS_RSS, LABEL_PID, "2");
	ck_assert_uint_eq(memory.readings, SLOTS);
	ck_assert_double_eq(memory.mean, 40 * MIB);
}
END_TEST

START_TEST(side_tables_that_are_cut_short_or_name_nothing_are_refused)
{
	struct rig rig = { .slot_ns = RIG_SLOT_NS, .processes = 2, .commands = 2, .spans = 10 };
	AUTO_PTR(profile) window = profile_new();
	rig_add_sides(&rig, window);
	spans_tally_rest(window, 3);
	AUTO_PTR(segment) segment = segment_new();
	AUTO(storer) storer = { &segment->tables, window };
	AUTO(buffer) bytes = {};
	sides_encode(&storer, 0, &bytes);

	struct loader checker = { .tables = &segment->tables };
	for (size_t size = 1; size <= bytes.count; size++)
		ck_assert_int_eq(sides_decode(cursor_over(bytes.items, size), 0, &checker),
				 size == bytes.count);
	AUTO_PTR(segment) empty = segment_new();
	checker.tables = &empty->tables;
	ck_assert(!sides_decode(cursor_over(bytes.items, bytes.count), 0, &checker));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, any_range_has_what_was_stored_before_and_after_compaction);
	tcase_add_test(tests, a_selection_keeps_the_cpus_and_only_its_processes_and_spans);
	tcase_add_test(tests, a_time_without_a_daemon_is_not_idleness);
	tcase_add_test(tests, a_reading_that_spans_slots_is_shared_out_among_ranges);
	tcase_add_test(tests, spans_past_the_limit_and_thinned_ones_keep_exact_totals);
	tcase_add_test(tests,
		       past_its_limits_an_answer_keeps_totals_and_the_pids_of_long_processes);
	tcase_add_test(tests, side_tables_that_are_cut_short_or_name_nothing_are_refused);
}
