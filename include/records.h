/*
 * What BPF puts in the ring buffer. Everything that a sample refers to is sent before it, from the
 * same CPU, so the daemon needs nothing from a process that may have exited since.
 */
#pragma once

#include <linux/types.h>

#include "unwind_state.h"

enum record_type {
	RECORD_SAMPLE,
	RECORD_STACK_PAGE,
	RECORD_FILE,
	RECORD_PROCESS,
	RECORD_USAGE,
	RECORD_PYTHON_CODE,
	RECORD_PYTHON_STACK, /* belongs to the next sample with its CPU and time */
};

/* Starts every record. */
struct record_header {
	__u32 type;
	__u32 cpu;
	__u64 time_ns; /* of the sample, on CLOCK_MONOTONIC */
};

/* Files go by a keyed hash of their identity, except these. */
#define FILE_ID_ANONYMOUS 0
#define FILE_ID_VDSO 1

/* A file as the kernel's inode describes it. On overlayfs that is the underlying file's. */
struct file_identity {
	__u64 inode;
	__u64 size;
	__s64 mtime_seconds, ctime_seconds;
	__u32 mtime_ns, ctime_ns;
	__u32 device; /* of the superblock: major << 20 | minor */
	__u32 generation;
};

#define SAMPLE_MAX_FRAMES 1024
#define SAMPLE_MAX_MAPPINGS 64

/* An executable mapping, as it stood when the sample was taken. */
struct sample_mapping {
	__u64 start, end;
	__u64 file_offset; /* of start */
	__u64 file_id;
};

struct sample_frame {
	__u64 address; /* inside the instruction: a return address has had 1 taken off */
	__u32 stack_pointer; /* its low half, while this frame was the innermost */
	__u32 mapping; /* a place in the sample's mappings */
};

enum thread_state { THREAD_RUNNING, THREAD_WAITING, THREAD_PREEMPTED };

#define SAMPLE_MAX_KERNEL_FRAMES 127
#define COMM_SIZE 16

/*
 * Followed by its frames (innermost first), its mappings, its kernel addresses (innermost first)
 * and, if `end` is STACK_MISSED, the unwind_state to go on from.
 */
struct sample_record {
	struct record_header header;
	__u64 process_key; /* changes with exec, the comm and the cgroup */
	__u32 recording;
	__u32 pid, tid; /* in our PID namespace */
	__u32 cost_ns;
	__u32 weight; /* how many periods, or page faults, it stands for; 0 only fills caches */
	__u32 thread_state; /* enum thread_state */
	__u16 frame_count, mapping_count, kernel_count;
	__u16 end; /* enum stack_end */
	char comm[COMM_SIZE], thread[COMM_SIZE];
};

/* Not the machine's page size, but never more than it. */
#define STACK_PAGE_SIZE 4096

/* Part of the stack of the next sample with this CPU and time, which missed the rule cache. */
struct stack_page_record {
	struct record_header header;
	__u64 address;
	__u64 words[STACK_PAGE_SIZE / 8];
};

/*
 * Paths are sent as the kernel links them: NUL-terminated components, the last one first.
 * A path that does not fit is sent empty.
 */
#define RECORD_TEXT_SIZE 4096

/* Followed by the file's path. */
struct file_record {
	struct record_header header;
	__u64 file_id;
	struct file_identity identity;
	__u64 filesystem; /* its magic number */
};

enum process_text { PROCESS_EXE, PROCESS_CGROUP_V2, PROCESS_CGROUP_V1, PROCESS_TEXTS };
#define PROCESS_ARGUMENTS_SIZE 512
#define PROCESS_ANCESTORS 16

/* Followed by the paths, then by the start of the command line. */
struct process_record {
	struct record_header header;
	__u64 process_key;
	__u64 start_ns;
	__u32 pid, own_pid; /* in our PID namespace, and in its own */
	__u32 uid;
	__u32 mount_namespace;
	__u32 text_ends[PROCESS_TEXTS];
	__u32 padding;
	__u32 ancestors[PROCESS_ANCESTORS]; /* the parent first; 0 ends them */
	char comm[COMM_SIZE];
};
