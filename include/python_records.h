/* What BPF sends about Python: code objects on first sight, and a stack for each sample. */
#pragma once

#include "records.h"

#define PYTHON_MAX_FRAMES 1024
#define PYTHON_TEXT_BYTES 1024 /* of a name or a path, as CPython stores it */
#define PYTHON_LINES_PIECE 4096 /* bytes of line table in one record */
#define PYTHON_LINES_PIECES 64

/* The start of a str: characters of 1, 2 or 4 bytes. */
struct python_text {
	__u16 size; /* in bytes */
	__u8 width;
	__u8 cut;
};

/*
 * RECORD_PYTHON_CODE. Followed by the file, the name and a piece of the line table, each starting
 * at a multiple of 8. A long table takes several records, in order.
 */
struct python_code_record {
	struct record_header header;
	__u64 id; /* a hash of the contents, and never 0 */
	struct python_text name, file;
	__u32 first_line;
	__u32 line_format; /* enum python_line_format */
	__u32 lines_total; /* the size of the whole table, which may be more than is sent */
	__u32 lines_offset, lines_size; /* of this piece */
	__u32 padding;
};

#define PYTHON_PADDED(size) (((size) + 7) & ~7u)

/* The frame is about to run its first instruction. */
#define PYTHON_NOT_STARTED 0xfffffe
#define PYTHON_NO_INSTRUCTION 0xffffff

enum python_frame_flag {
	/* The outermost frame of a call of the eval loop, whose C frame holds `anchor`. */
	PYTHON_FRAME_ANCHORED = 1,
	/* From a thread state of another interpreter, which may be running on another thread. */
	PYTHON_FRAME_FOREIGN = 2,
};

struct python_frame {
	__u64 code; /* an id; 0 if the code object could not be read */
	__u32 anchor; /* the low half of an address on the C stack */
	__u32 instruction : 24; /* a place in the bytecode, in units of 2 bytes */
	__u32 flags : 8;
};

enum python_stack_flag {
	PYTHON_STACK_CUT = 1, /* outer frames are missing */
	PYTHON_STACK_UNANCHORED = 2, /* each frame is one call of the eval loop */
	PYTHON_STACK_SUBINTERPRETERS = 4, /* the process has several interpreters */
	PYTHON_STACK_HEADLESS = 8, /* the frames of the eval loop's innermost call are missing */
};

/* RECORD_PYTHON_STACK. Followed by each thread state's frames, innermost first, foreign ones last.
 */
struct python_stack_record {
	struct record_header header;
	__u64 file_id; /* of the interpreter */
	__u32 flags;
	__u32 frame_count;
};
