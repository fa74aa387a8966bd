
#include "format/gzip.h"
#include "format/limits.h"
#include "format/paths.h"
#include "format/pprof.h"
#include "format/pprof_fields.h"
#include "format/protobuf.h"
#include "format/read.h"
#include "random_profile.h"
#include "unit.h"

#define TRIALS 200

static const struct spelling detailed = { .line_numbers = true, .threads = true };

static struct buffer written_as(const struct profile *profile, bool pprof)
{
	struct buffer file = {};
	FILE *out = open_memstream(&file.items, &file.count);
	ck_assert_int_eq(
		pprof ? pprof_write(profile, out) : collapsed_write(profile, &detailed, out), 0);
	fclose(out);
	file.capacity = file.count + 1;
	return file;
}

static struct buffer gunzipped(const struct buffer *file)
{
	AUTO(source) compressed = source_from_memory(file->items, file->count);
	AUTO(source) contents = source_gunzip(&compressed);
	ck_assert_int_eq(source_fill(&contents, SIZE_MAX, NULL), 0);
	struct buffer raw = {};
	buffer_add(&raw, contents.next, contents.left);
	return raw;
}

/* NULL if it is refused. */
static struct profile *read_bytes(const char *bytes, size_t size, struct error *error)
{
	AUTO(source) source = source_from_memory(bytes, size);
	struct profile *profile = NULL;
	struct collapsed_notes notes;
	profile_read(&source, FIRST_FRAME_GUESS, &profile, &notes, error);
	return profile;
}

static struct profile *must_read(const char *bytes, size_t size)
{
	struct error error = {};
	struct profile *profile = read_bytes(bytes, size, &error);
	ck_assert_msg(profile, "%s", error.text);
	return profile;
}

START_TEST(pprof_is_lossless)
{
	for (uint64_t trial = 0; trial < TRIALS; trial++) {
		uint64_t seed = trial;
		AUTO_PTR(profile) profile = random_profile(&seed);
		AUTO(buffer) file = written_as(profile, true);
		AUTO_PTR(profile) again = must_read(file.items, file.count);
		assert_same_profile(profile, again);
	}
}
END_TEST

START_TEST(pprof_cut_anywhere_is_refused)
{
	uint64_t seed = 3;
	AUTO_PTR(profile) profile = random_profile(&seed);
	AUTO(buffer) file = written_as(profile, true);
	AUTO(buffer) raw = gunzipped(&file);
	const struct buffer *whole = _i ? &raw : &file;
	for (size_t size = 8; size < whole->count; size++) {
		struct error error = {};
		ck_assert_ptr_null(read_bytes(whole->items, size, &error));
		ck_assert_msg(strstr(error.text, "cut off"), "at %zu: %s", size, error.text);
	}
}
END_TEST

START_TEST(pprof_skips_unknown_side_tables_and_refuses_later_versions)
{
	uint64_t seed = 3;
	AUTO_PTR(profile) profile = random_profile(&seed);
	AUTO(buffer) file = written_as(profile, true);
	AUTO(buffer) raw = gunzipped(&file);
	AUTO(buffer) grown = {};
	AUTO(buffer) extension = {};
	struct cursor fields = cursor_over(raw.items, raw.count);
	for (const uint8_t *start = fields.next; fields.left; start = fields.next) {
		struct protobuf_field field;
		ck_assert(protobuf_next(&fields, &field));
		if (field.number == PPROF_EXTENSION)
			buffer_add(&extension, field.bytes.next, field.bytes.left);
		else
			buffer_add(&grown, start, fields.next - start);
	}
	protobuf_add_bytes(&extension, 99, "later", 5);
	protobuf_add_bytes(&grown, PPROF_EXTENSION, extension.items, extension.count);
	AUTO_PTR(profile) again = must_read(grown.items, grown.count);
	assert_same_profile(profile, again);

	protobuf_add_integer(&extension, EXTENSION_VERSION, EXTENSION_CURRENT_VERSION + 1);
	protobuf_move(&grown, PPROF_EXTENSION, &extension);
	struct error error;
	ck_assert_ptr_null(read_bytes(grown.items, grown.count, &error));
	ck_assert_ptr_nonnull(strstr(error.text, "upgrade flamed"));
}
END_TEST

static int compare_paths(const struct paths *paths, uint32_t left, uint32_t right)
{
	size_t a_count, b_count;
	const uint32_t *a = paths_line(paths, left, &a_count),
		       *b = paths_line(paths, right, &b_count);
	for (size_t i = 0; i < a_count && i < b_count; i++)
		if (a[i] != b[i])
			return strcmp(pool_text(&paths->speller.names, a[i]),
				      pool_text(&paths->speller.names, b[i]));
	return COMPARE(a_count, b_count);
}

START_TEST(lines_that_start_alike_come_sorted)
{
	static const char *const names[] = { "b", "a", "ab" };
	uint64_t seed = 1;
	for (int rows = 0; rows < TRIALS; rows++) {
		AUTO_PTR(profile) profile = profile_new_cpu(1);
		for (int row = 0; row < rows; row++) {
			uint32_t frames[7];
			size_t depth = random_below(&seed, ARRAY_SIZE(frames) + 1);
			for (size_t i = 0; i < depth; i++)
				frames[i] = profile_intern_marker(
					profile, names[random_below(&seed, ARRAY_SIZE(names))]);
			struct profile_row added = { .stack = profile_intern_stack(profile, frames,
										   depth) };
			profile_add(profile, &added, (int64_t[]){ 1, 1 });
		}
		AUTO(paths) paths = paths_of(profile, VALUE_SAMPLES, &detailed, NULL);
		ck_assert_uint_eq(paths.order.count, profile->rows.count);
		for (size_t i = 1; i < paths.order.count; i++)
			ck_assert_int_lt(compare_paths(&paths, paths.order.items[i - 1],
						       paths.order.items[i]),
					 0);
	}
}
END_TEST

START_TEST(collapsed_text_reads_back_the_same)
{
	for (uint64_t trial = 0; trial < TRIALS; trial++) {
		uint64_t seed = trial;
		AUTO_PTR(profile) profile = random_profile(&seed);
		if (!profile->rows.count)
			continue;
		AUTO(buffer) text = written_as(profile, false);
		AUTO_PTR(profile) again = must_read(text.items, text.count);
		ck_assert_int_eq(profile_total(again, 0) *
					 value_scale(profile->value_types.items[0].decimals),
				 profile_total(profile, VALUE_SAMPLES));

		AUTO(buffer) second = written_as(again, false);
		ck_assert_uint_eq(second.count, text.count);
		for (char *rest = buffer_text(&text); *rest;)
			ck_assert_ptr_nonnull(strstr(buffer_text(&second), strsep(&rest, "\n")));
	}
}
END_TEST

static const struct {
	const char *input, *output;
} lines[] = {
	{ "a;b 1\na;b 2\na 4", "a 4\na;b 3\n" },
	{ "\xef\xbb\xbf"
	  "a;b\t1 \r\n\r\n\xef\xbb\xbf"
	  "  a;b   2\r\n\x1a",
	  "a;b 3\n" },
	{ "a 1\rb 2\r", "a 1\nb 2\n" },
	{ "# took 12\n#count 3\n#1;run 2\n", "_1;run 2\n" },
	{ "a 0.1\nb 2\na 0.25\nc 1.5E+3\nd 1e-7\ne 19.0\n", "a 0.35\nb 2\nc 1500\ne 19\n" },
	{ "a 0.0000015\n", "a 0.000002\n" },
	{ "a;job 12 5\na 1\n", "a 1\na;job_12 5\n" },
	{ "a;b 1 2\na 3 0\n", "a;b 2\n" },
	{ "a;<[T; N]>::f;g 1\na;<[T; N]>::f 1\na;<[T;x 1\n",
	  "a;<[T;x 1\na;<[T: N]>::f 1\na;<[T: N]>::f;g 1\n" },
	{ "a;;b; 1\na;b 1\n 3\n", " 3\na;b 2\n" },
	{ "ab;c 1\na;c 1\nab;cd 1\nab;c;d 1\n", "a;c 1\nab;c 1\nab;c;d 1\nab;cd 1\n" },
	{ "a;\033[2J\xff 1\n", "a;?[2J? 1\n" },
	{ "a 1\nb -2\nc 3\n", "a 1\nc 3\n" },
};

START_TEST(collapsed_lines_read_as_meant)
{
	AUTO_PTR(profile) profile = must_read(lines[_i].input, strlen(lines[_i].input));
	AUTO(buffer) text = written_as(profile, false);
	ck_assert_str_eq(buffer_text(&text), lines[_i].output);
}
END_TEST

static const struct {
	const char *text, *name, *file;
	uint32_t line;
	enum frame_kind kind;
	bool inlined;
} spellings[] = {
	{ "vfs_read_[k]", "vfs_read", "", 0, FRAME_KERNEL },
	{ "hash (a.c:7)_[i]", "hash", "a.c", 7, FRAME_NATIVE, true },
	{ "render app.js:10_[j]", "render app.js:10", "", 0, FRAME_JIT },
	{ "Row.parse (my (old)/row.py:12)", "Row.parse", "my (old)/row.py", 12, FRAME_PYTHON },
	{ "_load (<frozen importlib>)", "_load", "<frozen importlib>", 0, FRAME_PYTHON },
	{ "<module> (/usr/bin/pip)", "<module>", "/usr/bin/pip", 0, FRAME_PYTHON },
	{ "call<void (int)>(char)", "call<void (int)>(char)", "", 0, FRAME_NATIVE },
	{ "read (libc.so.6)", "read (libc.so.6)", "", 0, FRAME_NATIVE },
	{ "[truncated]", "[truncated]", "", 0, FRAME_MARKER },
};

START_TEST(a_spelling_tells_the_kind_of_frame)
{
	AUTO_PTR(profile) profile = profile_new();
	uint32_t id = parse_frame(profile, spellings[_i].text, strlen(spellings[_i].text));
	const struct profile_frame *frame = &profile->frames.items[id];
	const struct profile_function *function = &profile->functions.items[frame->function];
	ck_assert_str_eq(profile_string(profile, function->name), spellings[_i].name);
	ck_assert_str_eq(profile_string(profile, function->file), spellings[_i].file);
	ck_assert_uint_eq(frame->line, spellings[_i].line);
	ck_assert_uint_eq(function->kind, spellings[_i].kind);
	ck_assert_int_eq(frame->inlined, spellings[_i].inlined);

	AUTO(buffer) text = {};
	spell_frame(profile, id, &detailed, &text);
	ck_assert_str_eq(buffer_text(&text), spellings[_i].text);
}
END_TEST

static const struct {
	const char *text, *comm;
} first_frames[] = {
	{ "app;_start;main 1", "app" },
	{ "app;main;work 1", "app" },
	{ "main;_start;main 1", "main" },
	{ "app;worker-1;clone3;start_thread 1", "app" },
	{ "ls;[ls+0x61d0];__libc_start_main 1", "ls" },
	{ "swapper;do_idle_[k] 1", "swapper" },
	{ "python3;<module> (a.py) 1", "python3" },
	{ "java-1234/1240;start_thread 1", "java-1234/1240" },
	{ "main;work 1", "" },
	{ "a;b;c 1", "" },
	{ "_start;__libc_start_main;main 1", "" },
	{ "clone;start_thread;run 1", "" },
	{ "run (a.py:1);work (a.py:9) 1", "" },
	{ "java.lang.Thread.run;work_[j] 1", "" },
};

START_TEST(the_first_frame_is_a_comm_where_a_stack_starts_after_it)
{
	AUTO_PTR(profile) profile = must_read(first_frames[_i].text, strlen(first_frames[_i].text));
	ck_assert_str_eq(profile_label(profile, profile->rows.items[0].labels, LABEL_COMM),
			 first_frames[_i].comm);
}
END_TEST

START_TEST(a_long_file_without_comms_keeps_its_first_frames)
{
	AUTO(buffer) text = {};
	for (int i = 0; i < 5000; i++)
		buffer_printf(&text, "main;group%d;f%04d 1\n", i / 1000, i);
	AUTO_PTR(profile) profile = must_read(text.items, text.count);
	ck_assert_uint_eq(profile_label_set_count(profile), 1);
	AUTO(buffer) again = written_as(profile, false);
	ck_assert(strcmp(buffer_text(&again), buffer_text(&text)) == 0);
}
END_TEST

START_TEST(wall_time_is_written_in_microseconds)
{
	AUTO_PTR(profile) profile = profile_new();
	profile_add_value_type(profile, "samples", "count");
	profile_add_value_type(profile, "wall", "nanoseconds");
	profile->shown_value = 1;
	uint32_t frame = parse_frame(profile, "wait", 4);
	profile_add(profile,
		    &(struct profile_row){ .stack = profile_intern_stack(profile, &frame, 1) },
		    (int64_t[]){ 2, 1234567 });
	AUTO(buffer) text = written_as(profile, false);
	ck_assert_str_eq(buffer_text(&text), "wait 1235\n");
}
END_TEST

/* A stream that never ends, so that only a limit can end the read. */
static ssize_t pull_forever(void *pattern, char *to, size_t room, struct error *error)
{
	size_t length = strlen(pattern);
	memcpy(to, pattern, length);
	for (; 2 * length <= room; length *= 2)
		memcpy(to + length, to, length);
	return (ssize_t)length;
}

static const struct {
	char *pattern;
	const char *message;
} endless[] = {
	{ "x", "line 1 is longer than the limit of 64 MiB" },
	{ "some log line\n", "neither pprof nor collapsed stacks: line 1" },
	{ "a 999999999999999999\n", "at line 10 its counts add up to more" },
};

START_TEST(endless_input_is_refused)
{
	AUTO(source) source = { .pull = pull_forever, .state = endless[_i].pattern };
	struct profile *profile;
	struct collapsed_notes notes;
	struct error error;
	ck_assert_int_lt(profile_read(&source, FIRST_FRAME_GUESS, &profile, &notes, &error), 0);
	ck_assert_msg(strstr(error.text, endless[_i].message), "%s", error.text);
}
END_TEST

START_TEST(depth_has_a_limit_in_both_formats)
{
	AUTO_PTR(profile) profile = profile_new_cpu(1);
	uint32_t frame = parse_frame(profile, "f", 1);
	AUTO(id_vector) frames = {};
	while (frames.count <= LIMIT_STACK_DEPTH)
		vector_push(&frames, frame);
	struct profile_row row = { .stack = profile_intern_stack(profile, frames.items,
								 frames.count) };
	profile_add(profile, &row, (int64_t[]){ 1, 1 });

	AUTO(buffer) file = written_as(profile, _i);
	struct error error;
	ck_assert_ptr_null(read_bytes(file.items, file.count, &error));
	ck_assert_ptr_nonnull(strstr(error.text, "deeper than the limit of 1000000 frames"));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, pprof_is_lossless);
	tcase_add_loop_test(tests, pprof_cut_anywhere_is_refused, 0, 2);
	tcase_add_test(tests, pprof_skips_unknown_side_tables_and_refuses_later_versions);
	tcase_add_test(tests, lines_that_start_alike_come_sorted);
	tcase_add_test(tests, collapsed_text_reads_back_the_same);
	tcase_add_loop_test(tests, collapsed_lines_read_as_meant, 0, ARRAY_SIZE(lines));
	tcase_add_loop_test(tests, a_spelling_tells_the_kind_of_frame, 0, ARRAY_SIZE(spellings));
	tcase_add_loop_test(tests, the_first_frame_is_a_comm_where_a_stack_starts_after_it, 0,
			    ARRAY_SIZE(first_frames));
	tcase_add_test(tests, a_long_file_without_comms_keeps_its_first_frames);
	tcase_add_test(tests, wall_time_is_written_in_microseconds);
	tcase_add_loop_test(tests, endless_input_is_refused, 0, ARRAY_SIZE(endless));
	tcase_add_loop_test(tests, depth_has_a_limit_in_both_formats, 0, 2);
}
