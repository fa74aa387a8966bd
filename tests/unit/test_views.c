#include <math.h>

#include "unit.h"
#include "view/call_tree.h"
#include "view/comparison.h"
#include "view/frame_label.h"
#include "view/group_table.h"
#include "view/line_table.h"

#define RANDOM_PROFILES 40
#define PERIOD_NS 1000000

static void add_stack(struct profile *profile, const char *comm, const uint32_t *frames,
		      size_t depth, int64_t samples)
{
	struct profile_label label = { profile_intern_string(profile, LABEL_COMM),
				       profile_intern_string(profile, comm) };
	struct profile_row row = { .stack = profile_intern_stack(profile, frames, depth),
				   .labels = profile_intern_labels(profile, &label, 1) };
	profile_add(profile, &row, (int64_t[]){ samples, samples * (int64_t)profile->period_ns });
}

/* Few names and short stacks, so that recursion, shared prefixes and empty stacks are common. */
static struct profile *random_profile(uint64_t seed)
{
	static const char *const spellings[] = { "a",	       "a_[i]",	     "b",      "c_[k]",
						 "d (x.py:3)", "d (x.py:4)", "[lost]", "e_[j]" };
	static const char *const comms[] = { "", "a", "worker" };
	struct profile *profile = profile_new_cpu(PERIOD_NS);
	for (uint64_t rows = 1 + random_below(&seed, 200); rows; rows--) {
		uint32_t frames[8];
		size_t depth = random_below(&seed, ARRAY_SIZE(frames) + 1);
		for (size_t i = 0; i < depth; i++) {
			const char *text = spellings[random_below(&seed, ARRAY_SIZE(spellings))];
			frames[i] = parse_frame(profile, text, strlen(text));
		}
		add_stack(profile, comms[random_below(&seed, ARRAY_SIZE(comms))], frames, depth,
			  1 + (int64_t)random_below(&seed, 1000));
	}
	return profile;
}

static int64_t sum_of_selves(const struct function_rows *rows, int64_t whole)
{
	int64_t sum = 0;
	vector_for_each (row, rows) {
		ck_assert_int_le(row->self, row->total);
		ck_assert_int_le(row->total, whole);
		sum += row->self;
	}
	return sum;
}

START_TEST(self_times_sum_to_the_total)
{
	static const char *const keys[] = { "process", "binary", "comm", "unit" };
	AUTO_PTR(profile) profile = random_profile(_i);
	int64_t whole = profile_total(profile, VALUE_SAMPLES);
	AUTO(function_table) table = {};
	function_table_build(&table, profile, VALUE_SAMPLES,
			     &(struct spelling){ .line_numbers = _i % 2 });
	ck_assert_int_eq(table.total, whole);
	ck_assert_int_eq(sum_of_selves(&table.rows, whole), whole);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		AUTO(group_table) groups = {};
		ck_assert_int_eq(group_table_build(&groups, profile, &table, keys[i], NULL), 0);
		ck_assert_int_eq(sum_of_selves(&groups.rows, whole), whole);
	}
}
END_TEST

START_TEST(lines_add_up_to_their_function)
{
	AUTO_PTR(profile) profile = random_profile(_i);
	AUTO_FREE bool *all = xcalloc(profile->frames.count, sizeof(*all));
	memset(all, true, profile->frames.count);
	AUTO(line_table) table = {};
	line_table_build(&table, profile, VALUE_SAMPLES, all);

	ck_assert_uint_gt(table.functions.count, 0);
	vector_for_each (function, &table.functions) {
		int64_t selves = 0, totals = 0;
		vector_for_each (line, &function->lines) {
			ck_assert_int_le(line->total, function->total);
			selves += line->self;
			totals += line->total;
		}
		ck_assert_int_eq(selves, function->self);
		ck_assert_int_ge(totals, function->total);
	}
}
END_TEST

/* The weight of the stacks that start with `path`, counted the slow way. */
static int64_t weight_under(const struct call_tree *tree, const uint32_t *path, uint32_t depth)
{
	int64_t sum = 0;
	vector_for_each (stack, &tree->list->stacks) {
		bool under = stack->depth >= depth;
		for (uint32_t level = 0; under && level < depth; level++)
			under = call_tree_name(tree, stack, level) == path[level];
		sum += under ? stack->value : 0;
	}
	return sum;
}

START_TEST(every_node_weighs_what_its_stacks_do)
{
	AUTO_PTR(profile) profile = random_profile(_i);
	AUTO(stack_list) list = {};
	stack_list_add(&list, profile, VALUE_SAMPLES);
	AUTO(call_tree) tree = { &list, _i % 2, { 1, 0 } };
	size_t limit = _i % 3 ? SIZE_MAX : 30;
	call_tree_grow(&tree, &(struct call_tree_limits){ limit, 1, limit, UINT32_MAX });

	typedef uint32_t path[10];
	AUTO_FREE path *paths = xcalloc(tree.nodes.count, sizeof(*paths));
	double lightest_parent = INFINITY, heaviest_closed = 0;
	for (size_t id = 0; id < tree.nodes.count; id++) {
		const struct call_node *node = &tree.nodes.items[id];
		ck_assert_int_eq(node->values[0], weight_under(&tree, paths[id], node->depth));
		for (uint32_t i = 0; i < node->child_count; i++) {
			uint32_t child = node->first_child + i;
			memcpy(paths[child], paths[id], sizeof(*paths));
			paths[child][node->depth] = tree.nodes.items[child].name;
			lightest_parent = fmin(lightest_parent, node->weight);
		}
		heaviest_closed = fmax(heaviest_closed, node->open ? 0 : node->weight);
	}
	ck_assert_double_le(heaviest_closed, limit == SIZE_MAX ? 0 : lightest_parent);
}
END_TEST

static int64_t random_poisson(uint64_t *seed, double mean)
{
	int64_t count = -1;
	for (double time = 0; time < mean; count++)
		time -= log(((double)(random_next(seed) >> 11) + 1) * 0x1p-53);
	return count;
}

/* How often in 2,000 runs a function of `mean` samples is called changed, at rates 1 and 10. */
static int count_alarms(double mean, double growth, enum comparison_basis basis)
{
	AUTO_PTR(profile) before = profile_new_cpu(10 * PERIOD_NS);
	AUTO_PTR(profile) after = profile_new_cpu(PERIOD_NS);
	add_stack(before, "a", NULL, 0, 10000);
	add_stack(after, "a", NULL, 0, 100000);
	struct comparison comparison;
	ck_assert_int_eq(comparison_start(&comparison, before, after, basis, NULL), 0);

	uint64_t seed = 1;
	int alarms = 0;
	for (int run = 0; run < 2000; run++) {
		int64_t values[] = { random_poisson(&seed, mean) * 10 * PERIOD_NS,
				     random_poisson(&seed, 10 * mean * growth) * PERIOD_NS };
		alarms += !comparison_within_noise(&comparison, values);
	}
	return alarms;
}

START_TEST(noise_raises_few_alarms_and_change_many)
{
	enum comparison_basis basis = _i ? BASIS_SHARES : BASIS_TOTAL;
	ck_assert_int_le(count_alarms(1, 1, basis), 30);
	ck_assert_int_le(count_alarms(100, 1, basis), 35);
	ck_assert_int_ge(count_alarms(100, 1, basis), 5);
	ck_assert_int_ge(count_alarms(100, 1.6, basis), 1900);
}
END_TEST

static const struct {
	const char *name;
	size_t columns;
	const char *label;
} labels[] = {
	{ "parse_row", 9, "parse_row" },
	{ "parse_row", 8, "parse_r…" },
	{ "parse_row", 2, "" },
	{ "vfs_read_[k]", 30, "vfs_read" },
	{ "copy_page.isra.0", 12, "copy_page.i…" },
	{ "Allocator::split_block(int)", 8, "split_b…" },
	{ "org.example.http.Server.accept", 20, "Server.accept" },
	{ "Class.method (path/file.py:12)", 20, "Class.method" },
	{ "<module> (main.py)", 10, "<module>" },
	{ "a::b::Table<std::pair<int, int> >::insert(int)", 20, "Table::insert" },
	{ "ns::inner::Less::operator<", 20, "Less::operator<" },
	{ "github.com/user/pkg.(*Server).Serve", 20, "(*Server).Serve" },
	{ "<a::B as c::D>::fmt", 10, "<a::B as …" },
	{ "[libfoo.so.1+0x1a20]", 12, "[libfoo.so.…" },
	{ "計算する関数", 7, "計算す…" },
};

START_TEST(labels_keep_what_tells_most)
{
	AUTO(buffer) text = {};
	frame_label_fit(labels[_i].name, labels[_i].columns, &text);
	ck_assert_str_eq(buffer_text(&text), labels[_i].label);
}
END_TEST

START_TEST(numbers_read_well)
{
	ck_assert_str_eq(format_number(0).text, "0");
	ck_assert_str_eq(format_number(100).text, "100");
	ck_assert_str_eq(format_number(-1234567).text, "-1,234,567");
	ck_assert_str_eq(format_number(334.618).text, "334.618");
	ck_assert_str_eq(format_time(999.6e6).text, "1.00 s");
	ck_assert_str_eq(format_time(45.64e6).text, "45.6 ms");
	ck_assert_str_eq(format_time(-3600e9).text, "-3600 s");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, self_times_sum_to_the_total, 0, RANDOM_PROFILES);
	tcase_add_loop_test(tests, lines_add_up_to_their_function, 0, RANDOM_PROFILES);
	tcase_add_loop_test(tests, every_node_weighs_what_its_stacks_do, 0, RANDOM_PROFILES);
	tcase_add_loop_test(tests, noise_raises_few_alarms_and_change_many, 0, 2);
	tcase_add_loop_test(tests, labels_keep_what_tells_most, 0, ARRAY_SIZE(labels));
	tcase_add_test(tests, numbers_read_well);
}
