#include <errno.h>
#include <signal.h>
#include <sys/ucontext.h>

#include "base/cleanup.h"
#include "capture/cpus.h"
#include "capture/raw_sample.h"
#include "capture/rule_store.h"
#include "unit.h"

enum { FILE_A = 1000, CODE = 0x400000, STACK = 0x7000000 };

static struct rule_cache cache;

static struct unwind_rule frame_of(int size)
{
	return (struct unwind_rule){
		.kind = UNWIND_OFFSET,
		.cfa_register = ARCH_REGISTER_SP,
		.cfa_offset = size,
		.places[UNWIND_SLOT_RETURN] = UNWIND_AT_CFA,
		.offsets[UNWIND_SLOT_RETURN] = -8,
	};
}

/* Rows a few bytes apart, whose frame size tells which block and offset they are for. */
static void add_block(struct rule_store *store, uint64_t block, unsigned step, unsigned sizes)
{
	static struct unwind_row rows[UNWIND_BLOCK_SIZE];
	size_t count = 0;
	for (unsigned offset = 0; offset < UNWIND_BLOCK_SIZE; offset += step, count++)
		rows[count] = (struct unwind_row){ offset,
						   frame_of((int)((block * 977 + count) % sizes)) };
	rule_store_add(store, FILE_A, block, rows, count);
}

/* _i is 0 with few distinct rules, and 1 with enough to overflow the dictionary often. */
START_TEST(the_cache_gives_the_right_rule_or_none)
{
	enum { BLOCKS = 300 };
	unsigned sizes = _i ? 100000 : 500, steps[BLOCKS] = {}, hits = 0, misses = 0;
	AUTO(rule_store) store;
	rule_store_init(&store, &cache, UNWIND_BLOCK_SIZE);
	uint64_t seed = 7;

	for (int round = 0; round < 3000; round++) {
		uint64_t block = random_below(&seed, BLOCKS);
		uint64_t offset = random_below(&seed, UNWIND_BLOCK_SIZE);
		struct unwind_rule rule;
		if (rule_cache_find(&cache, FILE_A, block << UNWIND_BLOCK_BITS | offset, &rule)) {
			hits++;
		} else {
			misses += steps[block] > 0;
			steps[block] = 3 + random_below(&seed, 300);
			add_block(&store, block, steps[block], sizes);
			ck_assert(rule_cache_find(&cache, FILE_A,
						  block << UNWIND_BLOCK_BITS | offset, &rule));
		}
		ck_assert_int_eq(rule.cfa_offset, (block * 977 + offset / steps[block]) % sizes);
		ck_assert(!rule_cache_find(&cache, FILE_A + 1, block << UNWIND_BLOCK_BITS, &rule));
	}
	ck_assert(hits > 50 && misses > 50);
	ck_assert_int_eq(store.resets > 0, _i);
}
END_TEST

START_TEST(a_block_with_a_row_for_every_byte)
{
	AUTO(rule_store) store;
	rule_store_init(&store, &cache, RULE_CACHE_ROWS);
	add_block(&store, 0, 1, 1000);
	struct unwind_rule rule;
	for (unsigned offset = 0; offset < UNWIND_BLOCK_SIZE; offset++)
		if (!rule_cache_find(&cache, FILE_A, offset, &rule) ||
		    rule.cfa_offset != (int)offset % 1000)
			ck_abort_msg("wrong rule at %u", offset);

	rule_store_remove(&store, FILE_A, 0);
	ck_assert(!rule_cache_find(&cache, FILE_A, 0, &rule));
}
END_TEST

/* A miss at CODE + 0x10, with one page of stack. */
static __u64 *missed_sample(struct raw_sample *sample)
{
	*sample = (struct raw_sample){
		.head.end = STACK_MISSED,
		.state = { .pc = CODE + 0x10, .known = UINT32_MAX, .interrupted = 1 },
	};
	sample->state.registers[ARCH_REGISTER_SP] = STACK;
	vector_push(&sample->mappings, (struct sample_mapping){ CODE, CODE + 0x10000, 0, FILE_A });
	vector_push(&sample->stack, (struct stack_page_record){ .address = STACK });
	return sample->stack.items->words;
}

START_TEST(a_miss_is_finished_as_its_rules_arrive)
{
	AUTO(rule_store) store;
	rule_store_init(&store, &cache, RULE_CACHE_ROWS);
	AUTO(raw_sample) sample;
	__u64 *stack = missed_sample(&sample);
	/* The call is the last instruction of block 0, so it returns to the first of block 1. */
	stack[3] = CODE + UNWIND_BLOCK_SIZE;
	stack[5] = CODE + UNWIND_BLOCK_SIZE + 0x20;

	uint64_t block = 9;
	ck_assert_ptr_nonnull(raw_sample_unwind(&sample, &cache, &block));
	ck_assert_uint_eq(block, 0);
	rule_store_add(&store, FILE_A, 0,
		       (struct unwind_row[]){ { 0, frame_of(32) }, { 0x100, frame_of(16) } }, 2);
	ck_assert_ptr_nonnull(raw_sample_unwind(&sample, &cache, &block));
	ck_assert_uint_eq(block, 1);
	rule_store_add(&store, FILE_A, 1, &(struct unwind_row){ 0, { .kind = UNWIND_ROOT } }, 1);
	ck_assert_ptr_null(raw_sample_unwind(&sample, &cache, &block));

	ck_assert_int_eq(sample.head.end, STACK_WHOLE);
	ck_assert_uint_eq(sample.frames.count, 3);
	ck_assert_uint_eq(sample.frames.items[1].address, CODE + UNWIND_BLOCK_SIZE - 1);
	ck_assert_uint_eq(sample.frames.items[2].stack_pointer, STACK + 48);
}
END_TEST

START_TEST(each_way_to_fail_cuts_the_stack_without_inventing_a_frame)
{
	struct unwind_rule from_lost_register = frame_of(8);
	from_lost_register.cfa_register = UNWIND_NO_REGISTER;
	const struct {
		struct unwind_rule rule;
		enum stack_end end;
	} cases[] = {
		{ frame_of(8), CUT_NOT_CODE },
		{ frame_of(2 * STACK_PAGE_SIZE), CUT_MEMORY },
		{ from_lost_register, CUT_REGISTER },
		{ { .kind = UNWIND_NO_CFI }, CUT_NO_FRAME_POINTER },
		{ { .kind = UNWIND_UNSUPPORTED }, CUT_UNSUPPORTED_CFI },
		{ { .kind = UNWIND_UNREADABLE }, CUT_FILE },
	};
	AUTO(rule_store) store;
	rule_store_init(&store, &cache, RULE_CACHE_ROWS);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(raw_sample) sample;
		missed_sample(&sample)[0] = STACK;
		rule_store_add(&store, FILE_A, 0, &(struct unwind_row){ 0, cases[i].rule }, 1);
		uint64_t block;
		ck_assert_ptr_null(raw_sample_unwind(&sample, &cache, &block));
		ck_assert_str_eq(stack_end_name(sample.head.end), stack_end_name(cases[i].end));
		ck_assert_uint_eq(sample.frames.count, 1);
	}
}
END_TEST

START_TEST(signal_frames_are_read_as_libc_declares_them)
{
#ifdef __x86_64__
	static const int in_dwarf_order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					      REG_RBP, REG_RSP, REG_R8,	 REG_R9,  REG_R10, REG_R11,
					      REG_R12, REG_R13, REG_R14, REG_R15 };
	size_t registers = offsetof(ucontext_t, uc_mcontext.gregs);
	for (unsigned number = 0; number < ARCH_REGISTERS; number++)
		ck_assert_uint_eq(arch_signal_register_offset(number),
				  registers + sizeof(greg_t) * in_dwarf_order[number]);
	ck_assert_uint_eq(ARCH_SIGNAL_PC_OFFSET, registers + sizeof(greg_t) * REG_RIP);
	ck_assert_uint_eq(ARCH_SIGNAL_MARK_OFFSET, registers + sizeof(greg_t) * REG_CSGSFS);
#else
	size_t registers = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
	for (unsigned number = 0; number < ARCH_REGISTERS; number++)
		ck_assert_uint_eq(arch_signal_register_offset(number),
				  registers + sizeof(greg_t) * number);
	ck_assert_uint_eq(ARCH_SIGNAL_PC_OFFSET,
			  sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc));
	ck_assert_uint_eq(ARCH_SIGNAL_MARK_OFFSET,
			  sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.__reserved));
	ck_assert_uint_eq(ARCH_SIGNAL_MARK, sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC);
#endif
}
END_TEST

START_TEST(pages_of_a_lost_sample_are_not_credited_to_the_next)
{
	AUTO(raw_sample) sample = {};
	struct stack_page_record page = { .header = { RECORD_STACK_PAGE, 0, 100 } };
	struct sample_record record = { .header = { RECORD_SAMPLE, 0, 200 }, .end = STACK_WHOLE };
	ck_assert(!raw_sample_gather(&sample, &page.header, sizeof(page)));
	ck_assert_uint_eq(sample.stack.count, 1);
	ck_assert(raw_sample_gather(&sample, &record.header, sizeof(record)));
	ck_assert_uint_eq(sample.stack.count, 0);
}
END_TEST

START_TEST(paths_are_turned_round)
{
	static const char components[] = "libc.so.6\0a b\0usr";
	AUTO_FREE char *path = record_path(components, sizeof(components));
	ck_assert_str_eq(path, "/usr/a b/libc.so.6");
}
END_TEST

static void write_list(const char *directory, const char *name, const char *text)
{
	AUTO_FREE char *path = xasprintf("%s/%s", directory, name);
	AUTO_FILE file = text ? fopen(path, "w") : NULL;
	ck_assert_int_ge(text ? fputs(text, file) : unlink(path), 0);
}

START_TEST(quiet_cpus_are_left_alone_unless_named)
{
	char directory[] = "/tmp/flamed-cpus-XXXXXX";
	ck_assert_ptr_nonnull(mkdtemp(directory));
	write_list(directory, "possible", "0-255\n");
	write_list(directory, "isolated", "2-3,200\n");
	write_list(directory, "nohz_full", "64\n");

	struct cpus cpus;
	ck_assert_int_eq(cpus_choose(directory, NULL, &cpus, NULL), 0);
	for (unsigned cpu = 0; cpu < 300; cpu++)
		ck_assert_int_eq(cpus_has(&cpus, cpu),
				 cpu < 256 && cpu != 2 && cpu != 3 && cpu != 64 && cpu != 200);
	ck_assert_int_eq(cpus_choose(directory, "3,64-65", &cpus, NULL), 0);
	ck_assert(cpus_has(&cpus, 3) && cpus_has(&cpus, 64) && !cpus_has(&cpus, 0));
	ck_assert_int_eq(cpus_choose(directory, "256", &cpus, NULL), -ENODEV);
	const char *bad[] = { "", "1,", "3-1", "1-", "-1", "a", "1 2", "99999999999" };
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(cpus_parse(bad[i], &cpus, NULL) == -EINVAL, "took '%s'", bad[i]);

	write_list(directory, "possible", NULL);
	write_list(directory, "isolated", NULL);
	write_list(directory, "nohz_full", NULL);
	rmdir(directory);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_cache_gives_the_right_rule_or_none, 0, 2);
	tcase_add_test(tests, a_block_with_a_row_for_every_byte);
	tcase_add_test(tests, a_miss_is_finished_as_its_rules_arrive);
	tcase_add_test(tests, each_way_to_fail_cuts_the_stack_without_inventing_a_frame);
	tcase_add_test(tests, signal_frames_are_read_as_libc_declares_them);
	tcase_add_test(tests, pages_of_a_lost_sample_are_not_credited_to_the_next);
	tcase_add_test(tests, paths_are_turned_round);
	tcase_add_test(tests, quiet_cpus_are_left_alone_unless_named);
}
