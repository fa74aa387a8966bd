/* Where one build of CPython keeps what the unwinder reads. Shared by BPF and the daemon. */
#pragma once

#include <linux/types.h>

/* How a thread's frames relate to the calls of the eval loop on its C stack. */
enum python_frame_style {
	PYTHON_FRAME_OBJECTS, /* to 3.10: one call for each frame, and no link to the C stack */
	PYTHON_CFRAMES, /* 3.11, 3.12: each call has a _PyCFrame, which points at its top frame */
	PYTHON_ENTRY_FRAMES, /* from 3.13: each call puts a frame of its own into the chain */
};

enum python_line_format {
	PYTHON_LINES_LNOTAB, /* to 3.9 */
	PYTHON_LINES_RANGES, /* 3.10 */
	PYTHON_LINES_LOCATIONS, /* from 3.11 */
	PYTHON_LINE_FORMATS,
};

/* Values of _PyInterpreterFrame.owner. */
#define PYTHON_OWNER_GENERATOR 1
#define PYTHON_OWNER_FIRST_INTERNAL 3 /* this and above: on the C stack, and runs no user code */

/* The way from _PyRuntime to the thread states. From 3.13 on, each build states its own. */
struct python_lists {
	__u32 runtime_interpreters;
	__u32 interpreter_next, interpreter_threads;
};

/* Offsets in bytes unless noted, and 0 for what a version lacks. */
struct python_layout {
	struct python_lists lists;
	__u8 frame_style; /* enum python_frame_style */
	__u8 line_format; /* enum python_line_format */

	__u8 object_type, object_size, type_name;
	__u8 bytes_data;
	__u8 string_length, string_state, string_ascii_data, string_wide_data;
	__u8 string_kind_bit; /* in the state; the bits `compact` and `ascii` follow its three */

	__u8 thread_next, thread_interpreter, thread_id;
	__u8 thread_frame; /* the innermost frame, or _PyCFrame */
	__u8 cframe_frame, cframe_previous;

	__u8 frame_size; /* enough to hold the members below */
	__u8 frame_previous, frame_code, frame_owner;
	__u8 frame_instruction; /* f_lasti in a frame object, or else a pointer */
	__u8 lasti_unit; /* the bytes that f_lasti counts in */
	__u8 frame_bytecode_copy; /* which of code_bytecode_copies it runs */
	__u8 frame_function, function_version; /* in place of code_version */
	__u8 entry_frames; /* a flag: each call of the eval loop starts with an internal frame */

	__u8 code_size; /* enough to hold the members below; the bytecode follows, if it is inline
			 */
	__u8 code_name, code_file, code_lines, code_first_line;
	__u8 code_first_traceable, code_version, code_bytecode_copies;
};

#define PYTHON_MAX_BUILDS 256

/* A value of the map python_builds, whose key is a file id. */
struct python_build {
	__u64 runtime; /* where _PyRuntime is, from where its code's mapping would have offset 0 */
	struct python_layout layout;
};

/* The one value of the map python_settings. */
struct python_settings {
	__u64 seed; /* of the hash that gives code objects their ids */
	__u64 epoch; /* each code object is sent again after this changes */
	__u64 build_bits; /* of all in python_builds, so that most other files need no look-up */
};

static inline __u64 python_build_bit(__u64 file_id)
{
	return 1ull << file_id % 64;
}
