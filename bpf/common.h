/*
 * What every part of the sampler uses: the settings, the ring and each CPU's working memory.
 *
 * The verifier checks a global function once, whoever calls it, so loops keep their state in the
 * scratch space and have a global function as their body. Such a function must check its pointers.
 */
#pragma once

#include "kernel.h"
#include "sampler_shared.h"
#include "unwind_rule.h"

const volatile struct sampler_settings settings = {};
struct sampler_shared shared = {};

/* The daemon sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

#define STACK_WINDOW_SIZE 1024
#define NON_CODE_RANGES 16
#define NAME_SIZE 256
#define KERNEL_COPY_SIZE 3072

struct address_range {
	__u64 start, end;
};

/* The two most recently read pieces of the user stack. */
struct unwind_memory {
	__u64 addresses[2];
	__u64 words[2][STACK_WINDOW_SIZE / 8];
};

/* A record followed by text, with room for one name past the end. */
struct announcement {
	union {
		struct file_record file;
		struct process_record process;
	};
	char room[RECORD_TEXT_SIZE + PROCESS_ARGUMENTS_SIZE + NAME_SIZE];
};

struct sample_scratch {
	/* These three are sent as they lie; the rest of the sample is packed after the last frame.
	 */
	struct sample_record sample;
	struct sample_frame frames[SAMPLE_MAX_FRAMES];
	union {
		char tail_room[SAMPLE_MAX_MAPPINGS * sizeof(struct sample_mapping) +
			       SAMPLE_MAX_KERNEL_FRAMES * sizeof(__u64) +
			       sizeof(struct unwind_state)];
		__u64 copy[KERNEL_COPY_SIZE / 8]; /* see COPY_OF() */
	};

	struct sample_mapping mappings[SAMPLE_MAX_MAPPINGS];
	__u64 mapping_files[SAMPLE_MAX_MAPPINGS]; /* the kernel's struct file */
	struct address_range non_code[NON_CODE_RANGES];
	__u32 non_code_count, tree_walks;
	__u32 place; /* in `mappings`, of the frame at hand */
	__u32 urgent; /* the daemon must open a file before its process exits */
	__u64 kernel_frames[SAMPLE_MAX_KERNEL_FRAMES];

	/* The sampled task, which need not be the current one. */
	__u64 task, mm, tree_root, vdso;
	__u64 stack_root; /* where its stack starts: libc puts a thread's own data just above */
	__u64 thread_pointer;
	__u64 program_key; /* changes with exec, but not with the comm or the cgroup */

	__u64 inode, changed; /* of the file that was last identified */
	struct address_range found; /* what the last walk of the tree found, mapped or not */
	__u64 found_area; /* a node of the tree on the way down, then a vm_area_struct */
	union {
		__u64 tree_node[32];
		bpf_user_pt_regs_t user_registers;
	};

	struct unwind_state state;
	struct unwind_rule rule;
	struct unwind_memory memory;

	/* A walk from a file, a cgroup or a process up to its root. */
	__u64 walk_node, walk_mount;
	__u32 text_end, walk_done;
	union {
		struct stack_page_record page;
		struct announcement announcement;
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sample_scratch));
} scratch_space SEC(".maps");

static __always_inline struct sample_scratch *this_scratch(void)
{
	__u32 key = 0;
	return bpf_map_lookup_elem(&scratch_space, &key);
}

static __always_inline void *copy_kernel(struct sample_scratch *scratch, __u32 size, __u64 address)
{
	bpf_probe_read_kernel(scratch->copy, size, (const void *)address);
	return scratch->copy;
}

/*
 * A kernel structure, zeroed if it cannot be read, whose members can be used directly until the
 * next copy. One call of the helper costs more than the bytes that it copies.
 */
#define COPY_OF(scratch, type, address)                                                            \
	((const type *)copy_kernel(scratch, bpf_core_type_size(type), (__u64)(address)))

/* Hides what the compiler knows of a value, so that a bound is checked where the verifier sees. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

/* The compiler would not pass an unused argument to a global function, and the verifier wants it.
 */
#define UNUSED(argument) __asm__ volatile("" : : "r"(argument))

/* Defines NAME_loop(scratch, limit), which calls NAME(scratch, index) until it returns non-zero. */
#define DEFINE_LOOP(name)                                                                          \
	static long name##_callback(__u32 index, struct sample_scratch **scratch)                  \
	{                                                                                          \
		if (name(*scratch, index))                                                         \
			return 1;                                                                  \
		return 0;                                                                          \
	}                                                                                          \
	static __always_inline void name##_loop(struct sample_scratch *scratch, __u32 limit)       \
	{                                                                                          \
		bpf_loop(limit, name##_callback, &scratch, 0);                                     \
	}                                                                                          \
	struct sample_scratch

/* Returns 0, or an error if the ring is full. The sample that follows decides on a wake-up. */
static __always_inline long send_record(void *data, __u64 size)
{
	return bpf_ringbuf_output(&records, data, size, BPF_RB_NO_WAKEUP);
}

static __always_inline __u64 as_process_key(__u64 hash)
{
	return (hash | 1ull << 63) & ~(__u64)PROCESS_REJECTED;
}

/* Folds a word into a keyed hash. */
static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * (settings.seeds[1] | 1);
	hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15ull;
	return hash ^ hash >> 32;
}
