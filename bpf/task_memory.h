/*
 * Reads the sampled task's memory. The kernel's helper reads only the current task's, so the memory
 * of a thread that is off the CPU is found through its page tables.
 */
#pragma once

#include "common.h"

#ifdef BPF_ARCH_x86_64
#include "pages_x86_64.h"
#else
#include "pages_aarch64.h"
#endif

static long try_direct_map_callback(__u32 guess, __u64 *table)
{
	if (try_direct_map(*table, guess))
		return 1;
	return 0;
}

/* Most kernels do not export the direct map's address. If none is found, nothing translates. */
static __always_inline void find_direct_map(__u64 table)
{
	if (direct_map)
		return;
	bpf_loop(LEVEL_CHOICES * DIRECT_MAP_CHOICES, try_direct_map_callback, &table, 0);
}

struct other_memory {
	__u64 page_table; /* 0 while the sampled task is the current one */
	__u64 page, page_source; /* the last page that was translated */
	__u64 source; /* the kernel's address of the bytes that were last located */
	char joined[2 * ARCH_PAGE_SIZE]; /* for bytes that lie across two pages */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct other_memory);
} other_memory SEC(".maps");

static __always_inline struct other_memory *this_other_memory(void)
{
	__u32 key = 0;
	return settings.waits ? bpf_map_lookup_elem(&other_memory, &key) : NULL;
}

/* Has read_user() read through this page table, or with 0 from the current task. */
static __always_inline void use_memory_of(__u64 page_table)
{
	struct other_memory *other = this_other_memory();
	if (other) {
		other->page_table = page_table;
		other->page = other->page_source = 0;
	}
}

/* Sets `source`, to 0 if the bytes cannot be read. */
__noinline int locate_other(__u64 address, __u64 size)
{
	struct other_memory *other = this_other_memory();
	if (!other)
		return 0;
	other->source = 0;
	__u64 offset = address % ARCH_PAGE_SIZE;
	if (address >= ARCH_USER_END - ARCH_PAGE_SIZE || size > ARCH_PAGE_SIZE)
		return 0;
	if (other->page != address - offset) {
		other->page = address - offset;
		other->page_source = arch_translate(other->page_table, other->page);
	}
	if (!other->page_source)
		return 0;
	if (offset + size <= ARCH_PAGE_SIZE) {
		other->source = other->page_source + offset;
		return 0;
	}

	__u64 next = arch_translate(other->page_table, other->page + ARCH_PAGE_SIZE);
	if (!bpf_probe_read_kernel(other->joined, ARCH_PAGE_SIZE, (void *)other->page_source) &&
	    !bpf_probe_read_kernel(other->joined + ARCH_PAGE_SIZE, ARCH_PAGE_SIZE, (void *)next))
		other->source = (__u64)other->joined + offset;
	return 0;
}

/* At most a page. Returns 0, or else an error with the bytes zeroed. */
static __always_inline long read_user(void *to, __u32 size, __u64 address)
{
	struct other_memory *other = this_other_memory();
	if (!other || !other->page_table)
		return bpf_probe_read_user(to, size, (const void *)address);
	locate_other(address, size);
	return bpf_probe_read_kernel(to, size, (const void *)other->source);
}
