#include <inttypes.h>
#include <sys/mman.h>

#include "runtime/perf_map.h"
#include "runtime/perf_map_name.h"
#include "unit.h"

static struct perf_map *map;
static int fd;

static void set_up(void)
{
	map = perf_map_new();
	fd = memfd_create("map", 0);
}

static void tear_down(void)
{
	perf_map_free(map);
	close(fd);
}

static void append(const char *text)
{
	ck_assert_int_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
	ck_assert_int_eq(perf_map_update(map, fd), 0);
}

static const char *name_at(uint64_t address)
{
	uint64_t start;
	const char *name = perf_map_find(map, address, &start);
	return name ? name : "?";
}

START_TEST(latest_entry_wins_at_every_address)
{
	enum { SPACE = 600 };
	unsigned owners[SPACE] = {};
	uint64_t starts[SPACE], seed = 26;
	for (unsigned entry = 1; entry < 1500;) {
		AUTO(buffer) lines = {};
		for (uint64_t left = 1 + random_below(&seed, 60); left > 0; left--, entry++) {
			uint64_t start = random_below(&seed, SPACE - 80);
			uint64_t size = random_below(&seed, entry % 7 ? 9 : 80);
			buffer_printf(&lines, "%" PRIx64 " %" PRIx64 " f%u\n", start, size, entry);
			for (uint64_t address = start; address < start + size; address++) {
				owners[address] = entry;
				starts[address] = start;
			}
		}
		append(buffer_text(&lines));
		for (uint64_t address = 0, start; address < SPACE; address++) {
			const char *name = perf_map_find(map, address, &start);
			unsigned found = name ? strtoul(name + 1, NULL, 10) : 0;
			if (found != owners[address] || (name && start != starts[address]))
				ck_abort_msg("%" PRIu64 " is in f%u, not f%u", address,
					     owners[address], found);
		}
	}
}

START_TEST(half_a_line_waits_for_its_end)
{
	append("1000 10 whole\n2000 10 hal");
	ck_assert_str_eq(name_at(0x100f), "whole");
	ck_assert_str_eq(name_at(0x1010), "?");
	ck_assert_str_eq(name_at(0x2000), "?");
	append("f a line\r\n");
	ck_assert_str_eq(name_at(0x2000), "half a line");
}

START_TEST(bad_lines_cost_only_themselves)
{
	AUTO(buffer) text = {};
	buffer_add_text(&text, "\nwords\n10\n-1 5 negative\nffffffffffffffff 9 wraps\n3000 10 ");
	memset(vector_extend(&text, 200000), 'x', 200000);
	buffer_add_text(&text, "\n0x0000000000001000 0x10 good\n");
	append(buffer_text(&text));
	ck_assert_str_eq(name_at(0x1000), "good");
	ck_assert_str_eq(name_at(0x3000), "?");
	ck_assert_str_eq(name_at(UINT64_MAX), "?");
}

START_TEST(rewritten_file_replaces_all)
{
	append("1000 10 first\n2000 10 second\n");
	ck_assert_int_eq(ftruncate(fd, 0), 0);
	lseek(fd, 0, SEEK_SET);
	append(_i ? "3000 10 short\n" : "3000 10 short\n4000 10 and longer than before\n");
	ck_assert_str_eq(name_at(0x1000), "?");
	ck_assert_str_eq(name_at(0x3000), "short");
}

START_TEST(huge_map_keeps_its_newest_entries)
{
	enum { ENTRIES = 60000 };
	AUTO(buffer) text = {};
	for (unsigned i = 0; i < ENTRIES; i++)
		buffer_printf(&text, "%x 10 f%-400u\n", (ENTRIES - i) * 16, i);
	append(buffer_text(&text));
	ck_assert_uint_le(perf_map_memory(map), PERF_MAP_MEMORY);
	ck_assert_str_eq(name_at((uint64_t)ENTRIES * 16), "?");
	for (unsigned i = ENTRIES - 20000; i < ENTRIES; i += 997)
		ck_assert_uint_eq(strtoul(name_at((uint64_t)(ENTRIES - i) * 16) + 1, NULL, 10), i);
}

static const char *const spellings[][2] = {
	{ "JS:*render /srv/app.js:10:16", "render app.js:10" },
	{ "JS:^render /srv/app.js:10:16", "render app.js:10" },
	{ "JS:+'render /srv/app.js:10:16", "render app.js:10" },
	{ "LazyCompile:~render /srv/app.js:10", "render app.js:10" },
	{ "JS:~get size file:///srv/my app/list.mjs:3:1", "get size list.mjs:3" },
	{ "JS:* /srv/app.js:3:71", "(anonymous) app.js:3" },
	{ "JS:~emit node:events:466:44", "emit node:events:466" },
	{ "JS:~run node:internal/timers:5:1", "run node:internal/timers:5" },
	{ "JS:*f :1:11", "f :1" },
	{ "RegExp:(a b.c)", "RegExp:(a b.c)" },
	{ "Builtin:ArrayMap", "Builtin:ArrayMap" },
	{ "int java.util.ArrayList.indexOf(java.lang.Object)", "java.util.ArrayList.indexOf" },
	{ "void java.lang.String.<init>(byte[], int)", "java.lang.String.<init>" },
	{ "void Main$$Lambda$12/0x00007f0c.run()", "Main$$Lambda.run" },
	{ "void Main$$Lambda.0x00007f0c.run()", "Main$$Lambda.run" },
	{ "Ljava/util/HashMap;::get", "java.util.HashMap.get" },
	{ "StubRoutines (1)", "StubRoutines (1)" },
	{ "void [App] App.Program::Main(string[])", "void [App] App.Program::Main(string[])" },
};

START_TEST(names_lose_their_tiers)
{
	AUTO(buffer) name = {};
	perf_map_spell_name(spellings[_i][0], &name);
	ck_assert_str_eq(buffer_text(&name), spellings[_i][1]);
}

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, latest_entry_wins_at_every_address);
	tcase_add_test(tests, half_a_line_waits_for_its_end);
	tcase_add_test(tests, bad_lines_cost_only_themselves);
	tcase_add_loop_test(tests, rewritten_file_replaces_all, 0, 2);
	tcase_add_test(tests, huge_map_keeps_its_newest_entries);
	tcase_add_loop_test(tests, names_lose_their_tiers, 0, ARRAY_SIZE(spellings));
}
