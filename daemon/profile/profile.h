/*
 * The one in-memory model: interned tables, and rows that say how much weight a stack had.
 *
 * Ids are places in the tables, belong to one profile, and stay valid for its life. Read the tables
 * directly; change them only through the functions, which may move them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/vector.h"
#include "profile/readings.h"
#include "profile/spans.h"

/* Stored in files: append only. */
enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_PYTHON,
	FRAME_MARKER, /* not code: one of the names below */
};

/* Outermost in a stack that did not reach its root. */
#define MARKER_TRUNCATED "[truncated]"
/* The whole stack of samples that were counted for their process but not captured. */
#define MARKER_LOST "[lost]"
/* Innermost in a stack whose rare leaf end the history has dropped. */
#define MARKER_RARE "[rare]"

/* Keys of labels. A label whose value is unknown is left out. */
#define LABEL_COMM "comm"
#define LABEL_PID "pid"
#define LABEL_ANCESTORS "ancestors" /* pids from the parent upwards, separated by spaces */
#define LABEL_THREAD "thread"
#define LABEL_TID "tid" /* only on spans, and on rows that have a time */
#define LABEL_EXE "exe"
#define LABEL_SCRIPT "script"
#define LABEL_CGROUP "cgroup"
#define LABEL_UNIT "unit"
#define LABEL_CONTAINER "container"
#define LABEL_POD "pod"
#define LABEL_NAMESPACE "namespace"
#define LABEL_HOST "host"
/* On each row of wall time: "running", "waiting" or "preempted". */
#define LABEL_STATE "state"

/* The bytes of a comm or a thread's name that the kernel keeps. */
#define LONGEST_COMM 15

/* Names of counters. These count samples, and all add up when profiles merge. */
#define COUNTER_LOST "lost." /* followed by the cause; these samples are rows too */
#define COUNTER_SKIPPED "skipped" /* ticks that the kernel left out, which are not rows */
#define COUNTER_ESTIMATED "estimated" /* ticks with no stack, shared among their thread's rows */
#define COUNTER_TRUNCATED "truncated." /* followed by the reason */
#define COUNTER_TRUNCATED_IN "truncated_in." /* followed by the binary's file name */
#define COUNTER_FINISHED_IN_KERNEL "finished_in_kernel"

/* Members of type uint32_t are ids of strings unless they say otherwise. String 0 is "". */
struct profile_binary {
	uint32_t path;
	uint32_t build_id; /* in hexadecimal */
};

struct profile_function {
	uint32_t name; /* bare: no _[k], no (file.py) */
	uint32_t file;
	uint32_t start_line; /* a number; 0 if unknown */
	uint32_t binary; /* a binary; 0 is none */
	uint32_t kind; /* enum frame_kind */
};

struct profile_frame {
	uint64_t address; /* in the binary as it was linked; 0 if it has none */
	uint32_t function; /* a function */
	uint32_t line; /* a number; 0 if unknown */
	bool inlined; /* into the frame before it, whose address it shares */
};

struct profile_label {
	uint32_t key, value;
};

struct profile_row {
	int64_t time_ns; /* Unix time, for a wait of its end; 0 where only totals are kept */
	uint32_t stack; /* a stack */
	uint32_t labels; /* a label set; 0 is the empty one */
};

struct profile_value_type {
	uint32_t name, unit;
	uint32_t decimals; /* a number: values are stored times 10^decimals */
};

#define PROFILE_MAX_DECIMALS 9

struct profile_counter {
	uint32_t name;
	uint64_t count;
};

/* Where the values of a CPU profile stand: samples/count and cpu/nanoseconds. */
enum { VALUE_SAMPLES, VALUE_CPU_NS, CPU_VALUE_COUNT };

struct profile {
	int64_t start_ns, end_ns; /* Unix time, half-open; 0 if unknown */
	uint64_t covered_ns; /* how much of that range was sampled */
	uint64_t period_ns; /* between samples on one CPU; 0 if unknown or mixed */

	VECTOR(struct profile_value_type) value_types;
	unsigned shown_value; /* the one that views count */

	VECTOR(struct profile_binary) binaries;
	VECTOR(struct profile_function) functions;
	VECTOR(struct profile_frame) frames;
	VECTOR(struct profile_row) rows;
	VECTOR(struct profile_counter) counters;
	struct profile_spans spans;
	VECTOR(struct profile_reading) readings; /* in no order; add to it directly */

	struct profile_tables *tables; /* strings, stacks, label sets, values and the indexes */
};

/* Without value types, which must be added before the first row. */
struct profile *profile_new(void);
struct profile *profile_new_cpu(uint64_t period_ns);
void profile_free(struct profile *profile);
DEFINE_AUTO_PTR(profile);

void profile_add_value_type(struct profile *profile, const char *name, const char *unit);
/* Its place in `value_types`, or -1. */
int profile_find_value_type(const struct profile *profile, const char *name, const char *unit);
/* The shown value; but where that counts samples of CPU time, the time. */
unsigned profile_timed_value(const struct profile *profile);
/* Raises the decimals of a value type and scales its values. False, and no change, on overflow. */
bool profile_set_decimals(struct profile *profile, unsigned value, unsigned decimals);
/* Keeps the `count` value types whose places are listed, in rising order, and drops the others. */
void profile_keep_values(struct profile *profile, const unsigned *places, size_t count);

/*
 * Interning: equal things get one id. Strings are stored as printable UTF-8, with any other byte
 * replaced, so that no writer meets a control character. NULL is "".
 */
uint32_t profile_intern_string(struct profile *profile, const char *text);
uint32_t profile_intern_bytes(struct profile *profile, const char *text, size_t length);
uint32_t profile_intern_binary(struct profile *profile, const struct profile_binary *binary);
uint32_t profile_intern_function(struct profile *profile, const struct profile_function *function);
uint32_t profile_intern_frame(struct profile *profile, const struct profile_frame *frame);
uint32_t profile_intern_marker(struct profile *profile, const char *name); /* gives a frame */
/* Outermost first, without the comm, which is a label. */
uint32_t profile_intern_stack(struct profile *profile, const uint32_t *frames, size_t count);
/* In any order; those with an empty value are dropped. */
uint32_t profile_intern_labels(struct profile *profile, const struct profile_label *labels,
			       size_t count);

/* Adds one value for each value type to the row with this time, stack and labels. Sums saturate. */
void profile_add(struct profile *profile, const struct profile_row *row, const int64_t *values);
void profile_count(struct profile *profile, const char *counter, uint64_t count);

/* Pointers are valid until the profile next changes. */
const char *profile_string(const struct profile *profile, uint32_t string);
const char *profile_binary_path(const struct profile *profile, uint32_t binary);
const uint32_t *profile_stack(const struct profile *profile, uint32_t stack, size_t *count);
const struct profile_label *profile_labels(const struct profile *profile, uint32_t labels,
					   size_t *count);
/* "" if the set has no such label. */
const char *profile_label(const struct profile *profile, uint32_t labels, const char *key);
/* Whether its LABEL_STATE is one of a thread that is off the CPU. */
bool profile_is_off_cpu(const struct profile *profile, uint32_t labels);
const int64_t *profile_values(const struct profile *profile, size_t row);

size_t profile_string_count(const struct profile *profile);
size_t profile_stack_count(const struct profile *profile);
size_t profile_label_set_count(const struct profile *profile);
int64_t profile_total(const struct profile *profile, unsigned value);
/* The sum of the counters whose names start with `prefix`. */
uint64_t profile_counted(const struct profile *profile, const char *prefix);
/* About how many bytes the profile holds. Cheap. */
size_t profile_memory(const struct profile *profile);

static inline int64_t value_sum(int64_t a, int64_t b)
{
	int64_t sum;
	if (__builtin_add_overflow(a, b, &sum))
		return a < 0 ? INT64_MIN : INT64_MAX;
	return sum;
}

/* 10 to the power of `decimals`. */
static inline int64_t value_scale(unsigned decimals)
{
	int64_t scale = 1;
	while (decimals--)
		scale *= 10;
	return scale;
}
