#include <errno.h>

#include "base/clock.h"
#include "cli/daemon_settings.h"
#include "service/protocol.h"
#include "service/timeline.h"
#include "unit.h"

/* Central Europe, whose clocks skip 02:00 on 29 March 2026 and repeat it on 25 October. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define MIDNIGHT INT64_C(1798153200) /* the start of 25 December 2026 there */
#define NOON (MIDNIGHT + 12 * HOUR)
#define HOUR INT64_C(3600)
#define REPEATED_HOUR INT64_C(1792886400) /* the first 02:00 on 25 October */

static const struct {
	const char *since, *until;
	int64_t now, since_seconds, until_seconds;
} ranges[] = {
	{ "10m", NULL, NOON, NOON - 600, 0 },
	{ "2h ago", "-1h", NOON, NOON - 2 * HOUR, NOON - HOUR },
	{ NULL, "now", NOON, 0, NOON },
	{ "03:00", "3:00:30", NOON, MIDNIGHT + 3 * HOUR, MIDNIGHT + 3 * HOUR + 30 },
	{ "13:00", NULL, NOON, MIDNIGHT - 11 * HOUR, 0 },
	{ "23:00", "01:00", NOON, MIDNIGHT - HOUR, MIDNIGHT + HOUR },
	{ "11:00", "13:00", NOON, NOON - HOUR, NOON + HOUR },
	{ "2026-12-20 23:00", "01:00", NOON, MIDNIGHT - 97 * HOUR, MIDNIGHT - 95 * HOUR },
	{ "2026-12-25", "2026-12-25T03:00:00Z", NOON, MIDNIGHT, MIDNIGHT + 4 * HOUR },
	{ "2026-12-24t18:00:00-05:00", "@1798196400", NOON, MIDNIGHT, NOON },
	{ "2026-12-25 12:00:00 +01:00", NULL, NOON, NOON, 0 },
	{ "02:30", NULL, REPEATED_HOUR + 5 * HOUR, REPEATED_HOUR + HOUR + 1800, 0 },
	{ "01:30", "02:30", REPEATED_HOUR + 5 * HOUR, REPEATED_HOUR - 1800, REPEATED_HOUR + 1800 },
};

START_TEST(times_are_local_and_mean_their_nearest_occurrence)
{
	setenv("TZ", ZONE, true);
	struct time_range range;
	struct error error = {};
	int r = time_range_parse(ranges[_i].since, ranges[_i].until, ranges[_i].now * NS_PER_SECOND,
				 &range, &error);
	ck_assert_msg(r == 0, "%s", error.text);
	ck_assert_int_eq(range.since_ns, ranges[_i].since_seconds * NS_PER_SECOND);
	ck_assert_int_eq(range.until_ns, ranges[_i].until_seconds * NS_PER_SECOND);
}
END_TEST

static void check_refusal(int r, const struct error *error, const char *words)
{
	ck_assert_msg(r < 0 && strstr(error->text, words), "'%s' lacks '%s'", error->text, words);
}

START_TEST(a_doubtful_time_is_refused_with_the_reason)
{
	static const char *const cases[][2] = {
		{ "600..", "600s or 600m" },
		{ "25:00..", "not a time" },
		{ "2026-02-30 10:00..", "not a time" },
		{ "2026-03-29 02:30..", "is skipped" },
		{ "2026-10-25 02:30..", "comes twice" },
		{ "@1798196400000..", "in seconds" },
		{ "1h..2h", "not after its start" },
		{ "03:10", "not a range" },
	};
	setenv("TZ", ZONE, true);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct time_range range;
		struct error error = {};
		check_refusal(
			time_range_parse_pair(cases[i][0], NOON * NS_PER_SECOND, &range, &error),
			&error, cases[i][1]);
	}
	ck_assert_str_eq(time_range_text(REPEATED_HOUR * NS_PER_SECOND,
					 (REPEATED_HOUR + HOUR) * NS_PER_SECOND)
				 .text,
			 "2026-10-25 02:00:00 +02:00 to 02:00:00 +01:00");
}
END_TEST

static struct instant later(struct instant instant, int64_t ns)
{
	return (struct instant){ instant.unix_ns + ns, instant.monotonic_ns + ns,
				 instant.boot_ns + ns };
}

START_TEST(slots_end_on_round_times_and_files_at_least_each_minute)
{
	struct timeline timeline = { .interval_ns = 300 * NS_PER_SECOND,
				     .resolution_ns = 10 * NS_PER_SECOND,
				     .opened = { .unix_ns = (NOON + 3) * NS_PER_SECOND } };
	for (int64_t end = 10; end <= 600; end += 10) {
		int64_t wait_ns = timeline_due_ns(&timeline) - timeline.opened.monotonic_ns;
		struct slot_stamp stamp = timeline_cut(&timeline, later(timeline.opened, wait_ns));
		ck_assert_int_eq(stamp.end_ns / NS_PER_MS, (NOON + end) * 1000);
		ck_assert_int_eq(stamp.ends_file, end % 60 == 0);
		ck_assert_int_eq(stamp.ends_interval, end % 300 == 0);
	}
}
END_TEST

START_TEST(a_step_of_the_clock_bends_no_slot_and_ages_nothing)
{
	const int64_t step_ns = (_i ? -24 : 24) * HOUR * NS_PER_SECOND;
	struct timeline timeline = { .interval_ns = 60 * NS_PER_SECOND,
				     .opened = { NOON * NS_PER_SECOND } };
	struct instant now = later(timeline.opened, 4 * NS_PER_SECOND);
	now.unix_ns += step_ns;
	struct slot_stamp stamp = timeline_cut(&timeline, now);
	ck_assert_int_eq(stamp.step_ns, step_ns);
	ck_assert_int_eq(stamp.end_ns, (NOON + 4) * NS_PER_SECOND);
	ck_assert_int_eq(stamp.age_clock_ns, 4 * NS_PER_SECOND);
	ck_assert_int_eq(timeline_cut(&timeline, later(now, 1)).start_ns, now.unix_ns);
}
END_TEST

static int configure(struct settings *settings, const char *bytes, size_t size, struct error *error)
{
	int r = config_parse("f.conf", bytes, size, &settings->lines, error);
	return r < 0 ? r : settings_apply_lines(settings, error);
}

START_TEST(a_configuration_reads_alike_however_it_is_spelt)
{
	static const char *const spellings[] = {
		"max-size = 2G\ninterval = 90s\nsource-lines = yes\noutput-dir = /a b#c\nfrequency=49",
		"\xef\xbb\xbfMAX_SIZE=2 GiB\r\nInterval=\"1.5M\"\r\nSource_Lines=TRUE\r\noutput-dir='/a b#c'\r\nfrequency=49Hz\r\n",
		"# note\r[flamed]\r\tmax-size : 2048 mb ; why\r  interval = 90 # so\rsource-lines = on\r\r"
		"output-dir = \u201c/a b#c\u201d # here\rfrequency = 99\rfrequency =\xc2\xa0"
		"49 hz",
	};
	for (size_t i = 0; i <= ARRAY_SIZE(spellings); i++) {
		AUTO(buffer) file = {};
		if (i < ARRAY_SIZE(spellings)) {
			buffer_add_text(&file, spellings[i]);
		} else {
			buffer_add_text(&file, "\xff\xfe");
			for (const char *letter = spellings[0]; *letter; letter++)
				buffer_add(&file, (char[]){ *letter, 0 }, 2);
		}
		AUTO_PTR(settings) settings = settings_new();
		struct error error = {};
		ck_assert_msg(configure(settings, file.items, file.count, &error) == 0, "%s",
			      error.text);
		ck_assert_uint_eq(settings->limits.max_bytes, UINT64_C(2) << 30);
		ck_assert_uint_eq(settings->interval_ns, 90 * NS_PER_SECOND);
		ck_assert_uint_eq(settings->hz, 49);
		ck_assert(settings->source_lines);
		ck_assert_str_eq(settings->output_dir, "/a b#c");
	}
}
END_TEST

START_TEST(a_bad_configuration_names_its_line)
{
	static const char *const cases[][2] = {
		{ "\r\n# x\r\nfrequncy = 9\r\n", "f.conf:3: frequncy: no such setting" },
		{ "frequency = 0", "f.conf:1: frequency: '0' is not a whole number" },
		{ "\nmax-size = 1,5G", "f.conf:2: max-size: '1,5G' is not a size" },
		{ "max-size = 100", "not between 64 KiB" },
		{ "interval = 10ms", "not between 1 s" },
		{ "interval", "f.conf:1: 'interval' is not of the form" },
		{ "output-dir = \"/a", "the quotes must enclose" },
		{ "output-dir = # none", "the value is missing" },
		{ "source-lines = maybe", "neither yes nor no" },
		{ "exports = svg, png", "'png' is not" },
		{ "pid = one", "'one' is not a whole number" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_PTR(settings) settings = settings_new();
		struct error error = {};
		check_refusal(configure(settings, cases[i][0], strlen(cases[i][0]), &error), &error,
			      cases[i][1]);
	}
}
END_TEST

START_TEST(a_request_reads_back_as_it_was_sent)
{
	AUTO(request) sent = { .kind = REQUEST_SNAPSHOT,
			       .range = { NOON * NS_PER_SECOND + 1,
					  NOON * NS_PER_SECOND + 999999999 },
			       .after_slot = UINT64_C(1) << 55,
			       .max_stacks = 7,
			       .format = BODY_PPROF };
	selection_add(&sent.selection, "unit", "a\"\n*");
	selection_add(&sent.selection, "unit", "b");
	AUTO_FREE char *line = request_format(&sent);
	ck_assert_ptr_eq(strchr(line, '\n'), line + strlen(line) - 1);

	AUTO(request) read = {};
	ck_assert_int_eq(request_parse(line, strlen(line) - 1, 0, &read, NULL), 0);
	ck_assert_mem_eq(&read.range, &sent.range, sizeof(sent.range));
	ck_assert(read.after_slot == sent.after_slot && read.max_stacks == 7 &&
		  read.format == BODY_PPROF);
	ck_assert_uint_eq(read.selection.terms.count, 2);
	ck_assert_str_eq(read.selection.terms.items[0].pattern, "a\"\n*");
}
END_TEST

START_TEST(a_bad_request_is_refused_with_the_reason)
{
	static const char *const cases[][2] = {
		{ "GET / HTTP/1.1", "one line of JSON" },
		{ "{\"version\": 2, \"verb\": 1}", "speaks version 1" },
		{ "{\"command\": \"reboot\"}", "unknown command 'reboot'" },
		{ "{\"command\": \"snapshot\", \"output\": \"x.svg\"}", "output" },
		{ "{\"command\": \"snapshot\", \"frequency\": 997}", "needs a duration" },
		{ "{\"command\": \"snapshot\", \"duration\": \"1s\", \"since\": \"1m\"}",
		  "takes no range" },
		{ "{\"command\": \"snapshot\", \"select\": {\"unit\": []}}", "needs a pattern" },
		{ "{\"command\": \"snapshot\", \"max_stacks\": -1}", "from 1 to" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(request) request = {};
		struct error error = {};
		int r = request_parse(cases[i][0], strlen(cases[i][0]), NOON * NS_PER_SECOND,
				      &request, &error);
		check_refusal(r, &error, cases[i][1]);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, times_are_local_and_mean_their_nearest_occurrence, 0,
			    ARRAY_SIZE(ranges));
	tcase_add_test(tests, a_doubtful_time_is_refused_with_the_reason);
	tcase_add_test(tests, slots_end_on_round_times_and_files_at_least_each_minute);
	tcase_add_loop_test(tests, a_step_of_the_clock_bends_no_slot_and_ages_nothing, 0, 2);
	tcase_add_test(tests, a_configuration_reads_alike_however_it_is_spelt);
	tcase_add_test(tests, a_bad_configuration_names_its_line);
	tcase_add_test(tests, a_request_reads_back_as_it_was_sent);
	tcase_add_test(tests, a_bad_request_is_refused_with_the_reason);
}
