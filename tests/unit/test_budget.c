/* The governor against simulated loads, and the sharing out of ticks that got no stack. */
#include "pipeline/governor.h"
#include "pipeline/stackless.h"
#include "unit.h"

#define LIMIT 0.02

/* In multiples of the budget: what counting every tick costs, and what every stack would add. */
struct load {
	double floor, stacks;
};

static struct governor limited(enum resource resource)
{
	struct governor governor = governor_new();
	governor.budget.rates[resource] = LIMIT;
	return governor;
}

/* Gives the average cost, in multiples of the budget. Each second's varies by half either way. */
static double run(struct governor *governor, enum resource resource, struct load load, int seconds)
{
	uint64_t seed = seconds;
	double sum = 0;
	for (int second = 0; second < seconds; second++) {
		double noise = 0.5 + (double)random_below(&seed, 1001) / 1000;
		double cost = noise * (load.floor + load.stacks * governor->state.stack_share);
		struct usage usage = { .seconds = 1 };
		usage.spent[resource] = cost * LIMIT;
		governor_step(governor, &usage);
		sum += cost;
	}
	return sum / seconds;
}

static const struct load quiet = { 0.05, 0.3 };
static const struct load overloads[] = { { 0.1, 1.5 }, { 0.1, 10 }, { 0.6, 5 }, { 0.2, 60 } };

START_TEST(an_overload_spends_the_budget_and_no_more_and_then_detail_returns)
{
	enum resource resource = _i % RESOURCES;
	struct governor governor = limited(resource);
	run(&governor, resource, overloads[_i / RESOURCES], 150);
	ck_assert_double_eq_tol(run(&governor, resource, overloads[_i / RESOURCES], 120), 1, 0.05);
	ck_assert_str_eq(governor.state.limited_by, resource == RESOURCE_CPU ? "cpu" : "memory");

	run(&governor, resource, quiet, 12);
	ck_assert_double_eq(governor.state.stack_share, 1);
	ck_assert_ptr_null(governor.state.limited_by);
	ck_assert_double_gt(governor.state.limited_seconds, 120);
}
END_TEST

START_TEST(a_cold_start_costs_no_detail)
{
	struct governor governor = limited(RESOURCE_CPU);
	governor_step(&governor, &(struct usage){ 1, { 5 * LIMIT } });
	run(&governor, RESOURCE_CPU, quiet, 60);
	ck_assert_double_eq(governor.state.limited_seconds, 0);
}
END_TEST

START_TEST(a_budget_that_cannot_be_met_says_so_and_leaves_no_lasting_debt)
{
	struct governor governor = limited(RESOURCE_CPU);
	run(&governor, RESOURCE_CPU, (struct load){ 3, 10 }, 3600);
	ck_assert(governor.state.exceeded);
	ck_assert_double_eq(governor.state.stack_share, LEAST_STACK_SHARE);
	run(&governor, RESOURCE_CPU, quiet, 45);
	ck_assert(!governor.state.exceeded);
	ck_assert_ptr_null(governor.state.limited_by);
}
END_TEST

START_TEST(falling_behind_costs_detail_whatever_the_budget)
{
	struct governor governor = governor_new();
	governor_step(&governor, &(struct usage){ .seconds = 1, .fell_behind = true });
	ck_assert_double_lt(governor.state.stack_share, 0.5);
	ck_assert_str_eq(governor.state.limited_by, "backlog");
	run(&governor, RESOURCE_CPU, (struct load){ 1, 1000 }, 8);
	ck_assert_ptr_null(governor.state.limited_by);
}
END_TEST

static void add(struct profile *profile, const char *marker, uint32_t labels, int64_t samples)
{
	uint32_t frame = profile_intern_marker(profile, marker);
	struct profile_row row = { .stack = profile_intern_stack(profile, &frame, 1),
				   .labels = labels };
	profile_add(profile, &row, (int64_t[]){ samples, samples * (int64_t)profile->period_ns });
}

static uint32_t labels_of(struct profile *profile, const char *comm)
{
	struct profile_label label = { profile_intern_string(profile, LABEL_COMM),
				       profile_intern_string(profile, comm) };
	return profile_intern_labels(profile, &label, 1);
}

START_TEST(ticks_without_a_stack_go_to_their_own_threads_stacks_in_proportion)
{
	AUTO_PTR(profile) profile = profile_new_cpu(1000);
	uint32_t busy = labels_of(profile, "busy"), unseen = labels_of(profile, "unseen");
	add(profile, "a", busy, 3);
	add(profile, MARKER_LOST, busy, 50);
	add(profile, "b", busy, 1);
	add(profile, MARKER_LOST, unseen, 2);
	add(profile, "a", labels_of(profile, "whole"), 7);
	AUTO(stackless) stackless = {};
	stackless_add(&stackless, busy, 41);
	stackless_add(&stackless, unseen, 9);

	ck_assert_uint_eq(stackless_share_out(&stackless, profile), 41);
	const int64_t expected[] = { 33, 50, 12, 2, 7 };
	ck_assert_uint_eq(profile->rows.count, ARRAY_SIZE(expected));
	for (size_t row = 0; row < ARRAY_SIZE(expected); row++) {
		ck_assert_int_eq(profile_values(profile, row)[VALUE_SAMPLES], expected[row]);
		ck_assert_int_eq(profile_values(profile, row)[VALUE_CPU_NS], expected[row] * 1000);
	}
	ck_assert_uint_eq(stackless.counts.items[busy], 0);
	ck_assert_uint_eq(stackless.counts.items[unseen], 9);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests,
			    an_overload_spends_the_budget_and_no_more_and_then_detail_returns, 0,
			    ARRAY_SIZE(overloads) * RESOURCES);
	tcase_add_test(tests, a_cold_start_costs_no_detail);
	tcase_add_test(tests, a_budget_that_cannot_be_met_says_so_and_leaves_no_lasting_debt);
	tcase_add_test(tests, falling_behind_costs_detail_whatever_the_budget);
	tcase_add_test(tests, ticks_without_a_stack_go_to_their_own_threads_stacks_in_proportion);
}
