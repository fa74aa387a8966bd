/*
 * Finds every way out of a function. A return probe would replace the return address, which breaks
 * exceptions and Go, so each return instruction gets a probe of its own: in the function, in its
 * cold parts and in whatever it tail-calls. Where that lies out of sight, the instruction after
 * each call of the function gets one.
 *
 * A breakpoint anywhere but at the start of an instruction would corrupt the program. So all of a
 * piece of code must decode, and every jump into it must land on an instruction.
 */
#include <errno.h>
#include <inttypes.h>

#include "binary/demangle.h"
#include "binary/machine.h"
#include "binary/plt.h"
#include "probe/callers.h"
#include "probe/probe_sites.h"
#include "probe/processor.h"

#define MAX_PIECES 256
#define MAX_CODE_SIZE (4u << 20)
#define MAX_FUNCTION_SITES 1024

struct step {
	uint64_t address;
	struct instruction instruction;
	bool reached;
};

/* A function, or a part of one that the compiler put elsewhere. */
struct piece {
	struct address_range range;
	VECTOR(struct step) steps;
	struct buffer code;
};

struct walk {
	const struct function_index *index;
	struct binary *binary;
	VECTOR(struct piece *) pieces;
	size_t code_size;
	struct u64_vector pending;
	struct buffer escape; /* where it tail-calls code that cannot be followed; or empty */
	struct probe_sites *sites;
	uint16_t number, go;
	struct error *error;
};

static void walk_release(struct walk *walk)
{
	vector_for_each (piece, &walk->pieces) {
		free((*piece)->steps.items);
		buffer_release(&(*piece)->code);
		free(*piece);
	}
	free(walk->pieces.items);
	u64_vector_release(&walk->pending);
	buffer_release(&walk->escape);
}

static struct cursor code_at(const struct piece *piece, uint64_t address)
{
	return cursor_at(cursor_over(piece->code.items, piece->code.count),
			 address - piece->range.start);
}

static int refuse(struct walk *walk, const char *what, uint64_t address)
{
	return error_set(walk->error, -ENOTSUP, "%s (at 0x%" PRIx64 ")", what, address);
}

static int decode(struct walk *walk, struct piece *piece)
{
	uint64_t size = piece->range.end - piece->range.start;
	if (walk->pieces.count > MAX_PIECES || size > MAX_CODE_SIZE - walk->code_size)
		return refuse(walk, "it leads to too much code", piece->range.start);
	walk->code_size += size;
	if (!binary_read(walk->binary, piece->range.start, vector_extend(&piece->code, size), size))
		return refuse(walk, "its code cannot be read", piece->range.start);

	for (struct cursor code = code_at(piece, piece->range.start); code.left;) {
		struct cursor before = code;
		struct step step = { piece->range.end - code.left };
		step.instruction = machine_decode(&code, step.address, false);
		if (step.instruction.flow == FLOW_STOP && !processor_is_trap(before)) {
			if (machine_is_padding(before))
				break;
			return refuse(walk, "it holds data, or an unknown instruction",
				      step.address);
		}
		vector_push(&piece->steps, step);
	}
	return 0;
}

static int find_piece(struct walk *walk, uint64_t address, struct piece **out)
{
	vector_for_each (piece, &walk->pieces) {
		*out = *piece;
		if (range_holds((*piece)->range, address))
			return 0;
	}
	*out = NEW(struct piece);
	vector_push(&walk->pieces, *out);
	if (!function_index_range(walk->index, address, &(*out)->range) ||
	    !elf_file_code_segment(walk->binary->file, address))
		return refuse(walk, "nothing tells where its code ends", address);
	return decode(walk, *out);
}

static int add_site(struct walk *walk, const struct piece *piece, uint64_t address, uint16_t roles)
{
	if (!processor_can_probe(code_at(piece, address)) ||
	    !probe_sites_add(walk->sites, walk->binary, address, roles | walk->go, walk->number))
		return refuse(walk, "the kernel cannot safely probe one of its instructions",
			      address);
	return 0;
}

static bool is_entry(const struct walk *walk, uint64_t address)
{
	vector_for_each (entry, &walk->index->named)
		if (entry->start == address)
			return true;
	return false;
}

static bool is_borrowed(const struct walk *walk, const struct piece *piece)
{
	return !is_entry(walk, piece->range.start);
}

/* A library calls its own exported functions through stubs. False if it leads to another file. */
static bool pass_stub(struct walk *walk, uint64_t *target)
{
	AUTO(buffer) symbol = {};
	uint64_t start;
	Elf64_Sym export;
	if (!plt_find(walk->binary, *target, &symbol, &start))
		return true;
	if (dynamic_find_export(&walk->binary->dynamic, buffer_text(&symbol), &export) &&
	    ELF64_ST_TYPE(export.st_info) == STT_FUNC) {
		*target = export.st_value;
		return true;
	}
	walk->escape.count = 0;
	buffer_add_text(&walk->escape, "to ");
	demangle(symbol.count ? symbol.items : "another file", &walk->escape);
	return false;
}

static int follow_jump(struct walk *walk, const struct piece *piece, const struct step *step)
{
	uint64_t target = step->instruction.operand;
	if (!range_holds(piece->range, target) && !pass_stub(walk, &target))
		return 0;
	vector_push(&walk->pending, target);
	if (!is_entry(walk, target))
		return 0;
	int r = add_site(walk, piece, step->address, PROBE_LOOP);
	if (r < 0 || step->instruction.flow != FLOW_BRANCH)
		return r;
	return add_site(walk, piece, step->address + step->instruction.length, PROBE_STAY);
}

/* Whether the unwind information shows a frame on the stack. */
static bool has_frame(struct walk *walk, uint64_t address)
{
	struct unwind_rule entry = machine_rule(&machine_entry_state);
	struct cfi_table *table = binary_cfi(walk->binary, CFI_EH_FRAME);
	AUTO(rule_spans) spans = {};
	if (table)
		cfi_table_rules(table, (struct address_range){ address, address + 1 }, &spans);
	return spans.count && (spans.items->rule.cfa_register != entry.cfa_register ||
			       spans.items->rule.cfa_offset != entry.cfa_offset);
}

static bool goes_on(const struct step *step)
{
	enum flow flow = step->instruction.flow;
	return flow != FLOW_JUMP && flow != FLOW_RETURN && flow != FLOW_STOP;
}

static bool jumps_indirectly(const struct step *step)
{
	return step->instruction.flow == FLOW_JUMP &&
	       step->instruction.operand_kind != OPERAND_TARGET;
}

static int follow(struct walk *walk, uint64_t address)
{
	struct piece *piece;
	int r = find_piece(walk, address, &piece);
	if (r < 0)
		return r;
	size_t place = count_up_to(&piece->steps, address, address);
	if (!place || piece->steps.items[place - 1].address != address)
		return refuse(walk, "it jumps into the middle of an instruction", address);

	for (place--; r == 0 && place < piece->steps.count; place++) {
		struct step *step = &piece->steps.items[place];
		if (TAKE_LEAVING(step->reached, true))
			return 0;
		enum flow flow = step->instruction.flow;
		if (flow == FLOW_RETURN)
			r = add_site(walk, piece, step->address,
				     PROBE_RETURN |
					     (is_borrowed(walk, piece) ? PROBE_BORROWED : 0));
		else if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) && !jumps_indirectly(step))
			r = follow_jump(walk, piece, step);
		if (!goes_on(step))
			return r;
	}
	return r;
}

static bool is_idle(const struct step *step)
{
	return step->instruction.flow == FLOW_PADDING || step->instruction.flow == FLOW_STOP;
}

/* A switch keeps its frame, or has none, and has cases that no other jump leads to. */
static bool is_tail_call(struct walk *walk, const struct piece *piece, const struct step *jump,
			 bool has_cases)
{
	if (jump->instruction.operand_kind == OPERAND_SLOT)
		return true;
	if (has_frame(walk, jump->address))
		return false;
	for (const struct step *step = jump - 1; step >= piece->steps.items && goes_on(step);
	     step--)
		if (has_frame(walk, step->address))
			return true;
	return !has_cases;
}

/* Code that no jump leads to is a switch's case or an exception's handler, or else it is data. */
static void add_unreached(struct walk *walk, const struct piece *piece)
{
	bool has_unreached = false, may_get_there = false;
	vector_for_each (step, &piece->steps) {
		has_unreached |= !step->reached && !is_idle(step);
		may_get_there |= jumps_indirectly(step) || step->instruction.flow == FLOW_CALL;
	}
	vector_for_each (step, &piece->steps) {
		if (may_get_there && !step->reached && !is_idle(step))
			vector_push(&walk->pending, step->address);
		if (jumps_indirectly(step) && !walk->escape.count &&
		    is_tail_call(walk, piece, step, has_unreached))
			buffer_add_text(&walk->escape, "through a pointer");
	}
}

static int follow_pending(struct walk *walk)
{
	int r = 0;
	while (r == 0 && walk->pending.count)
		r = follow(walk, walk->pending.items[--walk->pending.count]);
	return r;
}

static int enter(struct walk *walk, const struct function_entry *entry)
{
	if (entry->kind == FUNCTION_RESOLVER)
		return error_set(walk->error, -ENOTSUP,
				 "it only chooses an implementation when the program starts; "
				 "name the one that the flame graph shows");
	if (entry->kind == FUNCTION_GO_ASSEMBLY)
		return refuse(walk, "it is Go assembly, whose goroutine is not known",
			      entry->start);
	walk->go = entry->kind == FUNCTION_GO ? PROBE_GO : 0;

	struct piece *piece;
	size_t examined = walk->pieces.count;
	int r = find_piece(walk, entry->start, &piece);
	if (r == 0)
		r = add_site(walk, piece, entry->start, PROBE_ENTER);
	vector_push(&walk->pending, entry->start);
	while (r == 0 && (r = follow_pending(walk)) == 0 && examined < walk->pieces.count)
		add_unreached(walk, walk->pieces.items[examined++]);
	return r;
}

static int add_callers(struct walk *walk)
{
	AUTO(u64_vector) addresses = {};
	if (walk->go || !callers_find_returns(walk->index, &addresses))
		return error_set(
			walk->error, -ENOTSUP,
			"it ends in a tail call %.200s, and not all its callers are known.\n"
			"Time its caller, or build it with -fno-optimize-sibling-calls",
			buffer_text(&walk->escape));
	int r = 0;
	for (size_t i = 0; r == 0 && i < addresses.count; i++) {
		/* The caller's code as a whole must be sound, as any piece. */
		struct piece *piece;
		uint64_t address = addresses.items[i];
		r = find_piece(walk, address - 1, &piece);
		if (r == 0 && range_holds(piece->range, address))
			r = add_site(walk, piece, address,
				     PROBE_RETURN | PROBE_BORROWED | PROBE_IN_CALLER);
	}
	return r;
}

/* A function calls its own split-off part, which must not count a second time. */
static void drop_parts(struct function_entries *entries)
{
	size_t kept = 0;
	vector_for_each (entry, entries)
		if (entry->kind != FUNCTION_PART)
			entries->items[kept++] = *entry;
	if (kept)
		entries->count = kept;
}

static bool returns(const struct probe_sites *sites, size_t first)
{
	for (size_t i = first; i < sites->count; i++)
		if (sites->items[i].roles & PROBE_RETURN)
			return true;
	return false;
}

int function_sites_find(struct binary *binary, const char *name, uint16_t number,
			struct probe_sites *sites, struct error *error)
{
	AUTO(function_index) index;
	function_index_read(&index, binary, name);
	drop_parts(&index.named);
	if (!index.named.count)
		return -ENOENT;

	AUTO(walk) walk = { &index, binary, .sites = sites, .number = number, .error = error };
	size_t first = sites->count;
	int r = 0;
	for (size_t i = 0; r == 0 && i < index.named.count; i++)
		r = enter(&walk, &index.named.items[i]);
	if (r == 0 && walk.escape.count)
		r = add_callers(&walk);
	probe_sites_join(sites, first);
	if (r == 0 && !returns(sites, first))
		r = error_set(error, -ENOTSUP, "it never returns");
	if (r == 0 && sites->count - first > MAX_FUNCTION_SITES)
		r = error_set(error, -ENOTSUP, "it would take more than %d probes",
			      MAX_FUNCTION_SITES);
	if (r < 0)
		sites->count = first;
	return r;
}
