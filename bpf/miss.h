/*
 * After a miss, sends what the daemon needs to finish the sample: the rest of the stack, and every
 * executable mapping that a word on it points into. So the daemon keeps no address spaces, and can
 * never name a frame from a mapping of another moment.
 */
#pragma once

#include "native.h"

#define MISS_MAX_BYTES (96 << 10)
/* Thread-local storage lies between a thread's root and its frames: rustc has 24 KiB of it. */
#define MISS_ROOT_BYTES (64 << 10)
#define MISS_MAX_TREE_WALKS 512
#define LOWEST_MAPPING 0x10000
#define PAGE_WORDS (STACK_PAGE_SIZE / 8)
#define WORDS_IN_A_STEP 8

static __always_inline bool range_holds(const struct address_range *range, __u64 address)
{
	return address - range->start < range->end - range->start;
}

__noinline int known_non_code(struct sample_scratch *scratch, __u64 address)
{
	if (!scratch)
		return 1;
	for (int i = 1; i < NON_CODE_RANGES; i++)
		if (range_holds(&scratch->non_code[i], address))
			return 1;
	return 0;
}

static __always_inline void note_if_code(struct sample_scratch *scratch, __u64 word)
{
	word = unwind_strip(&scratch->state, word);
	if (word - LOWEST_MAPPING >= ARCH_USER_END - LOWEST_MAPPING ||
	    range_holds(&scratch->non_code[0], word) || known_non_code(scratch, word) ||
	    known_mapping(scratch, word) >= 0 || scratch->tree_walks >= MISS_MAX_TREE_WALKS)
		return;
	/* The first range is the stack itself, which most words point into: keep it. */
	if (add_mapping(scratch, word) < 0) {
		__u64 place = 1 + scratch->non_code_count++ % (NON_CODE_RANGES - 1);
		OPAQUE(place);
		scratch->non_code[place % NON_CODE_RANGES] = scratch->found;
	}
}

__noinline int scan_register(struct sample_scratch *scratch, __u32 number)
{
	if (scratch)
		note_if_code(scratch, scratch->state.registers[number % ARCH_REGISTERS]);
	return !scratch;
}
DEFINE_LOOP(scan_register);

/* Copies page by page, since a stack has holes where a large frame was never written. */
__noinline int scan_words(struct sample_scratch *scratch, __u32 index)
{
	if (!scratch)
		return 1;
	struct stack_page_record *page = &scratch->page;
	__u64 first = index % (PAGE_WORDS / WORDS_IN_A_STEP) * WORDS_IN_A_STEP;
	if (!first) {
		page->address += STACK_PAGE_SIZE;
		if (!read_user(page->words, sizeof(page->words), page->address) &&
		    send_record(page, sizeof(*page))) {
			scratch->sample.end = CUT_OVERLOAD;
			return 1;
		}
	}

	/* What lies below the red zone is left over from finished calls. */
	__u64 below = scratch->state.registers[ARCH_REGISTER_SP] - page->address - 8 * first;
	if (below - (ARCH_RED_ZONE + 8 * WORDS_IN_A_STEP) < STACK_PAGE_SIZE)
		return 0;
	for (int i = 0; i < WORDS_IN_A_STEP; i++)
		note_if_code(scratch, page->words[first + i]);
	return 0;
}
DEFINE_LOOP(scan_words);

static __always_inline void send_pages(struct sample_scratch *scratch, __u64 start, __u64 end)
{
	start -= start % STACK_PAGE_SIZE;
	scratch->page.address = start - STACK_PAGE_SIZE;
	if (start < end)
		scan_words_loop(scratch, (end - start - 1) / (8 * WORDS_IN_A_STEP) + 1);
}

static __always_inline void send_rest_of_stack(struct sample_scratch *scratch)
{
	/* Whole samples are small: leave them the last quarter of the ring. */
	if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > settings.ring_size / 4 * 3) {
		scratch->sample.end = CUT_OVERLOAD;
		return;
	}

	__u64 sp = scratch->state.registers[ARCH_REGISTER_SP];
	__u64 root = scratch->stack_root;
	__u64 end = sp + MISS_MAX_BYTES;
	scratch->tree_walks = 0;
	scratch->non_code_count = 0;
	__builtin_memset(scratch->non_code, 0, sizeof(scratch->non_code));
	if (find_area(scratch, sp)) {
		scratch->non_code[0] = scratch->found;
		if (end > scratch->found.end)
			end = scratch->found.end;
	}
	bool reaches_root = sp <= root && root < end;
	if (reaches_root)
		end = root + 1;

	scan_register_loop(scratch, ARCH_REGISTERS);
	scratch->page.header = scratch->sample.header;
	scratch->page.header.type = RECORD_STACK_PAGE;
	send_pages(scratch, sp - ARCH_RED_ZONE, end);

	/* Beyond a huge frame or a signal stack, the thread's outer frames can still be found. */
	if (!reaches_root && root > MISS_ROOT_BYTES)
		send_pages(scratch, root - MISS_ROOT_BYTES, root + 1);
}
