#include <errno.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/errand.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "unit.h"

START_TEST(hash_table_agrees_with_an_array)
{
	enum { IDS = 300, HASHES = 40 };
	AUTO(hash_table) table = {};
	bool present[IDS] = {};
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		uint32_t id = random_below(&seed, IDS);
		if (present[id])
			hash_remove(&table, hash_pair(id % HASHES, 0), id);
		else
			hash_insert(&table, hash_pair(id % HASHES, 0), id);
		present[id] = !present[id];

		uint32_t wanted = random_below(&seed, IDS);
		int found = 0;
		hash_for_each_match (match, &table, hash_pair(wanted % HASHES, 0))
			found += match == wanted;
		ck_assert_int_eq(found, present[wanted]);
	}
}
END_TEST

START_TEST(varints_read_back_and_a_cut_one_fails)
{
	AUTO(buffer) buffer = {};
	for (int bits = 0; bits < 64; bits++)
		buffer_add_varint(&buffer, UINT64_MAX >> bits);

	struct cursor cursor = cursor_over(buffer.items, buffer.count);
	for (int bits = 0; bits < 64; bits++)
		ck_assert_uint_eq(cursor_varint(&cursor), UINT64_MAX >> bits);
	ck_assert(!cursor.failed);

	cursor = cursor_over(buffer.items, 3);
	ck_assert_uint_eq(cursor_varint(&cursor), 0);
	ck_assert(cursor.failed);

	cursor = cursor_over("\x80\x7f", 2);
	ck_assert_int_eq(cursor_sleb128(&cursor), -128);
}
END_TEST

START_TEST(both_readers_of_varints_agree_on_any_bytes)
{
	uint64_t seed = 1;
	for (int round = 0; round < 2000; round++) {
		size_t size = 1 + random_below(&seed, 24);
		AUTO_FREE uint8_t *bytes = xcalloc(size, 1);
		for (size_t i = 0; i < size; i++)
			bytes[i] = random_next(&seed) | (random_below(&seed, 2) ? 0x80 : 0);

		struct cursor plain = cursor_over(bytes, size), mixed = plain;
		while (!plain.failed) {
			ck_assert_uint_eq(cursor_varint_mixed(&mixed), cursor_varint(&plain));
			ck_assert(mixed.left == plain.left && mixed.failed == plain.failed);
		}
	}
}
END_TEST

static void count_cpus(void *count)
{
	cpu_set_t cpus;
	*(int *)count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : -1;
}

START_TEST(an_errand_has_the_callers_cpus_and_needs_two)
{
	int own, seen = 0;
	count_cpus(&own);
	AUTO(errand) errand = {};
	ck_assert(errand_start(&errand, count_cpus, &seen) == (own > 1));
	errand_release(&errand);
	ck_assert_int_eq(seen, own > 1 ? own : 0);

	cpu_set_t all, one = {};
	CPU_SET(sched_getcpu(), &one);
	ck_assert_int_eq(sched_getaffinity(0, sizeof(all), &all), 0);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	ck_assert(!errand_start(&errand, count_cpus, &seen));
	ck_assert_int_eq(sched_setaffinity(0, sizeof(all), &all), 0);
}
END_TEST

START_TEST(text_stays_text_on_a_terminal)
{
	char text[] = "a\033[1m\xff\xc2\x9b\xed\xa0\x80 caf\xc3\xa9\n";
	text_make_printable(text, false);
	ck_assert_str_eq(text, "a?[1m?????? caf\xc3\xa9?");
}
END_TEST

START_TEST(durations)
{
	uint64_t ns;
	ck_assert_int_eq(parse_duration("500ms", &ns, NULL), 0);
	ck_assert_uint_eq(ns, 500 * NS_PER_MS);
	ck_assert_int_eq(parse_duration("1.5 M", &ns, NULL), 0);
	ck_assert_uint_eq(ns, 90 * NS_PER_SECOND);
	ck_assert_int_eq(parse_duration("10", &ns, NULL), 0);
	ck_assert_uint_eq(ns, 10 * NS_PER_SECOND);

	const char *bad[] = { "", "0", "-1", "1e3", "0x10", "nan", "5x", "1.2.3", "99999999d" };
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(parse_duration(bad[i], &ns, NULL) == -EINVAL, "took '%s'", bad[i]);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, hash_table_agrees_with_an_array);
	tcase_add_test(tests, varints_read_back_and_a_cut_one_fails);
	tcase_add_test(tests, both_readers_of_varints_agree_on_any_bytes);
	tcase_add_test(tests, an_errand_has_the_callers_cpus_and_needs_two);
	tcase_add_test(tests, text_stays_text_on_a_terminal);
	tcase_add_test(tests, durations);
}
