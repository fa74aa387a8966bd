#include <errno.h>

#include "base/pool.h"
#include "base/text.h"
#include "profile/merge.h"
#include "random_profile.h"
#include "unit.h"

#define TRIALS 200

START_TEST(strings_are_stored_once_and_printable)
{
	AUTO_PTR(profile) profile = profile_new();
	ck_assert_uint_eq(profile_intern_string(profile, ""), 0);
	uint32_t id = profile_intern_bytes(profile, "a\0\033[2J\xff\xc3\xa9", 9);
	ck_assert_str_eq(profile_string(profile, id), "a??[2J?\xc3\xa9");
	ck_assert_uint_eq(profile_intern_string(profile, "a??[2J?\xc3\xa9"), id);
}
END_TEST

START_TEST(a_part_of_a_stored_string_can_be_interned)
{
	AUTO_PTR(profile) profile = profile_new();
	AUTO_FREE char *digits = xasprintf("%0999d", 1);
	uint32_t id = profile_intern_string(profile, digits);
	for (size_t i = 1; digits[i]; i++) {
		id = profile_intern_string(profile, profile_string(profile, id) + 1);
		ck_assert_str_eq(profile_string(profile, id), digits + i);
	}
}
END_TEST

START_TEST(interning_many_at_once_gives_the_same_ids)
{
	static const char letters[] = "abcdefghijklmnop";
	uint64_t seed = 1;
	struct span entries[100];
	uint32_t ids[ARRAY_SIZE(entries)];
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		entries[i] = (struct span){ letters + random_below(&seed, 8), i % 7 };
	AUTO(pool) together = {};
	AUTO(pool) apart = {};
	pool_intern_all(&together, entries, ARRAY_SIZE(entries), ids);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		ck_assert_uint_eq(ids[i], pool_intern(&apart, entries[i].text, entries[i].length));
}
END_TEST

static const struct {
	const char *key, *pattern, *value;
	bool matches;
} terms[] = {
	{ LABEL_COMM, "py*", "python3", true },
	{ LABEL_COMM, "py", "python3", false },
	{ LABEL_COMM, "[idle]", "[idle]", true },
	{ LABEL_COMM, "systemd-journald", "systemd-journal", true },
	{ LABEL_COMM, "python3", "python", false },
	{ LABEL_UNIT, "api", "api.service", true },
	{ LABEL_UNIT, "api", "api.scope", false },
	{ LABEL_UNIT, "a\\x2db*", "a\\x2db.service", true },
	{ LABEL_CGROUP, "/system.slice", "/system.slice/api.service", true },
	{ LABEL_CGROUP, "/sys/fs/cgroup/system.slice/", "/system.slice/api.service", true },
	{ LABEL_CGROUP, "/system", "/system.slice", false },
	{ LABEL_CGROUP, "/", "/init.scope", true },
	{ LABEL_CONTAINER, "0123ab", "0123abcdef01", true },
	{ LABEL_CONTAINER, "0123abcdef012345", "0123abcdef01", true },
	{ LABEL_CONTAINER, "db", "db-replica", false },
	{ LABEL_POD, "", "", true },
	{ LABEL_POD, "", "web", false },
	{ LABEL_PID, "12", "123", false },
};

START_TEST(a_term_matches_what_users_mean)
{
	AUTO(selection) selection = {};
	selection_add(&selection, terms[_i].key, terms[_i].pattern);
	ck_assert_int_eq(selection_term_matches(selection.terms.items, terms[_i].value),
			 terms[_i].matches);
}
END_TEST

static const char *label_of_worker(const char *key, void *context)
{
	if (text_equal(key, LABEL_PID))
		return "30";
	if (text_equal(key, LABEL_ANCESTORS))
		return "20 10 1";
	return text_equal(key, LABEL_COMM) ? "worker" : "";
}

START_TEST(one_key_means_or_and_two_keys_and)
{
	AUTO(selection) selection = {};
	selection_add(&selection, LABEL_COMM, "sh");
	ck_assert(!selection_matches(&selection, label_of_worker, NULL));
	selection_add(&selection, LABEL_COMM, "worker");
	ck_assert(selection_matches(&selection, label_of_worker, NULL));
	selection_add(&selection, LABEL_PID, "2");
	ck_assert(!selection_matches(&selection, label_of_worker, NULL));
	selection_add(&selection, LABEL_PID, "10");
	ck_assert(selection_matches(&selection, label_of_worker, NULL));
}
END_TEST

static struct profile *sum_of(const struct profile *a, const struct profile *b)
{
	struct profile *sum = profile_new();
	ck_assert_int_eq(profile_merge(sum, a, NULL, NULL), 0);
	ck_assert_int_eq(profile_merge(sum, b, NULL, NULL), 0);
	return sum;
}

START_TEST(merging_is_associative_and_commutative)
{
	for (uint64_t trial = 0; trial < TRIALS; trial++) {
		uint64_t seed = trial;
		AUTO_PTR(profile) a = random_profile(&seed);
		AUTO_PTR(profile) b = random_profile(&seed);
		AUTO_PTR(profile) c = random_profile(&seed);
		AUTO_PTR(profile) ab = sum_of(a, b);
		AUTO_PTR(profile) cb = sum_of(c, b);
		AUTO_PTR(profile) left = sum_of(ab, c);
		AUTO_PTR(profile) right = sum_of(a, cb);
		assert_same_profile(left, right);

		ck_assert_int_eq(profile_total(ab, VALUE_CPU_NS),
				 profile_total(a, VALUE_CPU_NS) + profile_total(b, VALUE_CPU_NS));
		ck_assert_uint_eq(ab->covered_ns, a->covered_ns + b->covered_ns);
		ck_assert_uint_eq(profile_counted(ab, COUNTER_LOST),
				  profile_counted(a, COUNTER_LOST) +
					  profile_counted(b, COUNTER_LOST));
		bool one_rate = a->period_ns == b->period_ns;
		ck_assert_uint_eq(ab->period_ns, one_rate ? a->period_ns : 0);
		ck_assert_uint_eq(ab->shown_value, one_rate ? VALUE_SAMPLES : VALUE_CPU_NS);
	}
}
END_TEST

static int64_t time_with_comm(const struct profile *profile, const char *pattern)
{
	AUTO(selection) selection = {};
	selection_add(&selection, LABEL_COMM, pattern);
	AUTO_PTR(profile) part =
		profile_filter(profile, &(struct row_filter){ .selection = &selection });
	return profile_total(part, VALUE_CPU_NS);
}

START_TEST(filters_lose_nothing_else)
{
	for (uint64_t trial = 0; trial < TRIALS; trial++) {
		uint64_t seed = trial;
		AUTO_PTR(profile) whole = random_profile(&seed);
		AUTO_PTR(profile) copy = profile_filter(whole, NULL);
		assert_same_profile(whole, copy);
		int64_t total = profile_total(whole, VALUE_CPU_NS);
		ck_assert_int_eq(time_with_comm(whole, "") + time_with_comm(whole, "?*"), total);

		struct row_filter coarse = { .dropped_labels = (const char *[]){ LABEL_COMM, NULL },
					     .drop_times = true };
		AUTO_PTR(profile) plain = profile_filter(whole, &coarse);
		ck_assert_int_eq(time_with_comm(plain, ""), total);
		vector_for_each (row, &plain->rows)
			ck_assert_int_eq(row->time_ns, 0);
	}
}
END_TEST

static struct profile *one_row(const char *name, const char *unit, int64_t value)
{
	struct profile *profile = profile_new();
	profile_add_value_type(profile, name, unit);
	profile_add(profile,
		    &(struct profile_row){ .stack = profile_intern_stack(profile, NULL, 0) },
		    &value);
	return profile;
}

START_TEST(a_range_is_half_open)
{
	AUTO_PTR(profile) whole = profile_new_cpu(1);
	whole->start_ns = 100;
	whole->end_ns = 200;
	whole->covered_ns = 50;
	struct profile_row row = { .stack = profile_intern_stack(whole, NULL, 0) };
	for (row.time_ns = 100; row.time_ns < 200; row.time_ns++)
		profile_add(whole, &row, (int64_t[]){ 1, 1 });

	AUTO_PTR(profile) part =
		profile_filter(whole, &(struct row_filter){ .since_ns = 120, .until_ns = 140 });
	ck_assert_int_eq(profile_total(part, VALUE_SAMPLES), 20);
	ck_assert_int_eq(part->rows.items[0].time_ns, 120);
	ck_assert_uint_eq(part->covered_ns, 10);
}
END_TEST

START_TEST(merging_keeps_the_value_types_in_common)
{
	AUTO_PTR(profile) cpu = profile_new_cpu(1000);
	profile_add(cpu, &(struct profile_row){ .stack = profile_intern_stack(cpu, NULL, 0) },
		    (int64_t[]){ 3, 3000 });
	AUTO_PTR(profile) heap = one_row("space", "bytes", 64);
	struct error error;
	ck_assert_int_eq(profile_merge(cpu, heap, NULL, &error), -EINVAL);
	ck_assert_str_eq(error.text, "space/bytes cannot be added to samples/count");
	ck_assert_int_eq(profile_total(cpu, VALUE_CPU_NS), 3000);

	AUTO_PTR(profile) fractions = one_row("samples", "count", 25);
	fractions->value_types.items[0].decimals = 2;
	ck_assert_int_eq(profile_merge(cpu, fractions, NULL, NULL), 0);
	ck_assert_uint_eq(cpu->value_types.count, 1);
	ck_assert_uint_eq(cpu->value_types.items[0].decimals, 2);
	ck_assert_int_eq(profile_total(cpu, 0), 325);

	AUTO_PTR(profile) vast = one_row("samples", "count", INT64_MAX / 2);
	ck_assert_int_eq(profile_merge(vast, fractions, NULL, NULL), -ERANGE);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, strings_are_stored_once_and_printable);
	tcase_add_test(tests, a_part_of_a_stored_string_can_be_interned);
	tcase_add_test(tests, interning_many_at_once_gives_the_same_ids);
	tcase_add_loop_test(tests, a_term_matches_what_users_mean, 0, ARRAY_SIZE(terms));
	tcase_add_test(tests, one_key_means_or_and_two_keys_and);
	tcase_add_test(tests, merging_is_associative_and_commutative);
	tcase_add_test(tests, filters_lose_nothing_else);
	tcase_add_test(tests, a_range_is_half_open);
	tcase_add_test(tests, merging_keeps_the_value_types_in_common);
}
