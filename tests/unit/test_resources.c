/* The texts from which CPUs and devices are read. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/cpu_times.h"
#include "capture/drm_fdinfo.h"
#include "unit.h"

#define TICK_NS (10 * NS_PER_MS)
#define UNTOLD UINT64_MAX

static void note_busy(unsigned cpu, uint64_t busy_ns, void *busy_ms)
{
	((uint64_t *)busy_ms)[cpu] = busy_ns / NS_PER_MS;
}

static void check_busy(struct cpu_times *times, uint64_t now_ms, const char *stat,
		       uint64_t first_ms, uint64_t second_ms)
{
	uint64_t busy_ms[2] = { UNTOLD, UNTOLD };
	cpu_times_advance(times, stat, now_ms * NS_PER_MS, TICK_NS, note_busy, busy_ms);
	ck_assert_uint_eq(busy_ms[0], first_ms);
	ck_assert_uint_eq(busy_ms[1], second_ms);
}

START_TEST(a_cpu_is_busy_unless_idle_waiting_stolen_or_offline)
{
	AUTO(cpu_times) times = {};
	check_busy(&times, 1000, "cpu  9 9 9 9\ncpu0 5 0 5 100 0 0 0 0 0 0\ncpu1 0 0 0 7\nintr 1\n",
		   UNTOLD, UNTOLD);
	check_busy(&times, 2000, "cpu  9 9 9 9\ncpu0 5 0 5 150 10 0 0 15 0 0\ncpu1 0 0 0 7", 250,
		   1000);
	check_busy(&times, 3000, "cpu0 5 0 5 250 10 0 0 15 0 0\ncpu99999 1 1 1 1\n", 0, UNTOLD);
	check_busy(&times, 4000, "cpu0 5 0 5 351 10 0 0 15 0 0\ncpu1 0 0 0 8\n", 0, UNTOLD);
	/* The tick too many is given back. */
	check_busy(&times, 5000, "cpu0 5 0 5 449 10 0 0 15 0 0\ncpu1 0 0 0 58\n", 10, 500);
	check_busy(&times, 6000, "", UNTOLD, UNTOLD);
}
END_TEST

static struct drm_fdinfo parsed(const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	struct drm_fdinfo info;
	ck_assert(drm_fdinfo_parse(copy, &info));
	return info;
}

START_TEST(each_way_to_count_an_engine_gives_its_busy_time)
{
	static const char *const looks[][2] = {
		/* Time, with a capacity, as i915 has it. */
		{ "drm-engine-video:\t1000 ns\ndrm-engine-capacity-video:\t2",
		  "drm-engine-video:\t500001000 ns\ndrm-engine-capacity-video:\t2" },
		/* Cycles of a total, as xe has it. */
		{ "drm-cycles-ccs:\t10\ndrm-total-cycles-ccs:\t7000\ndrm-engine-capacity-ccs:\t4",
		  "drm-cycles-ccs:\t1010\ndrm-total-cycles-ccs:\t8000\ndrm-engine-capacity-ccs:\t4" },
		{ "drm-cycles-gpu: 0\ndrm-maxfreq-gpu: 800 MHz",
		  "drm-cycles-gpu: 200000000\ndrm-maxfreq-gpu: 800 MHz" },
		/* Both, as panfrost has it. */
		{ "drm-engine-fragment: 0 ns\ndrm-cycles-fragment: 0\ndrm-maxfreq-fragment: 10 Hz",
		  "drm-engine-fragment: 250000000 ns\ndrm-cycles-fragment: 9\n"
		  "drm-maxfreq-fragment: 10 Hz\ndrm-engine-capacity-fragment: 0" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(looks); i++) {
		AUTO_FREE char *first = xasprintf("drm-driver:\tany\n%s\n", looks[i][0]);
		AUTO_FREE char *second = xasprintf("drm-driver:\tany\n%s\n", looks[i][1]);
		struct drm_fdinfo before = parsed(first), now = parsed(second);
		ck_assert_uint_eq(now.engine_count, 1);
		ck_assert(!now.has_memory);
		ck_assert_uint_eq(drm_engine_advance(before.engines, now.engines, NS_PER_SECOND),
				  NS_PER_SECOND / 4);
	}
}
END_TEST

START_TEST(a_counter_that_falls_back_counts_nothing_twice)
{
	struct drm_engine looks[] = { { .busy_ns = 500 }, { .busy_ns = 300 }, { .busy_ns = 600 } };
	for (size_t i = 1; i < ARRAY_SIZE(looks); i++) {
		looks[i].has_time = true;
		looks[i].capacity = 1;
		ck_assert_uint_eq(drm_engine_advance(&looks[i - 1], &looks[i], 1000),
				  100 * (i - 1));
	}
}
END_TEST

START_TEST(memory_is_what_is_resident_in_all_regions)
{
	struct drm_fdinfo info = parsed(
		"pos:\t0\ndrm-driver:\tamdgpu\ndrm-client-id:\t41\ndrm-pdev:\t0000:03:00.0\n"
		"drm-total-vram:\t9 MiB\ndrm-shared-vram:\t1 MiB\ndrm-resident-vram:\t3 MiB\n"
		"drm-resident-gtt:\t8 KiB\ndrm-resident-cpu:\t5\ndrm-memory-vram:\t3 MiB\n");
	ck_assert_uint_eq(info.memory_bytes, (3 << 20) + (8 << 10) + 5);
	ck_assert_uint_eq(info.client_id, 41);
	ck_assert_str_eq(info.device.id, "0000:03:00.0");
	ck_assert_str_eq(info.device.name, "amdgpu");

	info = parsed("drm-driver: v3d\ndrm-memory-vram: 2 KiB\ndrm-total-gtt: 7 KiB");
	ck_assert_uint_eq(info.memory_bytes, 2048);
	ck_assert_str_eq(info.device.id, "v3d");
	ck_assert_uint_eq(parsed("drm-driver: x\ndrm-total-memory: 7 KiB").memory_bytes, 7168);
}
END_TEST

START_TEST(lines_that_make_no_sense_are_skipped)
{
	struct drm_fdinfo info =
		parsed("drm-driver: x\n\n:\ndrm-\ndrm-engine-a: -1 ns\n"
		       "drm-engine-b: 99999999999999999999 ns\ndrm-engine-c: 5 eons\n"
		       "drm-resident-vram: 18446744073709551615 MiB\n");
	ck_assert_uint_eq(info.engine_count, 0);
	ck_assert(!info.has_memory && !info.has_client_id);
	ck_assert(!drm_fdinfo_parse((char[]){ "pos:\t0\nflags:\t02\n" }, &info));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_cpu_is_busy_unless_idle_waiting_stolen_or_offline);
	tcase_add_test(tests, each_way_to_count_an_engine_gives_its_busy_time);
	tcase_add_test(tests, a_counter_that_falls_back_counts_nothing_twice);
	tcase_add_test(tests, memory_is_what_is_resident_in_all_regions);
	tcase_add_test(tests, lines_that_make_no_sense_are_skipped);
}
