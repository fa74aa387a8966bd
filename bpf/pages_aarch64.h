/* Walks arm64's page tables, through the kernel's direct map of physical memory. */
#pragma once

#include "common.h"

/* The smallest that a kernel can have. A larger page is translated piece by piece. */
#define ARCH_PAGE_SIZE 4096
#define PAGE_VALID 0x1
#define PAGE_NOT_A_BLOCK 0x2
#define PHYSICAL_END (1ull << 48)
#define FEWEST_LEVELS 2
#define MOST_LEVELS 5
#define LEVEL_CHOICES (MOST_LEVELS - FEWEST_LEVELS + 1)
/* The direct map is a random multiple of this away from physical memory. */
#define DIRECT_MAP_ALIGNMENT (1ull << 29)
#define DIRECT_MAP_CHOICES (1 << 18)

/* Found by find_direct_map(). */
__u64 direct_map = 0, page_table_levels = 0;

static __always_inline __u64 page_bits(void)
{
	return settings.page_size == 64 << 10 ? 16 : settings.page_size == 16 << 10 ? 14 : 12;
}

/* How many bits of an address an entry of a table spans. Each table is a page of entries. */
static __always_inline __u64 level_bits(__u64 level)
{
	return page_bits() + (page_bits() - 3) * level;
}

static __always_inline __u64 table_entry(__u64 table, __u64 level, __u64 address)
{
	__u64 index = (address >> level_bits(level) % 64) % (settings.page_size / 8), entry = 0;
	bpf_probe_read_kernel(&entry, sizeof(entry), (__u64 *)table + index);
	return entry;
}

static __always_inline __u64 physical_address(__u64 entry)
{
	return entry & (PHYSICAL_END - settings.page_size);
}

/* Where the byte at `address` is in the direct map, or 0 if it is not in memory. */
static __always_inline __u64 arch_translate(__u64 table, __u64 address)
{
	for (int level = MOST_LEVELS - 1; level >= 0; level--) {
		if (level >= page_table_levels)
			continue;
		__u64 entry = table_entry(table, level, address);
		if (!(entry & PAGE_VALID))
			return 0;
		table = direct_map + physical_address(entry);
		if (!level || !(entry & PAGE_NOT_A_BLOCK))
			return table + (address & ((1ull << level_bits(level) % 64) - 1));
	}
	return 0;
}

/*
 * A process's tables do not map the kernel, so a guess is tried on our own stack, at the pointer to
 * our first argument. Guesses go outwards from the one that puts the top two tables side by side.
 */
__noinline int try_direct_map(__u64 table, __u32 guess)
{
	struct task_struct *self = (void *)bpf_get_current_task();
	__u64 address = BPF_CORE_READ(self, mm, start_stack) + 8, expected = 0, found = 0;
	__u64 step = guess / LEVEL_CHOICES;
	__u64 distance = (step % 2 ? ~(step / 2) : step / 2) * DIRECT_MAP_ALIGNMENT;

	page_table_levels = FEWEST_LEVELS + guess % LEVEL_CHOICES;
	__u64 next = physical_address(table_entry(table, page_table_levels - 1, address));
	direct_map = ((table - next) & -DIRECT_MAP_ALIGNMENT) + distance;
	bpf_probe_read_user(&expected, sizeof(expected), (void *)address);
	__u64 translated = arch_translate(table, address);
	if (translated && !bpf_probe_read_kernel(&found, sizeof(found), (void *)translated) &&
	    expected && found == expected)
		return 1;
	page_table_levels = 0;
	return 0;
}
