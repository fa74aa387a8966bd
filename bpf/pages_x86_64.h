/* Walks x86-64's page tables, through the kernel's direct map of physical memory. */
#pragma once

#include "common.h"

#define ARCH_PAGE_SIZE 4096
#define PAGE_PRESENT 0x1
#define PAGE_HUGE 0x80
/* Leaves out the bits in which memory encryption keeps its keys. */
#define PAGE_FRAME_MASK 0x00003ffffffff000ull
/* The direct map starts at a random multiple of this. */
#define DIRECT_MAP_ALIGNMENT (1ull << 30)
#define DIRECT_MAP_CHOICES (1 << 16)
#define LEVEL_CHOICES 2

/* Found by find_direct_map(). */
__u64 direct_map = 0, page_table_levels = 0;

/* Where the byte at `address` is in the direct map, or 0 if it is not in memory. */
static __always_inline __u64 arch_translate(__u64 table, __u64 address)
{
	for (int level = 4; level >= 0; level--) {
		if (level >= page_table_levels)
			continue;
		__u64 shift = 12 + 9 * level, entry = 0;
		bpf_probe_read_kernel(&entry, sizeof(entry),
				      (__u64 *)table + (address >> shift & 511));
		if (!(entry & PAGE_PRESENT))
			return 0;
		table = direct_map + (entry & PAGE_FRAME_MASK);
		if (!level || (level <= 2 && entry & PAGE_HUGE))
			return (table >> shift << shift) + (address & ((1ull << shift) - 1));
	}
	return 0;
}

/* Whether the tables lead to what the current task has at the start of its stack, after `argc`. */
static __always_inline bool finds_own_stack(__u64 table)
{
	struct task_struct *self = (void *)bpf_get_current_task();
	__u64 address = BPF_CORE_READ(self, mm, start_stack) + sizeof(__u64), word = 0, found = 0;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	bpf_probe_read_kernel(&found, sizeof(found), (void *)arch_translate(table, address));
	return word && word == found;
}

/*
 * A table lies in the direct map, so the right guess translates it to itself. A wrong one may too,
 * by taking some small number for an entry that maps a whole gigabyte.
 */
__noinline int try_direct_map(__u64 table, __u32 guess)
{
	page_table_levels = 4 + guess % LEVEL_CHOICES;
	direct_map = (table / DIRECT_MAP_ALIGNMENT - guess / LEVEL_CHOICES) * DIRECT_MAP_ALIGNMENT;
	if (arch_translate(table, table) == table && finds_own_stack(table))
		return 1;
	page_table_levels = 0;
	return 0;
}
