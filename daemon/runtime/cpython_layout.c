#include "runtime/cpython_layout.h"

#include "base/alloc.h"
#include "runtime/cpython_build.h"

/* `head` is the size of PyObject, and `extra` what the version's str has beyond 3.12's. */
#define OBJECTS(head, extra)                                                                       \
	.object_type = (head)-8, .object_size = (head), .type_name = (head) + 8,                   \
	.bytes_data = (head) + 16, .string_length = (head), .string_state = (head) + 16,           \
	.string_ascii_data = (head) + 24 + (extra), .string_wide_data = (head) + 40 + 2 * (extra)

/* test_python_layouts.py checks each row against that version's headers. */
/* clang-format off */
static const struct {
	uint8_t oldest_minor, newest_minor;
	uint8_t variant;
	struct python_layout layout;
} versions[] = {
	{ 8, 9, 0, {
		OBJECTS(16, 8), .string_kind_bit = 2,
		.frame_style = PYTHON_FRAME_OBJECTS, .line_format = PYTHON_LINES_LNOTAB,
		.lists = { .runtime_interpreters = 32, .interpreter_threads = 8 },
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.frame_size = 108, .frame_previous = 24, .frame_code = 32, .frame_instruction = 104,
		.lasti_unit = 1,
		.code_size = 128, .code_name = 112, .code_file = 104, .code_lines = 120,
		.code_first_line = 40,
	} },
	{ 10, 10, 0, {
		OBJECTS(16, 8), .string_kind_bit = 2,
		.frame_style = PYTHON_FRAME_OBJECTS, .line_format = PYTHON_LINES_RANGES,
		.lists = { .runtime_interpreters = 32, .interpreter_threads = 8 },
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.frame_size = 100, .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
		.lasti_unit = 2,
		.code_size = 128, .code_name = 112, .code_file = 104, .code_lines = 120,
		.code_first_line = 40,
	} },
	{ 11, 11, 0, {
		OBJECTS(16, 8), .string_kind_bit = 2,
		.frame_style = PYTHON_CFRAMES, .line_format = PYTHON_LINES_LOCATIONS,
		.lists = { .runtime_interpreters = 40, .interpreter_threads = 16 },
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 56,
		.cframe_frame = 8, .cframe_previous = 16,
		.frame_size = 70, .frame_previous = 48, .frame_code = 32, .frame_instruction = 56,
		.frame_owner = 69, .frame_function = 0, .function_version = 128,
		.code_size = 184, .code_name = 128, .code_file = 112, .code_lines = 136,
		.code_first_line = 72, .code_first_traceable = 168,
	} },
	{ 12, 12, 0, {
		OBJECTS(16, 0), .string_kind_bit = 2,
		.frame_style = PYTHON_CFRAMES, .line_format = PYTHON_LINES_LOCATIONS,
		.lists = { .runtime_interpreters = 40, .interpreter_threads = 72 },
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 136, .thread_frame = 56,
		.cframe_frame = 0, .cframe_previous = 8,
		.frame_size = 71, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
		.frame_owner = 70, .entry_frames = 1,
		.code_size = 192, .code_name = 128, .code_file = 112, .code_lines = 136,
		.code_first_line = 68, .code_first_traceable = 176, .code_version = 92,
	} },
	{ 13, 13, 0, {
		OBJECTS(16, 0), .string_kind_bit = 2,
		.frame_style = PYTHON_ENTRY_FRAMES, .line_format = PYTHON_LINES_LOCATIONS,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 72,
		.frame_size = 71, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
		.frame_owner = 70, .entry_frames = 1,
		.code_size = 200, .code_name = 128, .code_file = 112, .code_lines = 136,
		.code_first_line = 68, .code_first_traceable = 184, .code_version = 92,
	} },
	{ 13, 13, CPYTHON_FREE_THREADED, {
		OBJECTS(32, 0), .string_kind_bit = 2,
		.frame_style = PYTHON_ENTRY_FRAMES, .line_format = PYTHON_LINES_LOCATIONS,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 72,
		.frame_size = 71, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
		.frame_owner = 70, .entry_frames = 1,
		.code_size = 216, .code_name = 144, .code_file = 128, .code_lines = 152,
		.code_first_line = 84, .code_first_traceable = 200, .code_version = 108,
	} },
	{ 14, 14, 0, {
		OBJECTS(16, 0), .string_kind_bit = 2,
		.frame_style = PYTHON_ENTRY_FRAMES, .line_format = PYTHON_LINES_LOCATIONS,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 72,
		.frame_size = 75, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
		.frame_owner = 74, .entry_frames = 1,
		.code_size = 208, .code_name = 128, .code_file = 112, .code_lines = 136,
		.code_first_line = 68, .code_first_traceable = 192, .code_version = 92,
	} },
	{ 14, 14, CPYTHON_FREE_THREADED, {
		OBJECTS(32, 0), .string_kind_bit = 8,
		.frame_style = PYTHON_ENTRY_FRAMES, .line_format = PYTHON_LINES_LOCATIONS,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 72,
		.frame_size = 79, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
		.frame_owner = 78, .entry_frames = 1, .frame_bytecode_copy = 72,
		.code_size = 232, .code_name = 144, .code_file = 128, .code_lines = 152,
		.code_first_line = 84, .code_first_traceable = 208, .code_version = 108,
		.code_bytecode_copies = 224,
	} },
};
/* clang-format on */

const struct python_layout *cpython_layout(uint32_t version, uint32_t variant)
{
	unsigned major = version >> 24, minor = version >> 16 & 0xff;
	if (major != 3 || cpython_is_prerelease(version))
		return NULL;

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (minor >= versions[i].oldest_minor && minor <= versions[i].newest_minor &&
		    variant == versions[i].variant)
			return &versions[i].layout;
	return NULL;
}
