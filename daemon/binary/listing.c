#include "binary/listing.h"

#include "base/cleanup.h"

size_t listing_find(const struct listing *listing, uint64_t address)
{
	size_t after = count_up_to(listing, address, address);
	return after && listing->items[after - 1].address == address ? after - 1 : listing->count;
}

size_t listing_skip_filler(const struct listing *listing, size_t place)
{
	while (place < listing->count && !listing->items[place].is_called &&
	       (listing->items[place].instruction.flow == FLOW_PADDING ||
		listing->items[place].instruction.flow == FLOW_STOP))
		place++;
	return place;
}

static void decode_all(struct listing *listing, struct cursor code, uint64_t address)
{
	bool after_end = true;

	while (code.left) {
		struct instruction instruction = machine_decode(&code, address, after_end);
		vector_push(listing, (struct listed){ address, instruction });
		address += instruction.length;
		if (instruction.flow != FLOW_PADDING)
			after_end = flow_ends(instruction.flow);
	}
}

static void mark_target(struct listing *listing, const struct instruction *instruction)
{
	bool is_value = instruction->operand_kind == OPERAND_VALUE;
	size_t place = is_value || instruction->operand_kind == OPERAND_TARGET
			       ? listing_find(listing, instruction->operand)
			       : listing->count;

	if (place == listing->count)
		return;
	if (is_value)
		listing->items[place].is_referenced = true;
	else if (instruction->flow == FLOW_CALL)
		listing->items[place].is_called = true;
	else
		listing->items[place].is_jumped_to = true;
}

static void mark_starts(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		struct listed *item = &listing->items[i];
		mark_target(listing, &item->instruction);
		item->is_sigreturn = i + 1 < listing->count &&
				     machine_is_sigreturn(&item->instruction, &item[1].instruction);
	}
}

static bool is_direct_call(const struct listed *item)
{
	return item->instruction.flow == FLOW_CALL &&
	       item->instruction.operand_kind != OPERAND_NONE;
}

/* A compiler ends a function with a call only if it knows that the callee never returns. */
static void mark_final_calls(struct listing *listing)
{
	AUTO(u64_vector) callees = {};

	for (size_t i = 0; i < listing->count; i++) {
		if (!is_direct_call(&listing->items[i]))
			continue;
		size_t next = listing_skip_filler(listing, i + 1);
		if (next < listing->count && listing->items[next].is_called)
			vector_push(&callees, listing->items[i].instruction.operand);
	}
	if (!callees.count)
		return;
	qsort(callees.items, callees.count, sizeof(uint64_t), compare_first_address);
	vector_for_each (item, listing)
		item->never_returns =
			is_direct_call(item) &&
			bsearch(&item->instruction.operand, callees.items, callees.count,
				sizeof(uint64_t), compare_first_address);
}

void listing_read(struct listing *listing, struct cursor code, uint64_t address)
{
	decode_all(listing, code, address);
	mark_starts(listing);
	mark_final_calls(listing);
}
