/* The Python unwinder's maps, and the state that its steps share. */
#pragma once

#include "common.h"
#include "python_layout.h"
#include "python_records.h"
#include "recent_process.h"
#include "task_memory.h"

#define PYTHON_SENT_SETS 8192
#define PYTHON_SENT_WAYS 4
#define PYTHON_KNOWN_CODES 16384
#define PYTHON_RECENT_CODES 16
#define PYTHON_WINDOW_BYTES 1024
#define PYTHON_SPECIFIC_WORDS 64
#define PYTHON_MAX_THREAD_STATES 4 /* of one thread, in as many interpreters */
/* Any offset of a layout is within such a copy, with room for the member itself. */
#define PYTHON_COPY_BYTES (256 + 8)

/* What a step of a loop returns. */
enum { PYTHON_GO_ON, PYTHON_STOP };

/* What a frame needs from its code object. */
struct python_code {
	__u64 address;
	__u64 id;
	__u64 bytecode_copies;
	__u32 instructions;
	__u32 first_traceable;
};

struct python_scratch {
	struct python_layout layout;
	struct python_settings settings;
	__u64 program_key;
	__u64 runtime; /* 0 if no native frame is the interpreter's */
	__u32 ring_full;

	/* The search for thread states. */
	__u64 pthread;
	__u64 own_interpreter; /* whose state of this thread is known */
	__u64 interpreter, thread;
	__u64 specific[PYTHON_SPECIFIC_WORDS];
	__u64 threads[PYTHON_MAX_THREAD_STATES];
	__u64 thread_count;

	/* The walk of one state's frames. */
	__u64 frame;
	__u64 cframe, outer_cframe;
	__u64 boundary; /* the frame after the last one of `cframe` */
	__u32 chain_start; /* the frame count before this walk */
	__u32 calls_ended;
	__u32 frame_flags;
	__u32 chain_ended;
	__u32 last_owner;
	__u64 last_frame, marked_frame;
	__u64 window_start, window_end; /* the addresses that `window` holds */

	/* What this sample has read. The process cannot free it meanwhile: its frames hold it. */
	__u64 code_type;
	__u64 file_object, file_hash; /* what the record holds */
	__u64 peeked_file, peeked_hash;
	struct python_code recent[PYTHON_RECENT_CODES];

	__u8 window[PYTHON_WINDOW_BYTES + PYTHON_COPY_BYTES] __attribute__((aligned(8)));
	__u8 code_copy[PYTHON_COPY_BYTES];
	__u8 object_copy[PYTHON_COPY_BYTES];

	struct python_code_record code;
	__u8 code_data[2 * PYTHON_TEXT_BYTES + PYTHON_LINES_PIECE];
	struct python_stack_record stack;
	struct python_frame frames[PYTHON_MAX_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_scratch);
} python_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_settings);
} python_settings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PYTHON_MAX_BUILDS);
	__type(key, __u64);
	__type(value, struct python_build);
} python_builds SEC(".maps");

/* From a program key to its interpreter's file id, for stacks that are cut before they reach it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u64);
} python_files SEC(".maps");

/* The code objects that were sent, as id plus epoch. Forgetting one only has it sent again. */
struct python_sent_set {
	__u64 marks[PYTHON_SENT_WAYS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_SENT_SETS);
	__type(key, __u32);
	__type(value, struct python_sent_set);
} python_sent SEC(".maps");

/* The ids of code objects that were sent, by their likeness: see python_code_likeness(). */
struct python_known_code {
	__u64 id;
	__u64 times; /* when it first and last had this id, in halves: see python_time() */
	__u64 proofs; /* in halves: a hash of its name and file, and its serial number or 0 */
	__u64 check; /* all four xored, so that two CPUs that write at once leave no false pair */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_KNOWN_CODES);
	__type(key, __u32);
	__type(value, struct python_known_code);
} python_known SEC(".maps");

static __always_inline struct python_scratch *python_state(void)
{
	__u32 key = 0;
	return bpf_map_lookup_elem(&python_scratch, &key);
}

static __always_inline long python_read(void *to, __u32 size, __u64 address)
{
	return read_user(to, size, address);
}

/* 0 if it cannot be read. */
static __always_inline __u64 python_read_word(__u64 address)
{
	__u64 word = 0;
	python_read(&word, sizeof(word), address);
	return word;
}

static __always_inline __u64 python_u64(const __u8 *copy, __u8 offset)
{
	return *(const __u64 *)(copy + (offset & ~7));
}

static __always_inline __u32 python_u32(const __u8 *copy, __u8 offset)
{
	return *(const __u32 *)(copy + (offset & ~3));
}

/* The smaller of the two, in a form whose bound the verifier can follow. */
static __always_inline __u64 python_at_most(__u64 value, __u64 limit)
{
	OPAQUE(value);
	if (value > limit)
		value = limit;
	OPAQUE(value);
	return value;
}
