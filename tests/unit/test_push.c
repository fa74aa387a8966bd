#include <math.h>

#include "net/push_loop.h"
#include "net/push_thin.h"
#include "net/push_trail.h"
#include "unit.h"

enum { SERIES = 3, COMMS = 2, FANOUT = 4, DEPTH = 5 };

struct sampled {
	struct profile *profile;
	struct series_rows rows;
	uint32_t frames[FANOUT], comms[COMMS];
};

static void sampled_release(struct sampled *sampled)
{
	profile_free(sampled->profile);
	series_rows_release(&sampled->rows);
}

static struct sampled sample_randomly(uint64_t seed)
{
	struct sampled sampled = { profile_new_cpu(10) };
	for (unsigned i = 0; i < FANOUT; i++) {
		struct profile_function function = { .start_line = i + 1 };
		struct profile_frame frame = { .function = profile_intern_function(sampled.profile,
										   &function) };
		sampled.frames[i] = profile_intern_frame(sampled.profile, &frame);
	}
	sampled.comms[0] = profile_intern_marker(sampled.profile, "one");
	sampled.comms[1] = profile_intern_marker(sampled.profile, "two");
	for (unsigned i = 0; i < 600; i++) {
		uint32_t stack[DEPTH];
		for (unsigned level = 0; level < DEPTH; level++)
			stack[level] = sampled.frames[random_below(&seed, FANOUT)];
		struct series_row row = { .series = random_below(&seed, SERIES) };
		row.comm = sampled.comms[random_below(&seed, COMMS)];
		row.stack = profile_intern_stack(sampled.profile, stack,
						 random_below(&seed, DEPTH + 1));
		row.samples = 1 + random_below(&seed, i % 50 ? 3 : 200);
		row.cpu_ns = row.samples * 10 + random_below(&seed, 7);
		vector_push(&sampled.rows, row);
	}
	series_rows_order(sampled.profile, &sampled.rows);
	return sampled;
}

/* The samples that pass through the first `depth` frames of `node`. */
static double through(const struct profile *profile, const struct series_rows *rows,
		      const struct series_row *node, size_t depth)
{
	size_t count;
	const uint32_t *path = profile_stack(profile, node->stack, &count);
	uint64_t samples = 0;
	vector_for_each (row, rows) {
		const uint32_t *frames = profile_stack(profile, row->stack, &count);
		if (row->series == node->series && row->comm == node->comm && count >= depth &&
		    (!depth || memcmp(frames, path, depth * sizeof(*path)) == 0))
			samples += row->samples;
	}
	return (double)samples;
}

START_TEST(every_node_is_within_a_step)
{
	AUTO(sampled) all = sample_randomly(_i);
	AUTO(series_rows) thinned = {};
	double step = 1.3 + 2.5 * _i;
	thin_rows(all.profile, &all.rows, step, _i / 8.0, &thinned);
	ck_assert_uint_lt(thinned.count, all.rows.count);
	vector_for_each (row, &all.rows) {
		size_t depth;
		profile_stack(all.profile, row->stack, &depth);
		for (size_t level = 0; level <= depth; level++) {
			double error = fabs(through(all.profile, &thinned, row, level) -
					    through(all.profile, &all.rows, row, level));
			if (error > (level ? 2 * ceil(step) : 0))
				ck_abort_msg("off by %g at level %zu", error, level);
		}
	}
}
END_TEST

START_TEST(totals_of_series_survive_any_step)
{
	AUTO(sampled) all = sample_randomly(_i);
	AUTO(series_rows) thinned = {};
	thin_rows(all.profile, &all.rows, 1.01 * pow(7, _i), 0.999999, &thinned);
	uint64_t samples[SERIES] = {};
	uint64_t cpu_ns[SERIES] = {};
	vector_for_each (row, &all.rows) {
		samples[row->series] += row->samples;
		cpu_ns[row->series] += row->cpu_ns;
	}
	vector_for_each (row, &thinned) {
		ck_assert_uint_gt(row->samples, 0);
		samples[row->series] -= row->samples;
		cpu_ns[row->series] -= row->cpu_ns;
	}
	for (unsigned i = 0; i < SERIES; i++)
		ck_assert(!samples[i] && !cpu_ns[i]);
	if (_i == 7)
		ck_assert_uint_eq(thinned.count, SERIES);
}
END_TEST

START_TEST(thinning_is_right_on_average)
{
	enum { ROUNDS = 400 };
	AUTO(sampled) all = sample_randomly(1);
	AUTO(series_rows) thinned = {};
	double sums[40] = {};
	for (unsigned round = 0; round < ROUNDS; round++) {
		thin_rows(all.profile, &all.rows, 12, (round + 0.5) / ROUNDS, &thinned);
		for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
			vector_for_each (row, &thinned)
				if (memcmp(row, &all.rows.items[i], 3 * sizeof(uint32_t)) == 0)
					sums[i] += (double)row->samples;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		ck_assert_double_eq_tol(sums[i] / ROUNDS, (double)all.rows.items[i].samples, 0.1);
}
END_TEST

START_TEST(backoff_doubles_up_to_its_cap_and_varies_by_half)
{
	const uint64_t second = 1000000000;
	ck_assert_uint_eq(push_backoff_ns(1, 60 * second, 0), second / 2);
	ck_assert_uint_eq(push_backoff_ns(4, 60 * second, 0), 4 * second);
	ck_assert_uint_eq(push_backoff_ns(4, 60 * second, 0.5), 6 * second);
	ck_assert_uint_eq(push_backoff_ns(100000, 60 * second, 0), 30 * second);
	ck_assert_uint_lt(push_backoff_ns(100000, 60 * second, 0.9999), 60 * second);
}
END_TEST

START_TEST(any_answer_is_read_within_its_bounds)
{
	uint64_t seed = 7;
	for (unsigned round = 0; round < 20000; round++) {
		size_t size = 1 + random_below(&seed, 12);
		AUTO_FREE uint8_t *bytes = xcalloc(size, 1);
		for (size_t i = 0; i < size; i++)
			bytes[i] = "\x0a\x12\x08\x00\x01\x02\x04\xff"[random_below(&seed, 8)];
		struct cursor reason = cursor_over(bytes, size);
		protocol_otlp.judge(round % 2 ? 200 : 500, &reason);
		if (reason.left &&
		    (reason.next < bytes || reason.next + reason.left > bytes + size))
			ck_abort_msg("round %u", round);
	}
}
END_TEST

START_TEST(a_full_trail_forgets_no_slot_and_claims_no_new_one)
{
	enum { RUNS = 3 * TRAIL_STRETCHES, LAST = RUNS * 100 };
	struct trail trail = {};
	for (int64_t run = 100; run <= LAST; run += 100)
		for (int64_t slot = run; slot < run + 50; slot++)
			trail_add(&trail,
				  (struct stretch){ slot, slot, slot * 10, slot * 10 + 10 });
	ck_assert_uint_eq(trail.count, TRAIL_STRETCHES);
	for (int64_t run = 100; run <= LAST; run += 100) {
		ck_assert(trail_has(&trail, run, run * 10 + 10));
		ck_assert(trail_has(&trail, run + 49, run * 10 + 500));
		ck_assert(!trail_has(&trail, run, LAST * 10 + 501));
	}
	ck_assert(!trail_has(&trail, LAST - 1, LAST * 10 - 500));

	trail_add(&trail, (struct stretch){ LAST - 90, LAST - 90, 1, 2 });
	ck_assert(trail_has(&trail, LAST - 90, 2));
	ck_assert(!trail_has(&trail, LAST - 91, 2));
	ck_assert(!trail_has(&trail, LAST - 89, LAST * 10 - 880));
	ck_assert(!trail_has(&trail, LAST, LAST * 10 + 10));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_node_is_within_a_step, 0, 8);
	tcase_add_loop_test(tests, totals_of_series_survive_any_step, 0, 8);
	tcase_add_test(tests, thinning_is_right_on_average);
	tcase_add_test(tests, backoff_doubles_up_to_its_cap_and_varies_by_half);
	tcase_add_test(tests, any_answer_is_read_within_its_bounds);
	tcase_add_test(tests, a_full_trail_forgets_no_slot_and_claims_no_new_one);
}
