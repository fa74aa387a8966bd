/* Unwind rules: against libdw on real libraries, and on code in this very file. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "binary/listing.h"
#include "binary/parts.h"
#include "own_code.h"
#include "unit.h"
#include "unwinder.h"

#ifdef __x86_64__
#include "odd_code_x86_64.h"
#else
#include "odd_code_aarch64.h"
#endif

static const char *const libraries[] = {
	"libc.so.6", LOADER, "libm.so.6", "libstdc++.so.6", "libcrypto.so.3",
};

/* The rules of one block, kept for the next question. */
struct lookup {
	struct binary *binary;
	uint64_t block;
	struct unwind_rows rows;
};

static void lookup_release(struct lookup *lookup)
{
	binary_free(lookup->binary);
	unwind_rows_release(&lookup->rows);
}

static void check_order(const struct unwind_rows *rows)
{
	bool is_sound = rows->count && rows->items[0].offset == 0;

	for (const struct unwind_row *row = rows->items + 1; row < rows->items + rows->count; row++)
		is_sound &= row->offset > row[-1].offset && row->offset < UNWIND_BLOCK_SIZE &&
			    memcmp(&row->rule, &row[-1].rule, sizeof(row->rule)) != 0;
	ck_assert(is_sound);
}

static struct unwind_rule rule_at(struct lookup *lookup, uint64_t address)
{
	uint64_t offset = elf_file_at(lookup->binary->file, address).offset;

	if (!lookup->rows.count || lookup->block != offset >> UNWIND_BLOCK_BITS) {
		lookup->block = offset >> UNWIND_BLOCK_BITS;
		binary_rules(lookup->binary, lookup->block, &lookup->rows);
		check_order(&lookup->rows);
	}
	size_t after = count_up_to(&lookup->rows, offset, offset % UNWIND_BLOCK_SIZE);
	return lookup->rows.items[after - 1].rule;
}

/* Both sides are run on a machine in which every register and word has a value of its own. */
static uint64_t word_at(uint64_t address)
{
	return random_next(&address);
}

UNWIND_INLINE int unwind_read(struct unwind_memory *memory, __u64 address, __u64 *word)
{
	*word = word_at(address);
	return 1;
}

static uint64_t combine(uint8_t operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_shl:
		return left << right;
	case DW_OP_ge:
		return left >= right;
	default:
		ck_abort_msg("the test cannot evaluate operation %#x", operation);
	}
}

static uint64_t evaluate(const Dwarf_Op *op, size_t count, uint64_t pc, uint64_t cfa)
{
	uint64_t stack[16] = {};
	uint64_t *top = stack + 1;

	for (const Dwarf_Op *end = op + count; op < end; op++) {
		if (op->atom == DW_OP_call_frame_cfa) {
			*++top = cfa;
		} else if (op->atom == DW_OP_bregx) {
			*++top = word_at(op->number) + op->number2;
		} else if (op->atom == DW_OP_breg0 + ARCH_REGISTERS) {
			*++top = pc + op->number;
		} else if (op->atom >= DW_OP_breg0 && op->atom < DW_OP_breg0 + ARCH_REGISTERS) {
			*++top = word_at(op->atom - DW_OP_breg0) + op->number;
		} else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
			*++top = op->atom - DW_OP_lit0;
		} else if (op->atom == DW_OP_plus_uconst) {
			*top += op->number;
		} else if (op->atom == DW_OP_deref) {
			*top = word_at(*top);
		} else {
			top--;
			*top = combine(op->atom, top[0], top[1]);
		}
	}
	return *top;
}

static uint64_t caller_value(Dwarf_Frame *frame, int number, uint64_t pc, uint64_t cfa)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;

	dwarf_frame_register(frame, number, room, &ops, &count);
	/* libdw 0.188 takes rbx for undefined unless it is saved, having mixed it up with rax. */
	if (count == 0)
		return word_at((uint64_t)number);
	if (ops[0].atom == DW_OP_regx)
		return word_at(ops[0].number);
	return word_at(evaluate(ops, count, pc, cfa));
}

static bool step_agrees(const struct unwind_rule *rule, Dwarf_Frame *frame, uint64_t pc)
{
	struct unwind_state state = { .pc = pc, .known = UINT32_MAX, .interrupted = 1 };
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	dwarf_frame_register(frame, return_column, room, &ops, &count);
	bool is_undefined = count == 0 && ops;
	if (is_undefined || is_signal)
		return rule->kind == (is_signal ? UNWIND_SIGNAL : UNWIND_ROOT);
	for (int number = 0; number < ARCH_REGISTERS; number++)
		state.registers[number] = word_at((uint64_t)number);
	dwarf_frame_cfa(frame, &ops, &count);
	uint64_t cfa = evaluate(ops, count, pc, 0);

	/* arm64's lazy resolver puts its CFA below its own return address. */
	bool is_low = caller_value(frame, return_column, pc, cfa) == word_at(cfa + 8);
	uint64_t sp = UNWIND_HAS_LINK_REGISTER && is_low ? cfa + 16 : cfa;

	return unwind_step(&state, rule, NULL) == STACK_GOES_ON &&
	       state.registers[ARCH_REGISTER_SP] == sp &&
	       state.pc == caller_value(frame, return_column, pc, cfa) &&
	       state.registers[ARCH_REGISTER_FP] ==
		       caller_value(frame, ARCH_REGISTER_FP, pc, cfa) &&
	       state.registers[ARCH_REGISTER_SPARE] ==
		       caller_value(frame, ARCH_REGISTER_SPARE, pc, cfa);
}

START_TEST(every_row_of_a_real_library_agrees_with_libdw)
{
	AUTO(lookup) lookup = { open_library(libraries[_i]) };
	Dwarf_CFI *cfi = dwarf_getcfi_elf(binary_elf(lookup.binary));
	const Elf64_Shdr *text = elf_file_section(lookup.binary->file, ".text");
	const Elf64_Phdr *code = elf_file_code_segment(lookup.binary->file, text->sh_addr);
	unsigned rows = 0;
	unsigned unsupported = 0;

	for (Dwarf_Addr pc = code->p_vaddr, end; pc < code->p_vaddr + code->p_filesz; pc = end) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		end = pc + 1;
		if (dwarf_cfi_addrframe(cfi, pc, &frame) != 0 ||
		    pc - lookup.binary->file->header->e_entry < sizeof(uint32_t))
			continue;
		dwarf_frame_info(frame, NULL, &end, NULL);
		struct unwind_rule first = rule_at(&lookup, pc);
		struct unwind_rule last = rule_at(&lookup, end - 1);
		rows++;
		if (first.kind == UNWIND_UNSUPPORTED)
			unsupported++;
		else if (!step_agrees(&first, frame, pc) || !step_agrees(&last, frame, end - 1))
			ck_abort_msg("%s differs at %#lx", libraries[_i], pc);
	}
	dwarf_cfi_end(cfi);
	ck_assert_uint_gt(rows, 1000);
	/* longjmp and setcontext, which have no caller to return to. */
	ck_assert_uint_le(unsupported, 32);
}
END_TEST

static bool contradicts(const struct unwind_rule *traced, const struct unwind_rule *truth)
{
	bool differs =
		traced->kind != truth->kind || (traced->cfa_register == truth->cfa_register &&
						traced->cfa_offset != truth->cfa_offset);

	for (enum unwind_slot slot = 0; slot < UNWIND_SLOTS; slot++)
		differs |= traced->places[slot] == UNWIND_AT_CFA &&
			   truth->places[slot] == UNWIND_AT_CFA &&
			   traced->offsets[slot] != truth->offsets[slot];
	return differs;
}

START_TEST(tracing_a_library_finds_what_its_cfi_says)
{
	AUTO(lookup) truth = { open_library("libz.so.1") };
	AUTO(lookup) traced = { open_library("libz.so.1") };
	struct elf_file *file = truth.binary->file;
	struct extent text = elf_file_contents(file, elf_file_section(file, ".text"));
	AUTO(window) window = { .extent = &text };
	AUTO(listing) listing = {};
	size_t unknown = 0;

	traced.binary->cfi_tried[CFI_EH_FRAME] = true;
	listing_read(&listing, window_at(&window, 0, text.size), text.address);
	vector_for_each (item, &listing) {
		if (item->instruction.flow == FLOW_PADDING)
			continue;
		struct unwind_rule rule = rule_at(&traced, item->address);
		struct unwind_rule expected = rule_at(&truth, item->address);
		if (rule.kind == UNWIND_NO_CFI)
			unknown++;
		else if (contradicts(&rule, &expected))
			ck_abort_msg("wrong at %#lx", item->address);
	}
	ck_assert_uint_gt(listing.count, 5000);
	ck_assert_uint_lt(unknown, listing.count / 20);
}
END_TEST

#define DECLARE(label, ...) extern const char label[] __attribute__((visibility("hidden")));
PLACES(DECLARE)

#define ROW(label, ...) { #label, label, __VA_ARGS__ },
static const struct {
	const char *name;
	const char *code;
	int kind, cfa_register, cfa_offset;
} places[] = { PLACES(ROW) };

START_TEST(odd_code_gets_its_rule)
{
	AUTO(lookup) lookup = { open_self() };
	struct unwind_rule rule = rule_at(&lookup, linked_address(places[_i].code));

	ck_assert_msg(rule.kind == places[_i].kind &&
			      rule.cfa_register == places[_i].cfa_register &&
			      rule.cfa_offset == places[_i].cfa_offset,
		      "%s: kind %d, r%d%+d", places[_i].name, rule.kind, rule.cfa_register,
		      rule.cfa_offset);
}
END_TEST

START_TEST(traced_rules_say_where_registers_are)
{
	AUTO(lookup) lookup = { open_self() };
	struct unwind_rule rule = rule_at(&lookup, linked_address(bare_case));

	ck_assert_int_eq(rule.offsets[UNWIND_SLOT_FP], SAVED_FP);
	ck_assert_int_eq(rule.offsets[UNWIND_SLOT_SPARE], SAVED_SPARE);
	rule = rule_at(&lookup, linked_address(bare_in_vfork));
	ck_assert_int_eq(rule.places[UNWIND_SLOT_RETURN], UNWIND_IN_REGISTER);
	ck_assert_int_eq(rule.offsets[UNWIND_SLOT_RETURN], RETURN_REGISTER);
}
END_TEST

START_TEST(programs_and_the_loader_start_at_a_root)
{
	AUTO(lookup) lookup = { _i ? open_library(LOADER) : open_self() };
	uint64_t entry = lookup.binary->file->header->e_entry;

	ck_assert_int_eq(rule_at(&lookup, entry).kind, UNWIND_ROOT);
	ck_assert_int_eq(rule_at(&lookup, entry + 4).kind, UNWIND_ROOT);
}
END_TEST

START_TEST(a_file_that_shrinks_is_unreadable)
{
	AUTO_FD original = open("/proc/self/exe", O_RDONLY);
	AUTO_FD copy = memfd_create("copy", 0);
	AUTO(lookup) lookup = {};
	uint64_t address = linked_address(after_damaged_function);
	struct code_names names;

	ck_assert_int_gt(sendfile(copy, original, NULL, INT32_MAX), 0);
	ck_assert_int_eq(binary_open(dup(copy), &lookup.binary), 0);
	binary_names(lookup.binary, address, true, &names);
	ck_assert_str_eq(names.frames[0].name, "after_damaged_function");

	ck_assert_int_eq(ftruncate(copy, 4096), 0);
	binary_names(lookup.binary, address, true, &names);
	ck_assert_ptr_null(names.frames[0].name);
	ck_assert_int_eq(rule_at(&lookup, address).kind, UNWIND_UNREADABLE);
}
END_TEST

START_TEST(a_block_without_code_has_no_cfi)
{
	AUTO(lookup) lookup = { open_self() };

	binary_rules(lookup.binary, UINT64_MAX, &lookup.rows);
	ck_assert_uint_eq(lookup.rows.count, 1);
	ck_assert_int_eq(lookup.rows.items[0].rule.kind, UNWIND_NO_CFI);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_row_of_a_real_library_agrees_with_libdw, 0,
			    ARRAY_SIZE(libraries));
	tcase_add_test(tests, tracing_a_library_finds_what_its_cfi_says);
	tcase_add_loop_test(tests, odd_code_gets_its_rule, 0, ARRAY_SIZE(places));
	tcase_add_test(tests, traced_rules_say_where_registers_are);
	tcase_add_loop_test(tests, programs_and_the_loader_start_at_a_root, 0, 2);
	tcase_add_test(tests, a_file_that_shrinks_is_unreadable);
	tcase_add_test(tests, a_block_without_code_has_no_cfi);
}
