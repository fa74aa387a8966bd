#include <errno.h>

#include "base/cleanup.h"
#include "sandbox/kallsyms.h"
#include "unit.h"

static const char symbols[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff81000100 T __pfx_schedule\n"
			      "ffffffff81000110 T __sched_text_start\n"
			      "ffffffff81000110 T schedule\n"
			      "ffffffff81000200 t __do_sys_getpid\n"
			      "ffffffff81000200 T __ia32_sys_getpid\n"
			      "ffffffff81009000 T _etext\n"
			      "ffffffff82000000 D jiffies\n"
			      "ffffffff83000000 T start_kernel\n"
			      "ffffffffc0001800 t xfs_write\t[xfs]\n"
			      "ffffffffc0000000 t xfs_read\t[xfs]\n"
			      "ffffffffc0008000 d xfs_table\t[xfs]\n"
			      "ffffffffc0100000 t bpf_prog_0011_filter\t[bpf]\n"
			      "ffffffffc0108000 t bpf_trampoline_6442\t[bpf]\n";

static const struct {
	uint64_t address, owner_start;
	const char *name;
} lookups[] = {
	{ 0x10, 0, NULL },
	{ 0xffffffff81000000, 0, "startup_64" },
	{ 0xffffffff81000110, 0, "schedule" },
	{ 0xffffffff81008fff, 0, "__do_sys_getpid" },
	{ 0xffffffff81009000, 0, NULL },
	{ 0xffffffff83000010, 0, NULL },
	{ 0xffffffffc0001700, 0xffffffffc0000000, "xfs_read" },
	{ 0xffffffffc0001810, 0xffffffffc0000000, "xfs_write" },
	{ 0xffffffffc0102000, 0xffffffffc0100000, "bpf_prog_0011_filter" },
	/* Code that nobody vouches for, past a module's end, or loaded since: not its neighbour's.
	 */
	{ 0xffffffffc0000010, 0, NULL },
	{ 0xffffffffc0004000, 0xffffffffc0000000, NULL },
	{ 0xffffffffc0100410, 0xffffffffc0100400, NULL },
	{ 0xffffffffc0108010, 0xffffffffc0000000, NULL },
};

static int read_text(struct kallsyms *table, const char *text)
{
	AUTO_FILE file = fmemopen((char *)text, strlen(text), "r");
	return kallsyms_read(table, file);
}

START_TEST(address_gets_its_own_function_or_none)
{
	AUTO(kallsyms) table = {};
	ck_assert_int_eq(read_text(&table, symbols), 0);
	uint64_t start;
	ck_assert_pstr_eq(
		kallsyms_find(&table, lookups[_i].address, lookups[_i].owner_start, &start),
		lookups[_i].name);
}

START_TEST(hidden_addresses_are_refused)
{
	AUTO(kallsyms) table = {};
	ck_assert_int_eq(
		read_text(&table, "0000000000000000 T _stext\n0000000000000000 T schedule\n"),
		-EPERM);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, address_gets_its_own_function_or_none, 0, ARRAY_SIZE(lookups));
	tcase_add_test(tests, hidden_addresses_are_refused);
}
