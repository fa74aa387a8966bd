/*
 * What BPF puts in the ring buffer. Everything that a sample refers to is sent before it, from the
 * same CPU, so the daemon needs nothing from a process that may have exited since.
 */
#pragma once

#include <linux/types.h>

#include "arch.h"

enum record_type {
	RECORD_SAMPLE,
	RECORD_STACK_PAGE,
	RECORD_FILE,
	RECORD_PROCESS,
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
