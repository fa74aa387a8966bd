#include "history_rig.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "history/convert.h"
#include "profile/merge.h"
#include "service/settings.h"
#include "unit.h"

struct rig_disk rig_disk = { .changes_left = -1, .total_bytes = UINT64_C(1) << 40 };

static bool may_change(void)
{
	return rig_disk.changes_left < 0 || (rig_disk.changes_left && rig_disk.changes_left--);
}

static int put(int dir_fd, const char *name, const void *bytes, size_t size,
	       struct file_owner owner)
{
	if (!may_change())
		return -ENOSPC;
	AUTO_FD fd = openat(dir_fd, name, O_CREAT | O_TRUNC | O_WRONLY, 0600);
	return write(fd, bytes, size) == (ssize_t)size ? 0 : -errno;
}

static int remove_file(int dir_fd, const char *name)
{
	return may_change() && unlinkat(dir_fd, name, 0) == 0 ? 0 : -EIO;
}

static int measure(int dir_fd, struct disk_space *space)
{
	uint64_t used = rig_disk.others_bytes;
	AUTO(catalog) catalog = {};
	if (used && catalog_read(dir_fd, 0, &catalog) == 0)
		vector_for_each (entry, &catalog.entries)
			used += entry->disk_bytes;
	*space = (struct disk_space){ rig_disk.total_bytes, rig_disk.total_bytes - used };
	return 0;
}

struct rig rig_new(void)
{
	static const struct disk disk = { measure, put, remove_file };
	AUTO_PTR(settings) defaults = settings_new();
	struct rig rig = { .history = { .disk = &disk, .limits = defaults->limits },
			   .now_ns = RIG_EPOCH_NS,
			   .slot_ns = RIG_SLOT_NS,
			   .samples = 20 };
	const char *temporary = getenv("TMPDIR");
	snprintf(rig.path, sizeof(rig.path), "%s/flamed-test-XXXXXX",
		 temporary ? temporary : "/tmp");
	ck_assert_ptr_nonnull(mkdtemp(rig.path));
	ck_assert_int_eq(history_open(&rig.history, rig.path, NULL), 0);
	return rig;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

void rig_release(struct rig *rig)
{
	history_close(&rig->history);
	nftw(rig->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	vector_for_each (window, &rig->windows)
		profile_free(*window);
	free(rig->windows.items);
}

static uint32_t numbered(struct profile *profile, const char *stem, unsigned number)
{
	char text[32];
	snprintf(text, sizeof(text), "%s%u", stem, number);
	return profile_intern_string(profile, text);
}

/* Low numbers are much the likeliest, so some stacks are hot and most are rare. */
static uint32_t random_frame(struct profile *profile, uint64_t *seed)
{
	unsigned number = random_below(seed, 3) ? 0 : random_below(seed, 40);
	struct profile_binary binary = { numbered(profile, "/lib/b", number % 3),
					 numbered(profile, "abc", number % 3) };
	struct profile_function function = {
		.name = numbered(profile, "f", number),
		.file = number % 2 ? numbered(profile, "file", number) : 0,
		.start_line = number,
		.binary = number % 5 ? profile_intern_binary(profile, &binary) : 0,
		.kind = number % FRAME_MARKER
	};
	struct profile_frame frame = { .function = profile_intern_function(profile, &function),
				       .line = number * random_below(seed, 2),
				       .inlined = number == 4 };
	return profile_intern_frame(profile, &frame);
}

static void add_random_row(struct profile *profile, uint64_t *seed, bool uneven)
{
	uint32_t frames[8];
	size_t depth = random_below(seed, ARRAY_SIZE(frames));
	for (size_t i = 0; i < depth; i++)
		frames[i] = random_frame(profile, seed);
	if (random_below(seed, 500) == 0) {
		frames[0] = profile_intern_marker(profile, MARKER_LOST);
		depth = 1;
		profile_count(profile, COUNTER_LOST "ring_full", 1);
	}
	struct profile_label labels[] = {
		{ profile_intern_string(profile, LABEL_PID),
		  numbered(profile, "", random_below(seed, 300)) },
		{ profile_intern_string(profile, LABEL_COMM),
		  numbered(profile, "app", random_below(seed, 2)) },
		{ profile_intern_string(profile, LABEL_UNIT),
		  numbered(profile, "unit", random_below(seed, 2)) },
	};
	struct profile_row row = { .stack = profile_intern_stack(profile, frames, depth),
				   .labels = profile_intern_labels(profile, labels,
								   ARRAY_SIZE(labels)) };
	int64_t cpu_ns =
		(int64_t)(uneven ? random_below(seed, 2 * profile->period_ns) : profile->period_ns);
	profile_add(profile, &row, (int64_t[]){ 1, cpu_ns });
}

static struct profile *random_window(struct rig *rig)
{
	struct profile *window = profile_new_cpu(NS_PER_SECOND / 99);
	window->start_ns = rig->now_ns;
	window->end_ns = rig->now_ns += rig->slot_ns;
	window->covered_ns = rig->slot_ns - random_below(&rig->seed, 1000);
	rig->age_clock_ns += rig->slot_ns;
	bool uneven = random_below(&rig->seed, 8) == 0;
	for (unsigned i = 0; i < rig->samples; i++)
		add_random_row(window, &rig->seed, uneven);
	profile_count(window, COUNTER_SKIPPED, 1 + random_below(&rig->seed, 5));
	rig_add_sides(rig, window);
	return window;
}

int rig_save(struct rig *rig, unsigned slots)
{
	AUTO_PTR(segment) segment = segment_new();
	for (unsigned i = 0; i < slots; i++) {
		vector_push(&rig->windows, random_window(rig));
		segment_add_profile(segment, rig->windows.items[rig->windows.count - 1],
				    ++rig->slots);
	}
	segment->age_clock_ns = rig->age_clock_ns;
	int r = history_save(&rig->history, segment, COMPRESS_FAST, NULL);
	for (unsigned i = 0; r < 0 && i < slots; i++)
		profile_free(rig->windows.items[--rig->windows.count]);
	return r;
}

int rig_tidy(struct rig *rig)
{
	struct error error;
	int r;
	do
		r = history_tidy(&rig->history, rig->age_clock_ns, &error);
	while (r > 0);
	return r;
}

struct history_summary rig_summary(struct rig *rig)
{
	struct history_summary summary;
	ck_assert_int_eq(history_summarize(&rig->history, &summary, NULL), 0);
	return summary;
}

struct history_answer rig_read(const struct rig *rig, struct history_query query)
{
	struct history_answer answer = {};
	struct error error = {};
	ck_assert_msg(history_read(rig->path, &query, &answer, &error) == 0, "%s", error.text);
	return answer;
}

struct profile *rig_expected(const struct rig *rig, struct time_range range)
{
	struct profile *sum = profile_new_cpu(0);
	uint64_t covered_ns = 0;
	vector_for_each (window, &rig->windows) {
		int64_t middle = (*window)->start_ns / 2 + (*window)->end_ns / 2;
		if (middle < range.since_ns || (range.until_ns && middle >= range.until_ns))
			continue;
		ck_assert_int_eq(profile_merge(sum, *window, NULL, NULL), 0);
		covered_ns += (*window)->covered_ns;
	}
	sum->covered_ns = covered_ns;
	return sum;
}

/* Merging finds a row for each that is equal in every respect, and adds one for any other. */
void check_same_samples(const struct profile *actual, const struct profile *expected)
{
	AUTO_PTR(profile) both = profile_new_cpu(0);
	ck_assert_int_eq(profile_merge(both, expected, NULL, NULL), 0);
	ck_assert_int_eq(profile_merge(both, actual, NULL, NULL), 0);
	ck_assert_uint_eq(both->rows.count, expected->rows.count);
	size_t differing = 0;
	for (size_t row = 0; row < both->rows.count; row++)
		for (unsigned value = 0; value < CPU_VALUE_COUNT; value++)
			differing += profile_values(both, row)[value] !=
				     2 * profile_values(expected, row)[value];
	ck_assert_uint_eq(differing, 0);
	ck_assert_uint_eq(actual->covered_ns, expected->covered_ns);
	ck_assert_uint_eq(profile_counted(actual, COUNTER_LOST),
			  profile_counted(expected, COUNTER_LOST));
	ck_assert_uint_eq(profile_counted(actual, COUNTER_SKIPPED),
			  profile_counted(expected, COUNTER_SKIPPED));
}
