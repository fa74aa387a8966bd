#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "base/text.h"
#include "history/catalog.h"
#include "history/convert.h"
#include "history/exports.h"
#include "history/row_sum.h"
#include "history_rig.h"
#include "profile/merge.h"
#include "unit.h"

#define HOUR_NS (3600 * NS_PER_SECOND)
#define DAY_NS (24 * HOUR_NS)

static void check_range(const struct rig *rig, struct time_range range)
{
	AUTO(history_answer) answer = rig_read(rig, (struct history_query){ .range = range });
	AUTO_PTR(profile) expected = rig_expected(rig, range);
	check_same_samples(answer.profile, expected);
}

static void check_everything(const struct rig *rig)
{
	check_range(rig, (struct time_range){});
}

static void fill(struct rig *rig, unsigned files, unsigned slots)
{
	for (unsigned i = 0; i < files; i++) {
		ck_assert_int_eq(rig_save(rig, slots), 0);
		ck_assert_int_eq(rig_tidy(rig), 0);
	}
}

static void check_adjoining_ranges(const struct rig *rig, uint64_t *seed)
{
	AUTO_PTR(profile) sum = profile_new_cpu(0);
	uint64_t covered_ns = 0;
	int64_t edge_ns = RIG_EPOCH_NS;
	for (struct time_range part = { .until_ns = RIG_EPOCH_NS }; part.until_ns < rig->now_ns;) {
		part.since_ns = part.until_ns;
		part.until_ns += (int64_t)(1 + random_below(seed, 30)) * RIG_SLOT_NS / 4;
		AUTO(history_answer) answer =
			rig_read(rig, (struct history_query){ .range = part });
		ck_assert_int_eq(profile_merge(sum, answer.profile, NULL, NULL), 0);
		ck_assert_int_eq(answer.profile->start_ns, edge_ns);
		edge_ns = answer.profile->end_ns;
		covered_ns += answer.profile->covered_ns;
		check_range(rig, part);
	}
	sum->covered_ns = covered_ns;
	AUTO(history_answer) whole = rig_read(rig, (struct history_query){});
	check_same_samples(sum, whole.profile);
}

START_TEST(adjoining_ranges_add_up_before_and_after_compaction)
{
	AUTO(rig) rig = rig_new();
	uint64_t seed = 1;
	for (int i = 0; i < 20; i++)
		ck_assert_int_eq(rig_save(&rig, 6), 0);
	check_adjoining_ranges(&rig, &seed);
	ck_assert_int_eq(rig_tidy(&rig), 0);
	ck_assert_uint_eq(rig_summary(&rig).files, 1);
	check_adjoining_ranges(&rig, &seed);
}
END_TEST

START_TEST(a_writer_stopped_after_any_change_loses_and_doubles_nothing)
{
	AUTO(rig) rig = rig_new();
	rig.samples = 4;
	uint64_t seed = 2;
	for (int round = 0; round < 90; round++) {
		rig_disk.changes_left = 1 + (long)random_below(&seed, 4);
		ck_assert_int_eq(rig_save(&rig, 1), 0);
		rig_tidy(&rig);
		check_everything(&rig);
	}
	rig_disk.changes_left = -1;
	ck_assert_int_eq(rig_tidy(&rig), 0);
	check_everything(&rig);
	ck_assert_uint_lt(rig_summary(&rig).files, 16);
}
END_TEST

START_TEST(a_cursor_gives_each_slot_once_across_compactions)
{
	AUTO(rig) rig = rig_new();
	uint64_t cursor = 0;
	for (int round = 0; round < 8; round++) {
		struct time_range fresh = { .since_ns = rig.now_ns };
		fill(&rig, 3, 2);
		AUTO(history_answer) answer =
			rig_read(&rig, (struct history_query){ .after_slot = cursor });
		AUTO_PTR(profile) expected = rig_expected(&rig, fresh);
		check_same_samples(answer.profile, expected);
		cursor = answer.last_slot;
	}
	AUTO(history_answer) nothing =
		rig_read(&rig, (struct history_query){ .after_slot = cursor });
	ck_assert_uint_eq(nothing.profile->rows.count, 0);
	ck_assert_uint_eq(nothing.last_slot, cursor);
}
END_TEST

START_TEST(a_pause_is_uncovered_and_a_range_outside_names_the_span)
{
	setenv("TZ", "UTC", true);
	AUTO(rig) rig = rig_new();
	fill(&rig, 1, 6);
	rig.now_ns += 120 * NS_PER_SECOND;
	fill(&rig, 1, 6);

	struct history_query query = { .range = { RIG_EPOCH_NS + 30 * NS_PER_SECOND, rig.now_ns } };
	AUTO(history_answer) answer = rig_read(&rig, query);
	ck_assert_int_eq(answer.profile->end_ns - answer.profile->start_ns, 210 * NS_PER_SECOND);
	ck_assert_uint_eq((answer.profile->covered_ns + NS_PER_MS) / NS_PER_SECOND, 90);

	struct error error;
	query.range = (struct time_range){ RIG_EPOCH_NS - HOUR_NS, RIG_EPOCH_NS };
	ck_assert_int_eq(history_read(rig.path, &query, &answer, &error), -ERANGE);
	ck_assert_ptr_nonnull(strstr(error.text, "2026-12-25 00:00:00 to 00:04:00 +00:00"));
}
END_TEST

START_TEST(a_week_is_kept_whatever_the_clock_does)
{
	AUTO(rig) rig = rig_new();
	rig.samples = 1;
	rig.slot_ns = HOUR_NS / 2;
	fill(&rig, 9 * 48, 1);
	struct history_summary summary = rig_summary(&rig);
	ck_assert_int_ge(rig.now_ns - summary.start_ns, 7 * DAY_NS);
	ck_assert_int_le(rig.now_ns - summary.start_ns, 7 * DAY_NS + 2 * HOUR_NS);
	ck_assert_uint_le(summary.files, 7 * 24 + 3);
	check_range(&rig, (struct time_range){ .since_ns = summary.start_ns });

	rig.now_ns += 400 * DAY_NS;
	fill(&rig, 1, 1);
	ck_assert_int_le(rig_summary(&rig).start_ns, summary.start_ns + HOUR_NS);

	summary = rig_summary(&rig);
	ck_assert_int_eq(history_resume_age_clock(&summary, rig.now_ns + HOUR_NS),
			 rig.age_clock_ns + HOUR_NS);
	ck_assert_int_eq(history_resume_age_clock(&summary, rig.now_ns + 900 * DAY_NS),
			 rig.age_clock_ns + DAY_NS);
	ck_assert_int_eq(history_resume_age_clock(&summary, RIG_EPOCH_NS), rig.age_clock_ns);
}
END_TEST

static void add_export(struct rig *rig)
{
	static char bytes[10000];
	struct export_file file = { ".svg", { bytes, sizeof(bytes) } };
	ck_assert_int_eq(exports_add(&rig->history, rig->now_ns, rig->age_clock_ns, &file, 1, NULL),
			 0);
}

static bool exists(const struct rig *rig, const char *name)
{
	return faccessat(rig->history.output_fd, name, F_OK, 0) == 0;
}

static void plant(const struct rig *rig, const char *name)
{
	ck_assert_int_eq(real_disk.put(rig->history.output_fd, name, "mine", 4, rig->history.owner),
			 0);
}

START_TEST(exports_expire_and_files_of_others_never_do)
{
	static const char *const foreign[] = { "notes.txt", "20200101T000000Z.svg",
					       "20261225T000000Z.svg",
					       "history/0000000000000000-0000000000000000.segment",
					       "history/x" };
	AUTO(rig) rig = rig_new();
	rig.slot_ns = HOUR_NS / 4;
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		plant(&rig, foreign[i]);
	add_export(&rig);
	ck_assert(exists(&rig, "20261225T000000Z_2.svg"));
	for (int i = 0; i < 8; i++) {
		fill(&rig, 1, 1);
		add_export(&rig);
	}
	ck_assert(!exists(&rig, "20261225T000000Z_2.svg") && !exists(&rig, "20261225T004500Z.svg"));
	ck_assert(exists(&rig, "20261225T010000Z.svg"));

	rig.history.limits.max_bytes = 1;
	rig.age_clock_ns += 30 * DAY_NS;
	ck_assert_int_eq(rig_tidy(&rig), 0);
	ck_assert(exists(&rig, "latest.svg") && !exists(&rig, "20261225T014500Z.svg"));
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		ck_assert_msg(exists(&rig, foreign[i]), "%s is gone", foreign[i]);
}
END_TEST

static int64_t samples_ending_in(const struct profile *profile, const char *marker)
{
	int64_t samples = 0;
	for (size_t row = 0; row < profile->rows.count; row++) {
		size_t depth;
		const uint32_t *frames =
			profile_stack(profile, profile->rows.items[row].stack, &depth);
		uint32_t function = depth ? profile->frames.items[frames[depth - 1]].function : 0;
		if (depth &&
		    text_equal(profile_string(profile, profile->functions.items[function].name),
			       marker))
			samples += profile_values(profile, row)[VALUE_SAMPLES];
	}
	return samples;
}

/* For one unit in one slot, which shows that neither labels nor times have blurred. */
static void check_totals(const struct rig *rig, struct history_query query)
{
	AUTO(selection) unit = {};
	selection_add(&unit, LABEL_UNIT, "unit1");
	query.selection = &unit;
	AUTO(history_answer) answer = rig_read(rig, query);
	AUTO_PTR(profile) all = rig_expected(rig, query.range);
	AUTO_PTR(profile) expected =
		profile_filter(all, &(struct row_filter){ .selection = &unit });
	for (unsigned value = 0; value < CPU_VALUE_COUNT; value++)
		ck_assert_int_eq(profile_total(answer.profile, value),
				 profile_total(expected, value));
	ck_assert_int_eq(samples_ending_in(answer.profile, MARKER_LOST),
			 samples_ending_in(expected, MARKER_LOST));
}

START_TEST(under_pressure_detail_goes_before_time)
{
	enum { EXPORTS = 1, PIDS = 2, RARE_STACKS = 4, TIME = 8 };
	AUTO(rig) rig = rig_new();
	rig.samples = 1500;
	rig.slot_ns = HOUR_NS;
	rig.history.limits.keep_exports_ns = DAY_NS;
	for (int i = 0; i < 6; i++) {
		fill(&rig, 1, 4);
		add_export(&rig);
	}
	const struct time_range first = { RIG_EPOCH_NS, RIG_EPOCH_NS + HOUR_NS };
	struct history_summary summary = rig_summary(&rig);
	unsigned seen = 0;
	for (unsigned gone = 0; !(gone & TIME); seen |= 1U << gone) {
		rig.history.limits.max_bytes = summary.bytes + summary.export_bytes - 1;
		ck_assert_int_eq(rig_tidy(&rig), 0);
		summary = rig_summary(&rig);
		ck_assert_uint_le(summary.bytes + summary.export_bytes,
				  rig.history.limits.max_bytes);

		AUTO(history_answer) oldest = rig_read(
			&rig, (struct history_query){ .range = { 0, summary.start_ns + HOUR_NS } });
		gone = (summary.export_bytes < 20000 ? EXPORTS : 0) |
		       (*profile_label(oldest.profile, oldest.profile->rows.items->labels,
				       LABEL_PID)
				? 0
				: PIDS) |
		       (samples_ending_in(oldest.profile, MARKER_RARE) ? RARE_STACKS : 0) |
		       (summary.start_ns > RIG_EPOCH_NS ? TIME : 0);
		ck_assert_int_eq(oldest.warnings != NULL, (gone & PIDS) != 0);
		if (!(gone & TIME))
			check_totals(&rig, (struct history_query){ .range = first });
	}
	ck_assert_uint_eq(seen, 1 << 0 | 1 << EXPORTS | 1 << (EXPORTS | PIDS) |
					1 << (EXPORTS | PIDS | RARE_STACKS) |
					1 << (EXPORTS | PIDS | RARE_STACKS | TIME));
	check_totals(&rig, (struct history_query){ .range = { .since_ns = summary.start_ns } });
}
END_TEST

START_TEST(it_never_grows_into_the_reserve_nor_shrinks_when_others_do)
{
	AUTO(rig) rig = rig_new();
	rig.slot_ns = 2 * HOUR_NS;
	rig_disk.total_bytes = 1000000;
	rig_disk.others_bytes = 800000;
	fill(&rig, 20, 1);
	struct history_summary before = rig_summary(&rig);
	ck_assert_uint_eq(before.allowed_bytes, 50000);
	ck_assert_uint_eq(before.bytes, 49152);

	rig_disk.others_bytes = 940000;
	ck_assert_int_eq(rig_tidy(&rig), 0);
	ck_assert(rig_summary(&rig).disk_is_low);
	ck_assert_int_eq(rig_summary(&rig).start_ns, before.start_ns);
	fill(&rig, 3, 1);
	ck_assert_uint_eq(rig_summary(&rig).bytes, before.bytes);
}
END_TEST

START_TEST(files_that_are_summed_on_another_cpu_add_up)
{
	AUTO(rig) rig = rig_new();
	rig.samples = 8000;
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(rig_save(&rig, 6), 0);
	AUTO(catalog) catalog = {};
	ck_assert_int_eq(catalog_read(rig.history.segments_fd, 0, &catalog), 0);
	vector_for_each (entry, &catalog.entries)
		ck_assert_uint_ge(entry->header.body_size, ROW_SUM_LEAST_ERRAND_BYTES);

	check_everything(&rig);
	check_range(&rig, (struct time_range){ RIG_EPOCH_NS + 4 * RIG_SLOT_NS,
					       RIG_EPOCH_NS + 14 * RIG_SLOT_NS });
}
END_TEST

START_TEST(an_early_range_needs_only_the_start_of_the_tables)
{
	AUTO(rig) rig = rig_new();
	ck_assert_int_eq(rig_save(&rig, 6), 0);
	AUTO(catalog) catalog = {};
	int fd = rig.history.segments_fd;
	ck_assert_int_eq(catalog_read(fd, 0, &catalog), 0);
	AUTO_PTR(segment) whole = NULL;
	AUTO_PTR(segment) part = NULL;
	struct time_range first = { .until_ns = RIG_EPOCH_NS + RIG_SLOT_NS };
	ck_assert_int_eq(catalog_load(fd, catalog.entries.items, &whole, NULL), 0);
	ck_assert_int_eq(catalog_load_range(fd, catalog.entries.items, first, &part, NULL), 0);

	ck_assert_uint_lt(tables_count(&part->tables, TABLE_STACKS),
			  tables_count(&whole->tables, TABLE_STACKS));
	ck_assert_uint_eq(part->slots.count, whole->slots.count);
	AUTO_PTR(profile) expected = rig_expected(&rig, first);
	ck_assert_uint_eq(segment_samples(part), profile_total(expected, VALUE_SAMPLES));
}
END_TEST

START_TEST(a_query_past_its_limit_keeps_totals)
{
	AUTO(rig) rig = rig_new();
	rig.samples = 400;
	fill(&rig, 6, 2);
	AUTO(history_answer) answer = rig_read(&rig, (struct history_query){ .max_stacks = 100 });
	ck_assert_uint_le(answer.profile->rows.count, 101);
	ck_assert_uint_gt(answer.profile->rows.count, 20);
	ck_assert_ptr_nonnull(strstr(answer.warnings, "over 100 distinct stacks"));
	check_totals(&rig, (struct history_query){ .max_stacks = 100 });
}
END_TEST

START_TEST(a_selection_that_finds_nothing_says_what_there_is)
{
	static const char *const cases[][3] = {
		{ LABEL_UNIT, "unit", "has the unit 'unit'; the busiest are unit" },
		{ "unti", "unit1", "none has a label 'unti' at all" },
		{ LABEL_UNIT, "unit1", NULL },
	};
	AUTO(rig) rig = rig_new();
	fill(&rig, 2, 2);
	AUTO(selection) selection = {};
	selection_add(&selection, LABEL_COMM, "app*");
	selection_add(&selection, cases[_i][0], cases[_i][1]);
	AUTO(history_answer) answer =
		rig_read(&rig, (struct history_query){ .selection = &selection });
	ck_assert(cases[_i][2] ? strstr(answer.warnings, cases[_i][2]) != NULL : !answer.warnings);
}
END_TEST

static void read_segment_file(const struct rig *rig, const char *name, struct buffer *file)
{
	ck_assert_int_eq(buffer_read_file(file, rig->history.segments_fd, name, 1 << 20), 0);
}

START_TEST(any_changed_or_missing_byte_is_noticed)
{
	AUTO(rig) rig = rig_new();
	fill(&rig, 1, 1);
	AUTO(buffer) file = {};
	read_segment_file(&rig, segment_name(1, 1).text, &file);
	for (size_t i = 0; i < file.count; i++) {
		struct segment *segment;
		ck_assert_int_eq(
			segment_decode(cursor_over(file.items, i), ALL_TIME, &segment, NULL),
			-EBADMSG);
		file.items[i] ^= 0x10;
		ck_assert_int_eq(segment_decode(cursor_over(file.items, file.count), ALL_TIME,
						&segment, NULL),
				 -EBADMSG);
		file.items[i] ^= 0x10;
	}
}
END_TEST

START_TEST(an_unreadable_file_is_named_kept_and_costs_no_other)
{
	enum { BODY, HEADER, LATER_RELEASE };
	AUTO(rig) rig = rig_new();
	fill(&rig, 4, 1);
	struct segment_name name = segment_name(3, 3);
	AUTO(buffer) file = {};
	read_segment_file(&rig, name.text, &file);
	struct segment_header *header = (void *)file.items;
	file.items[file.count - 9] ^= _i == BODY;
	header->version += _i != BODY;
	if (_i == LATER_RELEASE)
		header->header_crc =
			crc32_z(0, (void *)header, offsetof(struct segment_header, header_crc));
	rig.history.disk->put(rig.history.segments_fd, name.text, file.items, file.count,
			      rig.history.owner);
	profile_free(rig.windows.items[2]);
	rig.windows.items[2] = rig.windows.items[--rig.windows.count];

	fill(&rig, 20, 1);
	check_everything(&rig);
	ck_assert_uint_eq(rig_summary(&rig).unreadable_files, 1);
	ck_assert_uint_lt(rig_summary(&rig).files, 12);
	AUTO(history_answer) whole = rig_read(&rig, (struct history_query){});
	ck_assert_ptr_nonnull(strstr(whole.warnings, name.text));
	ck_assert_ptr_nonnull(
		strstr(whole.warnings, _i == LATER_RELEASE ? "later release" : "damaged"));
	AUTO(history_answer) recent =
		rig_read(&rig, (struct history_query){ .range = { rig.now_ns - RIG_SLOT_NS } });
	ck_assert_ptr_null(recent.warnings);
}
END_TEST

START_TEST(notes_of_an_unknown_kind_survive_merging_and_thinning)
{
	AUTO_PTR(segment) first = segment_new();
	AUTO(buffer) notes = {};
	notes_add(&notes, 77, "spans", 5);
	AUTO(row_vector) rows = {};
	segment_add_slot(first, &(struct slot){ .number = 1 },
			 cursor_over(notes.items, notes.count), &rows);
	AUTO_PTR(segment) merged = segment_new();
	segment_append(merged, first, THINNING_MOST);

	AUTO(buffer) file = {};
	AUTO_PTR(segment) stored = NULL;
	segment_encode(merged, COMPRESS_WELL, &file);
	ck_assert_int_eq(
		segment_decode(cursor_over(file.items, file.count), ALL_TIME, &stored, NULL), 0);
	ck_assert_uint_eq(stored->slots.items->notes.size, notes.count);
	ck_assert_mem_eq(segment_bytes(stored, stored->slots.items->notes).next, notes.items,
			 notes.count);
	AUTO_PTR(profile) profile = segment_to_profile(stored);
	ck_assert_uint_eq(profile->counters.count, 0);
}
END_TEST

START_TEST(a_stack_past_the_limit_keeps_its_leaf_end_and_says_so)
{
	static uint32_t frames[TABLE_MAX_CHAIN + 10];
	AUTO_PTR(profile) window = profile_new_cpu(1);
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		frames[i] = profile_intern_marker(window,
						  i + 1 < ARRAY_SIZE(frames) ? "recurse" : "leaf");
	struct profile_row row = { .stack = profile_intern_stack(window, frames,
								 ARRAY_SIZE(frames)) };
	profile_add(window, &row, (int64_t[]){ 1, 1 });
	AUTO_PTR(segment) segment = segment_new();
	AUTO_PTR(segment) merged = segment_new();
	segment_add_profile(segment, window, 1);
	segment_append(merged, segment, THINNING_NONE);

	AUTO_PTR(profile) back = segment_to_profile(merged);
	size_t depth;
	uint32_t outermost = *profile_stack(back, back->rows.items->stack, &depth);
	ck_assert_uint_eq(depth, TABLE_MAX_CHAIN);
	ck_assert_uint_eq(outermost, profile_intern_marker(back, MARKER_TRUNCATED));
	ck_assert_int_eq(samples_ending_in(back, "leaf"), 1);
}
END_TEST

START_TEST(a_chain_past_the_limit_is_malformed)
{
	AUTO_PTR(segment) written = segment_new();
	struct tables *tables = &written->tables;
	uint32_t entry[TABLE_MAX_WIDTH] = { 0, tables_intern_marker(tables, "a") };
	for (int links = 0; links < TABLE_MAX_CHAIN - 1 + _i; links++)
		entry[STACK_PARENT] = tables_intern(tables, TABLE_STACKS, entry);
	/* The last link does not follow its parent. */
	uint32_t other[TABLE_MAX_WIDTH] = { 0, tables_intern_marker(tables, "b") };
	tables_intern(tables, TABLE_STACKS, other);
	uint32_t series[TABLE_MAX_WIDTH] = { tables_intern(tables, TABLE_STACKS, entry) };
	AUTO(row_vector) rows = {};
	vector_push(&rows, { tables_intern(tables, TABLE_SERIES, series), { 1, 1 } });
	segment_add_slot(written, &(struct slot){ .number = 1 }, (struct cursor){}, &rows);

	AUTO(buffer) file = {};
	segment_encode(written, COMPRESS_FAST, &file);
	AUTO_PTR(segment) read = NULL;
	ck_assert_int_eq(segment_decode(cursor_over(file.items, file.count), ALL_TIME, &read, NULL),
			 _i ? -EBADMSG : 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, adjoining_ranges_add_up_before_and_after_compaction);
	tcase_add_test(tests, a_writer_stopped_after_any_change_loses_and_doubles_nothing);
	tcase_add_test(tests, a_cursor_gives_each_slot_once_across_compactions);
	tcase_add_test(tests, a_pause_is_uncovered_and_a_range_outside_names_the_span);
	tcase_add_test(tests, a_week_is_kept_whatever_the_clock_does);
	tcase_add_test(tests, exports_expire_and_files_of_others_never_do);
	tcase_add_test(tests, under_pressure_detail_goes_before_time);
	tcase_add_test(tests, it_never_grows_into_the_reserve_nor_shrinks_when_others_do);
	tcase_add_test(tests, files_that_are_summed_on_another_cpu_add_up);
	tcase_add_test(tests, an_early_range_needs_only_the_start_of_the_tables);
	tcase_add_test(tests, a_query_past_its_limit_keeps_totals);
	tcase_add_loop_test(tests, a_selection_that_finds_nothing_says_what_there_is, 0, 3);
	tcase_add_test(tests, any_changed_or_missing_byte_is_noticed);
	tcase_add_loop_test(tests, an_unreadable_file_is_named_kept_and_costs_no_other, 0, 3);
	tcase_add_test(tests, notes_of_an_unknown_kind_survive_merging_and_thinning);
	tcase_add_test(tests, a_stack_past_the_limit_keeps_its_leaf_end_and_says_so);
	tcase_add_loop_test(tests, a_chain_past_the_limit_is_malformed, 0, 2);
}
