#include "probe/callers.h"

#include "binary/machine.h"

/* All of it has to be decoded, within the reader's deadline. */
#define MAX_CODE_SIZE (24u << 20)
#define MAX_TAIL_CALLERS 256

/* An instruction that refers to code outside its own function, or calls. */
struct reference {
	uint64_t target, next; /* `next` is the address after it */
	const struct function_entry *from;
	uint8_t flow;
};
DEFINE_VECTOR(references, struct reference);

static void add_references(struct binary *binary, const struct function_entry *function,
			   struct references *references)
{
	struct extent extent = elf_file_at(binary->file, function->start);
	AUTO(window) window = { .extent = &extent };
	struct cursor code = window_at(&window, 0, function->size);
	for (uint64_t address = function->start; code.left;) {
		struct instruction instruction = machine_decode(&code, address, false);
		address += instruction.length;
		bool is_local = instruction.operand - function->start < function->size &&
				instruction.flow != FLOW_CALL;
		if (!is_local && (instruction.operand_kind == OPERAND_TARGET ||
				  instruction.operand_kind == OPERAND_VALUE))
			vector_push(references,
				    { instruction.operand, address, function, instruction.flow });
	}
}

static bool read_references(const struct function_index *index, struct references *references)
{
	uint64_t total = 0;
	vector_for_each (function, &index->sized)
		if (!function->is_exported &&
		    (function->size > MAX_CODE_SIZE || (total += function->size) > MAX_CODE_SIZE))
			return false;
	/* An exported function is listed a second time, from the full table. */
	vector_for_each (function, &index->sized)
		if (!function->is_exported)
			add_references(index->binary, function, references);
	return true;
}

/* Exported, or in a table of pointers such as a class's. */
static bool is_known_outside(const struct function_index *index, uint64_t start)
{
	vector_for_each (function, &index->sized)
		if (function->start == start && function->is_exported)
			return true;
	const struct extent *table = &index->binary->dynamic.all_relocations;
	AUTO(window) window = { .extent = table, .read_ahead = 64 << 10 };
	Elf64_Rela relocation;
	for (uint64_t at = 0; at < table->size; at += sizeof(relocation)) {
		struct cursor entry = window_at(&window, at, sizeof(relocation));
		if (cursor_copy(&entry, &relocation, sizeof(relocation)) &&
		    (uint64_t)relocation.r_addend == start)
			return true;
	}
	return false;
}

bool callers_find_returns(const struct function_index *index, struct u64_vector *addresses)
{
	AUTO(references) references = {};
	if (!read_references(index, &references))
		return false;

	/* A function that tail-calls one of these joins them. */
	AUTO(function_entries) callees = {};
	vector_for_each (entry, &index->named)
		vector_push(&callees, *entry);
	for (size_t i = 0; i < callees.count; i++) {
		uint64_t start = callees.items[i].start, size = callees.items[i].size;
		bool is_used = false;
		if (i > MAX_TAIL_CALLERS || is_known_outside(index, start))
			return false;
		vector_for_each (reference, &references) {
			bool jumps = reference->flow == FLOW_JUMP || reference->flow == FLOW_BRANCH;
			if (reference->target != start &&
			    !(jumps && reference->target - start < size))
				continue;
			is_used = true;
			if (jumps)
				function_entries_add(&callees, *reference->from);
			else if (reference->flow == FLOW_CALL)
				vector_push(addresses, reference->next);
			else
				return false;
		}
		/* Then it is reached through a pointer, unless it has been inlined everywhere. */
		if (!is_used && i < index->named.count)
			return false;
	}
	return true;
}
