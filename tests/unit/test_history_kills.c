/* The daemon's own writer on a real disk, killed at random moments while a reader looks on. */
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "history/convert.h"
#include "history_rig.h"
#include "service/protocol.h"
#include "service/writer.h"
#include "unit.h"

#define KILLS 200

/* Forking gets slower with all the freed memory that the sanitizer holds back. */
const char *__asan_default_options(void) // NOLINT
{
	return "quarantine_size_mb=1";
}

/* Slot N holds one stack N times, so any loss or doubling shows in the total. */
static struct segment *make_segment(uint64_t number)
{
	AUTO_PTR(profile) window = profile_new_cpu(1);
	uint32_t frame = profile_intern_marker(window, "work");
	profile_add(window,
		    &(struct profile_row){ .stack = profile_intern_stack(window, &frame, 1) },
		    (int64_t[]){ (int64_t)number, (int64_t)number });
	window->start_ns = RIG_EPOCH_NS + (int64_t)number * NS_PER_SECOND;
	window->end_ns = window->start_ns + NS_PER_SECOND;
	window->covered_ns = NS_PER_SECOND;
	struct segment *segment = segment_new();
	segment_add_profile(segment, window, number);
	segment->age_clock_ns = (int64_t)number * NS_PER_SECOND;
	return segment;
}

/* Otherwise few kills would fall between a compaction's first step and its last. */
static int remove_slowly(int dir_fd, const char *name)
{
	usleep(500);
	return real_disk.remove(dir_fd, name);
}

static void __attribute__((noreturn)) write_forever(struct rig *rig, volatile uint64_t *finished)
{
	struct history_summary summary;
	if (history_open(&rig->history, rig->path, NULL) < 0 ||
	    history_summarize(&rig->history, &summary, NULL) < 0)
		_exit(1);
	for (uint64_t number = summary.last_slot + 1;; number++) {
		AUTO_PTR(segment) segment = make_segment(number);
		struct finished_interval interval = { segment->slots.items->start_ns,
						      segment->age_clock_ns, number - 1, number };
		struct writer_task task = { .path = rig->path,
					    .history = rig->history,
					    .unsaved = { &segment, 1 },
					    .unexported = { &interval, 1 },
					    .export_formats = number % 4 ? 0 : 1 << BODY_FOLDED,
					    .age_clock_ns = segment->age_clock_ns };
		struct writer_result result = {};
		writer_run(&task, &result);
		if (*result.failure.text)
			_exit(1);
		*finished = number;
	}
}

static void check_history(const struct rig *rig, uint64_t finished)
{
	AUTO(history_answer) answer = rig_read(rig, (struct history_query){});
	uint64_t slots = answer.last_slot;
	ck_assert_ptr_null(answer.warnings);
	ck_assert_uint_ge(slots, finished);
	ck_assert_uint_eq(answer.profile->covered_ns, slots * NS_PER_SECOND);
	ck_assert_int_eq(profile_total(answer.profile, VALUE_SAMPLES), slots * (slots + 1) / 2);
}

static bool is_mid_compaction(const struct rig *rig)
{
	AUTO(catalog) catalog = {};
	AUTO_FREE char *path = xasprintf("%s/" HISTORY_DIRECTORY, rig->path);
	AUTO_DIR dir = opendir(path);
	ck_assert_int_eq(catalog_read(dirfd(dir), 0, &catalog), 0);
	for (size_t i = 1; i < catalog.entries.count; i++)
		if (catalog.entries.items[i].first_slot <= catalog.entries.items[i - 1].last_slot)
			return true;
	return false;
}

START_TEST(every_finished_interval_survives_kill_9_and_none_counts_twice)
{
	AUTO(rig) rig = rig_new();
	history_close(&rig.history);
	const struct disk disk = { real_disk.measure, real_disk.put, remove_slowly };
	rig.history.disk = &disk;
	rig.history.limits.keep_exports_ns = 10 * NS_PER_SECOND;
	volatile uint64_t *finished = mmap(NULL, sizeof(*finished), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t seed = 1;

	for (unsigned kills = 0, in_compaction = 0; kills < KILLS || in_compaction < 5; kills++) {
		uint64_t before = *finished;
		pid_t writer = fork();
		if (writer == 0)
			write_forever(&rig, finished);
		int status = 0;
		while (*finished == before && kills % 4 == 0 &&
		       waitpid(writer, &status, WNOHANG) == 0)
			usleep(200);
		check_history(&rig, *finished);
		usleep(random_below(&seed, 4000));
		ck_assert_int_eq(status, 0);
		kill(writer, SIGKILL);
		waitpid(writer, &status, 0);
		ck_assert_msg(WIFSIGNALED(status), "the writer failed by itself");
		check_history(&rig, *finished);
		in_compaction += is_mid_compaction(&rig);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, every_finished_interval_survives_kill_9_and_none_counts_twice);
}
