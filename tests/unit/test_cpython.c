#include "base/cleanup.h"
#include "runtime/cpython_layout.h"
#include "runtime/cpython_weave.h"
#include "unit.h"

#define INTERPRETER 7
#define COLD_OFFSET 0x5000
#define EVAL "_PyEval_EvalFrameDefault"
/* High enough that the stack pointers of a test wrap around, as halves of addresses do. */
#define FIRST_SP 0xffffff00u
#define FRAME_BYTES 0x100

struct code_piece {
	uint64_t id;
	const void *name;
	struct python_text form;
	const char *lines; /* in 3.10's format */
	uint32_t offset, total;
};

static void add_piece(struct cpython_codes *codes, struct code_piece piece)
{
	struct python_code_record head = {
		.id = piece.id,
		.name = piece.form,
		.first_line = 10,
		.line_format = PYTHON_LINES_RANGES,
		.lines_total = piece.total,
		.lines_offset = piece.offset,
		.lines_size = piece.lines ? strlen(piece.lines) : 0,
	};
	AUTO(buffer) record = {};
	buffer_add(&record, &head, sizeof(head));
	buffer_add(&record, piece.name, piece.form.size);
	buffer_add(&record, "       ", PYTHON_PADDED(piece.form.size) - piece.form.size);
	buffer_add(&record, piece.lines, head.lines_size);
	cpython_codes_add(codes, record.items, record.count);
}

static void add_code(struct cpython_codes *codes, uint64_t id, const char *name)
{
	add_piece(codes, (struct code_piece){ id, name, { strlen(name), 1 } });
}

START_TEST(text_of_every_width_becomes_utf8)
{
	AUTO(cpython_codes) codes = { .generation_cap = 1 << 20 };
	const uint16_t narrow[] = { 0x8a08, 0xdcc3, 0xdca9, 0xd800 };
	const uint32_t wide[] = { 0x1f525, 0x110000 };
	add_code(&codes, 1, "caf\xe9");
	add_piece(&codes, (struct code_piece){ 2, narrow, { sizeof(narrow), 2 } });
	add_piece(&codes, (struct code_piece){ 3, wide, { sizeof(wide), 4, .cut = true } });

	ck_assert_str_eq(cpython_codes_find(&codes, 1)->name, "café");
	ck_assert_str_eq(cpython_codes_find(&codes, 2)->name, "計é?");
	ck_assert_str_eq(cpython_codes_find(&codes, 3)->name, "🔥?...");

	/* Its length reaches past its end. */
	add_piece(&codes, (struct code_piece){ 4, "name\0heap", { 9, 1 } });
	ck_assert_str_eq(cpython_codes_find(&codes, 4)->name, CPYTHON_UNKNOWN_NAME);
}
END_TEST

START_TEST(a_table_sent_by_two_cpus_at_once_is_joined_once)
{
	AUTO(cpython_codes) codes = { .generation_cap = 1 << 20 };
	struct code_piece first = { .id = 1, .lines = "\4\1", .total = 4 };
	struct code_piece second = { .id = 1, .lines = "\4\5", .offset = 2, .total = 4 };
	add_piece(&codes, first);
	add_piece(&codes, first);
	ck_assert_uint_eq(cpython_code_line(cpython_codes_find(&codes, 1), 0), 0);
	add_piece(&codes, second);
	add_piece(&codes, second);

	const struct cpython_code *code = cpython_codes_find(&codes, 1);
	ck_assert_uint_eq(cpython_code_line(code, 1), 11);
	ck_assert_uint_eq(cpython_code_line(code, 2), 16);
	ck_assert_uint_eq(cpython_code_line(code, 4), 0);
	ck_assert_uint_eq(cpython_code_line(code, PYTHON_NOT_STARTED), 10);
}
END_TEST

START_TEST(a_cut_lnotab_does_not_stretch_its_last_line)
{
	AUTO(line_runs) runs = {};
	cpython_lines_decode(PYTHON_LINES_LNOTAB, cursor_over("\4\1\4\1", 4), false, 1, &runs);
	ck_assert_uint_eq(cpython_lines_find(&runs, 100), 3);
	cpython_lines_decode(PYTHON_LINES_LNOTAB, cursor_over("\4\1\4\1", 4), true, 1, &runs);
	ck_assert_uint_eq(cpython_lines_find(&runs, 3), 2);
	ck_assert_uint_eq(cpython_lines_find(&runs, 100), 0);
}
END_TEST

START_TEST(code_outlives_the_epoch_that_it_was_sent_in)
{
	enum { CODES = 500 };
	AUTO(cpython_codes) codes = { .generation_cap = 4000 };
	uint64_t sent_in[CODES];
	for (unsigned id = 0; id < CODES; id++) {
		add_code(&codes, id + 1, "f");
		sent_in[id] = codes.epoch;
		ck_assert_uint_lt(codes.newer.bytes + codes.older.bytes, 2 * 4500);
	}

	unsigned gone = 0;
	for (unsigned id = 0; id < CODES; id++) {
		bool kept = cpython_codes_find(&codes, id + 1);
		ck_assert_int_eq(kept, sent_in[id] + 1 >= codes.epoch);
		gone += !kept;
	}
	ck_assert_uint_gt(gone, 0);
	ck_assert_uint_eq(codes.evicted, gone);
}
END_TEST

START_TEST(only_known_releases_have_a_layout)
{
	ck_assert_ptr_nonnull(cpython_layout(0x030e00c1, 0));
	ck_assert_ptr_null(cpython_layout(0x030e00b1, 0));
	ck_assert_ptr_null(cpython_layout(0x030710f0, 0));
	ck_assert_ptr_null(cpython_layout(0x040b00f0, 0));
	ck_assert_ptr_null(cpython_layout(0x030b00f0, CPYTHON_TRACE_REFS));
	ck_assert_ptr_null(cpython_layout(0x030c00f0, CPYTHON_FREE_THREADED));
}
END_TEST

/*
 * All lists are innermost first. Among native frames, "cold" and "?" are the interpreter's and have
 * no symbol, and those that start with "lib" are another file's. A Python frame is a letter, then
 * "!" if it is foreign, then the native frame that holds its anchor.
 */
static const struct weave_case {
	const char *native, *python, *woven;
	uint32_t flags;
	bool native_cut;
} weave_cases[] = {
	{ "libz PyObject_Call " EVAL " PyObject_Call builtin_sorted ? " EVAL " main", "a b2 c6",
	  "libz a b builtin_sorted c main" },
	{ "_PyObject_Calloc " EVAL " main", "a1", "_PyObject_Calloc a main" },
	/* A call that is starting, and a tail-calling interpreter. */
	{ EVAL " PyObject_Call " EVAL " main", "a2", "a main" },
	{ "libm _TAIL_CALL_CALL " EVAL " _TAIL_CALL_SEND " EVAL " main", "a2 b4", "libm a b main" },
	/* A cut native stack. */
	{ "libm " EVAL " libffi", "a1 b8 c9", "libm a libffi b c", .native_cut = true },
	{ "libm " EVAL, "a1 b40", "libm a b", .native_cut = true },
	{ "libm " EVAL " libffi " EVAL " main", "a1", "libm a", PYTHON_STACK_CUT },
	/* Another interpreter's frames count only if they are on this stack. */
	{ EVAL " libsub " EVAL " main", "a2 b!0 c!40", "b libsub a main",
	  PYTHON_STACK_SUBINTERPRETERS },
	{ EVAL " libsub " EVAL " main", "a2", EVAL " libsub a main", PYTHON_STACK_SUBINTERPRETERS },

	{ "libm cold libffi ? " EVAL " main", "a b", "libm a libffi b main",
	  PYTHON_STACK_UNANCHORED },
	{ EVAL " ? " EVAL " libffi " EVAL " main", "a b", "a libffi b main",
	  PYTHON_STACK_UNANCHORED },
	{ "PyErr_Occurred _Py_CheckFunctionResult " EVAL " ? " EVAL " main", "a",
	  "PyErr_Occurred _Py_CheckFunctionResult a main", PYTHON_STACK_UNANCHORED },
	{ "libm " EVAL " libffi " EVAL " libc", "a b c", "libm a b c", PYTHON_STACK_UNANCHORED,
	  .native_cut = true },
	{ "libm ? " EVAL " libgreenlet " EVAL " main", "a", "libm ? a libgreenlet " EVAL " main",
	  PYTHON_STACK_UNANCHORED },
	{ EVAL " libsub " EVAL " main", "a b!", "b libsub a main",
	  PYTHON_STACK_UNANCHORED | PYTHON_STACK_SUBINTERPRETERS },
	{ "libm ? " EVAL " main", "a b!", "libm ? a main",
	  PYTHON_STACK_UNANCHORED | PYTHON_STACK_SUBINTERPRETERS },
};

static size_t parse_native(char *text, struct native_frame *frames)
{
	size_t count = 0;
	for (const char *word; (word = strsep(&text, " ")); count++) {
		bool cold = strcmp(word, "cold") == 0;
		frames[count] = (struct native_frame){
			.name = cold || *word == '?' ? NULL : word,
			.file_id = strncmp(word, "lib", 3) ? INTERPRETER : INTERPRETER + 1,
			.file_offset = cold ? COLD_OFFSET : 0,
			.stack_pointer = FIRST_SP + count * FRAME_BYTES,
		};
	}
	return count;
}

static size_t parse_python(char *text, struct python_frame *frames, struct cpython_codes *codes)
{
	size_t count = 0;
	for (const char *word; (word = strsep(&text, " ")); count++) {
		add_code(codes, word[0], (char[]){ word[0], 0 });
		bool foreign = word[1] == '!';
		const char *holder = word + 1 + foreign;
		frames[count] = (struct python_frame){
			.code = word[0],
			.anchor = FIRST_SP + strtoul(holder, NULL, 10) * FRAME_BYTES + 8,
			.flags = (foreign ? PYTHON_FRAME_FOREIGN : 0) |
				 (*holder ? PYTHON_FRAME_ANCHORED : 0),
		};
	}
	return count;
}

START_TEST(python_frames_take_the_eval_loops_places)
{
	const struct weave_case *test = &weave_cases[_i];
	AUTO(cpython_codes) codes = { .generation_cap = 1 << 20 };
	AUTO_FREE char *native_text = xstrdup(test->native);
	AUTO_FREE char *python_text = xstrdup(test->python);
	struct native_frame native[16];
	struct python_frame frames[16];
	struct python_stack_record stack = {
		.file_id = INTERPRETER,
		.flags = test->flags,
		.frame_count = parse_python(python_text, frames, &codes),
	};
	struct weave_input input = {
		.python = &stack,
		.frames = frames,
		.native = native,
		.native_count = parse_native(native_text, native),
		.native_whole = !test->native_cut,
		.build = &(struct cpython_build){ .eval[1] = { COLD_OFFSET, COLD_OFFSET + 1 } },
		.codes = &codes,
	};

	AUTO(merged_frames) merged = {};
	AUTO(buffer) woven = {};
	ck_assert_uint_eq(cpython_weave(&input, &merged), 0);
	vector_for_each (frame, &merged) {
		const char *name = frame->native < 0 ? frame->name : native[frame->native].name;
		buffer_printf(&woven, "%s%s", woven.count ? " " : "", name ? name : "?");
	}
	ck_assert_str_eq(buffer_text(&woven), test->woven);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, text_of_every_width_becomes_utf8);
	tcase_add_test(tests, a_table_sent_by_two_cpus_at_once_is_joined_once);
	tcase_add_test(tests, a_cut_lnotab_does_not_stretch_its_last_line);
	tcase_add_test(tests, code_outlives_the_epoch_that_it_was_sent_in);
	tcase_add_test(tests, only_known_releases_have_a_layout);
	tcase_add_loop_test(tests, python_frames_take_the_eval_loops_places, 0,
			    ARRAY_SIZE(weave_cases));
}
