/* Symbols, demangling and lines. */
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/machine.h"
#include "binary/parts.h"
#include "own_code.h"
#include "unit.h"

static const char *const spellings[][2] = {
	{ "parse_row", "parse_row" },
	{ "parse_row.cold", "parse_row" },
	{ "parse_row.constprop.0.isra.0", "parse_row" },
	{ "parse_row.llvm.1234567", "parse_row" },
	{ "main._omp_fn.0", "main._omp_fn.0" },
	{ "main.partition", "main.partition" },
	{ "_Znot_mangled", "_Znot_mangled" },
	{ "_ZN2ns5Table6insertEiPKc.part.0", "ns::Table::insert" },
	{ "_ZNK2ns4HashclEi", "ns::Hash::operator()" },
	{ "_ZN2ns3maxIiEET_S1_S1_", "ns::max<int>" },
	{ "_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work" },
	{ "_ZN2ns4nameB5cxx11Ev", "ns::name" },
	{ "_ZZN2ns3runEiENKUlcE_clEc", "ns::run::{lambda#1}::operator()" },
	{ "_ZZNK2ns4HashclEiENKUlvE_clEv", "ns::Hash::operator()::{lambda#1}::operator()" },
	{ "_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()" },
	{ "_ZN3app5parse3row17h0123456789abcdefE", "app::parse::row" },
	{ "_ZN3app5parse3row17h0123456789abcdefE.llvm.42", "app::parse::row" },
	{ "_ZN41_$LT$app..cold..Jar$u20$as$u20$app..T$GT$3run17h0123456789abcdefE",
	  "<app::cold::Jar as app::T>::run" },
	{ "_RNvNtCs1234_3app5parse3row", "app::parse::row" },
	{ "_RNCNvCs1234_3app4main0B3_", "app::main::{closure#0}" },
};

START_TEST(symbols_are_spelled_as_in_the_source)
{
	AUTO(buffer) name = {};

	demangle(spellings[_i][0], &name);
	ck_assert_str_eq(buffer_text(&name), spellings[_i][1]);
}
END_TEST

START_TEST(a_symbol_that_doubles_at_each_step_is_cut)
{
	AUTO(buffer) symbol = {};
	AUTO(buffer) name = {};

	buffer_add_text(&symbol, "_Z1fI1A1BIS0_S0_E");
	for (const char *step = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *step; step++)
		buffer_printf(&symbol, "S1_IS%c_S%c_E", *step, *step);
	buffer_add_text(&symbol, "Evv");
	demangle(buffer_text(&symbol), &name);
	ck_assert_uint_eq(name.count, DEMANGLED_LIMIT);
	ck_assert(text_starts_with(name.items, "f<A, B<A, A>, B<B<A, A>, B<A, A> >"));
}
END_TEST

__asm__(".text\n"
	".type outer_function, @function; .type nested_function, @function\n"
	"outer_function: .cfi_startproc; nop\n"
	"nested_function: nop; nop; .size nested_function, . - nested_function\n"
	"plain_label: nop; ret; .cfi_endproc; .size outer_function, . - outer_function\n"
	".cfi_startproc; nop; nop; ret; .cfi_endproc\n"
	"without_size: .cfi_startproc; nop; ret; .cfi_endproc\n"
	".cfi_startproc; nop; ret; .cfi_endproc\n");

extern const char outer_function[] __attribute__((visibility("hidden")));

START_TEST(a_symbol_names_its_own_bytes_and_no_others)
{
	static const struct {
		const char *name;
		unsigned start;
	} expected[] = {
		{ "outer_function", 0 },
		{ "nested_function", 1 },
		{ "nested_function", 1 },
		{ "outer_function", 0 },
		{ "outer_function", 0 },
		{ NULL, 5 },
		{ NULL, 5 },
		{ NULL, 5 },
		{ "without_size", 8 },
		{ "without_size", 8 },
		{ NULL, 10 },
		{ NULL, 10 },
	};
	AUTO_PTR(binary) binary = open_self();
	uint64_t first = linked_address(outer_function);
	uint64_t step = machine_facts.instruction_alignment;
	struct code_names names;

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		binary_names(binary, first + i * step, false, &names);
		ck_assert_pstr_eq(names.frames[0].name, expected[i].name);
		ck_assert_uint_eq(names.function_start, first + expected[i].start * step);
	}
}
END_TEST

START_TEST(the_best_known_alias_wins)
{
	static const char *const aliases[][2] = {
		{ "__libc_malloc", "malloc" },
		{ "__libc_free", "free" },
		{ "_IO_puts", "puts" },
		{ "open64", "open" },
	};
	AUTO_PTR(binary) binary = open_library("libc.so.6");
	struct code_names names;
	uint64_t address;
	uint64_t size;

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		ck_assert(binary_find_export(binary, aliases[i][0], &address, &size));
		binary_names(binary, address + size - 1, false, &names);
		ck_assert_pstr_eq(names.frames[0].name, aliases[i][1]);
	}
	ck_assert(!binary_find_export(binary, "no_such_function", &address, &size));
	ck_assert(!binary_find_export(binary, "__tls_get_addr", &address, &size));
}
END_TEST

START_TEST(stubs_of_indirect_functions_are_named)
{
	AUTO_PTR(binary) binary = open_library("libc.so.6");
	const Elf64_Shdr *table = elf_file_section(binary->file, ".plt");
	struct code_names names;
	bool found = false;

	/* The head of the table takes one or two entries. */
	for (uint64_t at = 32; at < table->sh_size; at += 16) {
		binary_names(binary, table->sh_addr + at + 5, false, &names);
		ck_assert_uint_eq(names.function_start, table->sh_addr + at);
		found |= names.frames[0].name && text_equal(names.frames[0].name, "strlen@plt");
	}
	ck_assert(found);
}
END_TEST

static struct binary *open_bytes(const void *bytes, size_t size, int *result)
{
	int fd = memfd_create("image", 0);
	struct binary *binary = NULL;

	ck_assert_int_eq(write(fd, bytes, size), size);
	*result = binary_open(fd, &binary);
	return binary;
}

START_TEST(the_vdso_is_named_even_without_section_headers)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	AUTO_FREE Elf64_Ehdr *image = xmemdup(vdso, vdso->e_shoff);
	struct code_names names;
	uint64_t address;
	int result;

	image->e_shoff = image->e_shnum = image->e_shstrndx = 0;
	AUTO_PTR(binary) binary = open_bytes(image, vdso->e_shoff, &result);
	ck_assert_int_eq(result, 0);
	ck_assert(binary_find_export(binary, machine_facts.vdso_clock_symbol, &address, NULL));
	binary_names(binary, address, false, &names);
	ck_assert_pstr_eq(names.frames[0].name, machine_facts.vdso_clock_symbol);
	ck_assert_uint_eq(strlen(binary_build_id(binary)), 40);
}
END_TEST

START_TEST(other_files_are_refused)
{
	Elf64_Ehdr header = *(const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int result;

	ck_assert_ptr_null(open_bytes("#!/bin/sh\n", 10, &result));
	ck_assert_int_eq(result, -ENOEXEC);
	header.e_machine = EM_S390;
	ck_assert_ptr_null(open_bytes(&header, sizeof(header), &result));
	ck_assert_int_eq(result, -ENOEXEC);

	AUTO_PTR(binary) binary = open_self();
	ck_assert_int_eq(
		binary_attach_debug_file(binary, open(load_library("libc.so.6")->l_name, O_RDONLY)),
		-ESTALE);
}
END_TEST

static __attribute__((noinline)) const char *return_address(void)
{
	__asm__ volatile("");
	return __builtin_return_address(0);
}

enum { INLINED_LINE = __LINE__ + 1 };
static inline __attribute__((always_inline)) const char *inlined(void)
{
	return return_address();
}

START_TEST(lines_and_inlined_calls)
{
	AUTO_PTR(binary) binary = open_self();
	const unsigned calling_line = __LINE__ + 1;
	uint64_t address = linked_address(inlined()) - 1;
	struct code_names names;

	binary_names(binary, address, false, &names);
	ck_assert_uint_eq(names.count, 1);
	ck_assert_ptr_null(names.frames[0].file);
	size_t without_lines = binary_memory(binary);

	for (int round = 0; round < 2; round++) {
		binary_names(binary, address, true, &names);
		ck_assert_uint_eq(names.count, 2);
		ck_assert_uint_eq(names.frames[0].line, calling_line);
		ck_assert_str_eq(names.frames[1].name, "inlined");
		ck_assert_uint_eq(names.frames[1].start_line, INLINED_LINE);
		ck_assert_uint_eq(names.frames[1].line, INLINED_LINE + 2);
		ck_assert(names.frames[1].file[0] == '/' &&
			  text_ends_with(names.frames[1].file, __FILE__));
		ck_assert_uint_gt(binary_memory(binary), without_lines);
		binary_drop_lines(binary);
		ck_assert_uint_eq(binary_memory(binary), without_lines);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, symbols_are_spelled_as_in_the_source, 0, ARRAY_SIZE(spellings));
	tcase_add_test(tests, a_symbol_that_doubles_at_each_step_is_cut);
	tcase_add_test(tests, a_symbol_names_its_own_bytes_and_no_others);
	tcase_add_test(tests, the_best_known_alias_wins);
	tcase_add_test(tests, stubs_of_indirect_functions_are_named);
	tcase_add_test(tests, the_vdso_is_named_even_without_section_headers);
	tcase_add_test(tests, other_files_are_refused);
	tcase_add_test(tests, lines_and_inlined_calls);
}
