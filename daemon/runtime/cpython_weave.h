/* Puts a sample's Python frames in the places of the eval loop's native frames. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"
#include "python_records.h"
#include "runtime/cpython_build.h"
#include "runtime/cpython_codes.h"

struct native_frame {
	const char *name; /* of the function itself, not one that it inlines; NULL if it has none */
	uint64_t file_id, file_offset;
	uint32_t stack_pointer;
};

struct merged_frame {
	int native; /* a place among the native frames, or -1 for the Python frame below */
	uint64_t code; /* stands for all below but the line; 0 if the code is unknown */
	const char *name, *file; /* valid until the next cpython_add_code() */
	uint32_t line, start_line;
};
DEFINE_VECTOR(merged_frames, struct merged_frame);

/* One sample. Both stacks are innermost first. */
struct weave_input {
	const struct python_stack_record *python;
	const struct python_frame *frames;
	const struct native_frame *native;
	size_t native_count;
	bool native_whole;
	bool keep_plumbing; /* the interpreter's calls between two Python frames */
	const struct cpython_build *build;
	const struct cpython_codes *codes;
};

/* Replaces `merged`. Returns how many of the Python frames have no name. */
unsigned cpython_weave(const struct weave_input *input, struct merged_frames *merged);
