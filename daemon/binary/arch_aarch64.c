/*
 * Instructions are one word each, and few kinds touch the stack, so they are told apart by masks
 * here, as Arm's manual groups them, rather than by a disassembler.
 */
#include <elf.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "binary/machine.h"

#define INSTRUCTION_SIZE 4
#define WORD 8
#define STACK_ALIGNMENT 16
#define NOP 0xd503201fu
#define SYSTEM_CALL 0xd4000001u
#define REGISTER_SYSTEM_CALL 8
#define REGISTER_PLT 16
#define NO_REGISTER UNWIND_NO_REGISTER

const struct machine_facts machine_facts = {
	.elf_number = EM_AARCH64,
	.irelative_relocation = R_AARCH64_IRELATIVE,
	.instruction_alignment = INSTRUCTION_SIZE,
	.plt_context = 2 * PLT_ENTRY_SIZE,
	.cfi_may_be_coarse = true,
	.vdso_clock_symbol = "__kernel_clock_gettime",
};

const struct frame_state machine_entry_state = {
	.fp_depth = DEPTH_UNKNOWN,
	.offsets[UNWIND_SLOT_RETURN] = ARCH_REGISTER_LINK,
	.places[UNWIND_SLOT_RETURN] = UNWIND_IN_REGISTER,
};

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1u << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	int64_t sign = INT64_C(1) << (count - 1);
	return (bits(word, lowest, count) ^ sign) - sign;
}

static bool is(uint32_t word, uint32_t mask, uint32_t value)
{
	return (word & mask) == value;
}

/* `struct instruction` keeps the word itself as its `amount`. */
static uint32_t word_of(const struct instruction *instruction)
{
	return (uint32_t)instruction->amount;
}

static bool loads_system_call(uint32_t word, uint32_t number)
{
	return is(word, 0x7fffffff, 0x52800000 | number << 5 | REGISTER_SYSTEM_CALL); /* movz */
}

/* The trampoline has no CFI, in the vDSO or in a C library: it is known by its instructions. */
bool machine_is_kernel_signal_frame(const struct unwind_rule *rule)
{
	return false;
}

/* glibc's lazy resolver leaves out of its frame the two words that the PLT has pushed for it. */
void machine_mend_rule(struct unwind_rule *rule)
{
	if (rule->kind != UNWIND_OFFSET || rule->places[UNWIND_SLOT_RETURN] != UNWIND_AT_CFA ||
	    rule->offsets[UNWIND_SLOT_RETURN] != WORD)
		return;
	/* Unsigned, since a damaged file can hold any numbers. */
	rule->cfa_offset = (int32_t)((uint32_t)rule->cfa_offset + 2 * WORD);
	for (enum unwind_slot slot = 0; slot < UNWIND_SLOTS; slot++)
		if (rule->places[slot] == UNWIND_AT_CFA)
			rule->offsets[slot] = (int32_t)((uint32_t)rule->offsets[slot] - 2 * WORD);
}

/* These two say when the return address is signed. The unwinder strips any that it finds. */
bool machine_ignores_cfi(uint8_t opcode)
{
	return opcode == 0x2d || opcode == 0x2c;
}

bool machine_is_padding(struct cursor code)
{
	while (code.left) {
		uint32_t word = cursor_u32(&code);
		if (code.failed || (word && word != NOP))
			return false;
	}
	return !code.failed;
}

static enum flow flow_of(uint32_t word)
{
	if (word == NOP)
		return FLOW_PADDING;
	if (is(word, 0xffff0000, 0) || is(word, 0xffe0001f, 0xd4200000) ||
	    is(word, 0xffe0001f, 0xd4400000))
		return FLOW_STOP; /* udf, brk, hlt */
	if (is(word, 0x1a000000, 0x02000000) || is(word, 0x9f000000, 0x9f000000) ||
	    is(word, 0xdf000000, 0xde000000))
		return FLOW_STOP; /* the largest groups that hold no instruction */
	if (is(word, 0x7c000000, 0x14000000))
		return word >> 31 ? FLOW_CALL : FLOW_JUMP;
	if (is(word, 0xff000000, 0x54000000) || is(word, 0x7c000000, 0x34000000))
		return FLOW_BRANCH; /* b.cond; cbz and tbz */
	/* Through a register, each without and with authentication. */
	if (is(word, 0xfffffc1f, 0xd65f0000) || is(word, 0xfffffbff, 0xd65f0bff))
		return FLOW_RETURN;
	if (is(word, 0xffdffc1f, 0xd61f0000) || is(word, 0xfedff800, 0xd61f0800))
		return bits(word, 21, 1) ? FLOW_CALL : FLOW_JUMP;
	return is(word, 0xfe000000, 0xd6000000) ? FLOW_STOP : FLOW_NEXT;
}

/* In instructions. False unless it is a direct jump, branch or call. */
static bool find_distance(uint32_t word, int64_t *distance)
{
	if (is(word, 0x7c000000, 0x14000000))
		*distance = signed_bits(word, 0, 26);
	else if (is(word, 0xff000000, 0x54000000) || is(word, 0x7e000000, 0x34000000))
		*distance = signed_bits(word, 5, 19);
	else if (is(word, 0x7e000000, 0x36000000))
		*distance = signed_bits(word, 5, 14);
	else
		return false;
	return true;
}

/* An address takes two instructions: adrp for its 4 KiB, then an add or a load for the rest. */
static void read_address(uint32_t adrp, uint32_t next, uint64_t address, struct instruction *to)
{
	if (!is(adrp, 0x9f000000, 0x90000000) || bits(next, 5, 5) != bits(adrp, 0, 5))
		return;
	uint64_t pages = (uint64_t)signed_bits(adrp, 5, 19) << 2 | bits(adrp, 29, 2);
	uint64_t base = ((address >> 12) + pages) << 12;

	if (is(next, 0xffc00000, 0x91000000)) {
		to->operand_kind = OPERAND_VALUE;
		to->operand = base + bits(next, 10, 12);
	} else if (is(next, 0xffc00000, 0xf9400000)) {
		to->operand_kind = OPERAND_SLOT;
		to->operand = base + (uint64_t)WORD * bits(next, 10, 12);
	}
}

struct instruction machine_decode(struct cursor *code, uint64_t address, bool after_end)
{
	if (address % INSTRUCTION_SIZE || code->left < INSTRUCTION_SIZE) {
		cursor_take(code, 1);
		return (struct instruction){ .flow = FLOW_STOP, .length = 1 };
	}

	uint32_t word = cursor_u32(code);
	struct instruction instruction = {
		.amount = (int32_t)word,
		.flow = flow_of(word),
		.length = INSTRUCTION_SIZE,
	};
	struct cursor ahead = *code;
	int64_t distance;

	if (find_distance(word, &distance)) {
		instruction.operand_kind = OPERAND_TARGET;
		instruction.operand = address + (uint64_t)distance * INSTRUCTION_SIZE;
	} else {
		read_address(word, cursor_u32(&ahead), address, &instruction);
	}
	return instruction;
}

bool machine_find_far_jump(struct cursor code, uint64_t address, uint64_t *target)
{
	struct instruction instruction = machine_decode(&code, address, false);

	*target = instruction.operand;
	return instruction.operand_kind == OPERAND_TARGET && instruction.flow != FLOW_CALL;
}

/* A frame pointer alone cannot find a leaf's caller here, so all code without CFI is traced. */
enum entry_sign machine_entry_sign(const uint8_t *code)
{
	return SIGN_NONE;
}

bool machine_is_sigreturn(const struct instruction *first, const struct instruction *second)
{
	return loads_system_call(word_of(first), SYS_rt_sigreturn) &&
	       word_of(second) == SYSTEM_CALL;
}

/* A load or store of one or two registers, at a constant distance from a third. */
struct transfer {
	uint8_t base;
	uint8_t registers[2]; /* NO_REGISTER unless it is a general one */
	bool loads, is_whole; /* of 64 bits */
	int32_t offset; /* of the first, from the base as it was */
	int32_t change; /* to the base */
};

static void set_indexing(struct transfer *transfer, int64_t amount, bool changes_base, bool after)
{
	transfer->offset = after ? 0 : (int32_t)amount;
	transfer->change = changes_base ? (int32_t)amount : 0;
}

static bool read_transfer(uint32_t word, struct transfer *transfer)
{
	bool is_vector = bits(word, 26, 1);
	uint32_t size = bits(word, 30, 2);

	*transfer = (struct transfer){
		.base = bits(word, 5, 5),
		.registers = { is_vector ? NO_REGISTER : bits(word, 0, 5), NO_REGISTER },
		.loads = bits(word, 22, is_vector ? 1 : 2),
		.is_whole = size == 3,
	};
	if (is(word, 0x3a000000, 0x28000000)) {
		int64_t scale = 4 << (is_vector ? size : size / 2);
		transfer->registers[1] = is_vector ? NO_REGISTER : bits(word, 10, 5);
		transfer->loads = bits(word, 22, 1);
		transfer->is_whole = size == 2;
		set_indexing(transfer, scale * signed_bits(word, 15, 7), bits(word, 23, 1),
			     bits(word, 23, 2) == 1);
	} else if (is(word, 0x3b000000, 0x39000000)) {
		transfer->offset = (int32_t)(bits(word, 10, 12) << size);
	} else if (is(word, 0x3b200000, 0x38000000)) {
		set_indexing(transfer, signed_bits(word, 12, 9), bits(word, 10, 1),
			     bits(word, 10, 2) == 1);
	} else {
		return false;
	}
	return true;
}

/* An add or sub of a constant, which is also how registers are copied from and to sp. */
static bool read_addition(uint32_t word, int64_t *amount)
{
	*amount = bits(word, 10, 12) << 12 * bits(word, 22, 1);
	if (bits(word, 30, 1))
		*amount = -*amount;
	return is(word, 0xbf800000, 0x91000000);
}

/* Of any other instruction. Number 31 is sp for some of them, and for the rest no register. */
static uint8_t destination_of(uint32_t word)
{
	uint8_t number = bits(word, 0, 5);

	if (number == ARCH_REGISTER_SP) {
		bool computes = is(word, 0x3f000000, 0x11000000) || /* add, sub */
				is(word, 0x3fe00000, 0x0b200000) || /* the same, of a register */
				is(word, 0xffa0f800, 0x04205000); /* addvl, addpl */
		bool masks = is(word, 0x1f800000, 0x12000000) && bits(word, 29, 2) != 3;
		return computes || masks ? number : NO_REGISTER;
	}
	bool computes = is(word, 0x1c000000, 0x10000000) || is(word, 0x0e000000, 0x0a000000);
	bool loads = is(word, 0x0e000000, 0x08000000) && (bits(word, 22, 2) || !bits(word, 29, 1));
	bool moves = is(word, 0xfff00000, 0xd5300000) || /* mrs */
		     is(word, 0x7f37fc00, 0x1e260000) || /* fmov */
		     is(word, 0xbfe0ec00, 0x0e002c00); /* smov, umov */
	return computes || loads || moves ? number : NO_REGISTER;
}

int32_t machine_stack_store(const struct instruction *instruction)
{
	struct transfer transfer;
	bool stores = read_transfer(word_of(instruction), &transfer) && !transfer.loads &&
		      transfer.base == ARCH_REGISTER_SP && transfer.is_whole;

	return stores ? transfer.offset : -1;
}

bool machine_grows_stack(const struct instruction *instruction)
{
	uint32_t word = word_of(instruction);
	struct transfer transfer;
	int64_t amount;

	if (read_transfer(word, &transfer))
		return transfer.base == ARCH_REGISTER_SP && transfer.change < 0;
	return read_addition(word, &amount) && bits(word, 0, 5) == ARCH_REGISTER_SP && amount < 0;
}

/* UNWIND_SLOTS for a register that is not followed. */
static enum unwind_slot slot_of(uint8_t number)
{
	if (number == ARCH_REGISTER_LINK)
		return UNWIND_SLOT_RETURN;
	if (number == ARCH_REGISTER_FP)
		return UNWIND_SLOT_FP;
	return number == ARCH_REGISTER_SPARE ? UNWIND_SLOT_SPARE : UNWIND_SLOTS;
}

static bool is_in_register(const struct frame_state *state, enum unwind_slot slot)
{
	return state->places[slot] == machine_entry_state.places[slot];
}

static void restore(struct frame_state *state, enum unwind_slot slot)
{
	frame_place(state, slot, machine_entry_state.places[slot],
		    machine_entry_state.offsets[slot]);
}

static int32_t depth_of(const struct frame_state *state, uint8_t number)
{
	if (number == ARCH_REGISTER_SP)
		return state->sp_depth;
	return number == ARCH_REGISTER_FP ? state->fp_depth : DEPTH_UNKNOWN;
}

/* `depth` tells where on the stack the register now points, if that is known. */
static void write_register(struct frame_state *state, uint8_t number, int32_t depth)
{
	enum unwind_slot slot = slot_of(number);

	if (number == ARCH_REGISTER_SP)
		state->sp_depth = depth;
	if (number == ARCH_REGISTER_FP)
		state->fp_depth = depth;
	if (slot < UNWIND_SLOTS && is_in_register(state, slot))
		frame_place(state, slot, UNWIND_LOST, 0);
}

static void apply_transfer(struct frame_state *state, const struct transfer *transfer)
{
	int32_t base = depth_of(state, transfer->base);

	for (int i = 0; i < 2; i++) {
		enum unwind_slot slot = slot_of(transfer->registers[i]);
		int32_t depth = depth_plus(base, -(int64_t)transfer->offset - (int64_t)i * WORD);
		bool is_in_frame = transfer->is_whole && depth > 0;
		if (slot == UNWIND_SLOTS)
			continue;
		if (transfer->loads) {
			write_register(state, transfer->registers[i], DEPTH_UNKNOWN);
			if (is_in_frame && state->places[slot] == UNWIND_AT_CFA &&
			    state->offsets[slot] == -depth)
				restore(state, slot);
		} else if (is_in_frame && is_in_register(state, slot)) {
			frame_place(state, slot, UNWIND_AT_CFA, -depth);
		}
	}
	if (transfer->change)
		write_register(state, transfer->base, depth_plus(base, -(int64_t)transfer->change));
}

/* clone's child, unlike its parent, goes on to take what it is to run from its new stack. */
static bool starts_thread(struct frame_state *state, uint32_t word)
{
	struct transfer transfer;

	state->is_cloning |= loads_system_call(word, SYS_clone);
	state->after_system_call |= state->is_cloning && word == SYSTEM_CALL;
	return state->after_system_call && state->sp_depth == 0 && read_transfer(word, &transfer) &&
	       transfer.loads && transfer.base == ARCH_REGISTER_SP;
}

/* Whatever was saved in the space that a function gives up, it has put back by some other way. */
static void end_frame(struct frame_state *state)
{
	for (enum unwind_slot slot = 0; slot < UNWIND_SLOTS; slot++)
		if (state->places[slot] == UNWIND_AT_CFA)
			restore(state, slot);
}

bool machine_step(struct frame_state *state, const struct instruction *instruction)
{
	uint32_t word = word_of(instruction);
	bool had_frame = state->sp_depth != 0;
	struct transfer transfer;
	int64_t amount;

	if (state->is_root || starts_thread(state, word)) {
		*state = (struct frame_state){ .is_root = true };
		return true;
	}
	/* A call overwrites the link register. */
	if (instruction->flow == FLOW_CALL)
		return state->places[UNWIND_SLOT_RETURN] == UNWIND_AT_CFA;
	if (instruction->flow != FLOW_NEXT)
		return true;

	if (read_transfer(word, &transfer))
		apply_transfer(state, &transfer);
	else if (read_addition(word, &amount))
		write_register(state, bits(word, 0, 5),
			       depth_plus(depth_of(state, bits(word, 5, 5)), -amount));
	else
		write_register(state, destination_of(word), DEPTH_UNKNOWN);

	if (had_frame && state->sp_depth == 0)
		end_frame(state);
	return state->places[UNWIND_SLOT_RETURN] != UNWIND_LOST &&
	       (state->sp_depth == DEPTH_UNKNOWN || state->sp_depth >= 0);
}

bool machine_may_call(const struct frame_state *state)
{
	return state->sp_depth == DEPTH_UNKNOWN || state->sp_depth % STACK_ALIGNMENT == 0;
}

/* The frame pointer counts only while it points at its own saved value: else it may be any local.
 */
struct unwind_rule machine_rule(const struct frame_state *state)
{
	bool has_usual_frame = state->places[UNWIND_SLOT_FP] == UNWIND_AT_CFA &&
			       state->fp_depth == -state->offsets[UNWIND_SLOT_FP];

	return frame_rule(state, has_usual_frame || state->sp_depth == DEPTH_UNKNOWN);
}

/* Go saves the link register at the stack pointer, and then the frame pointer below it. */
struct unwind_rule machine_go_rule(int32_t frame_size, bool is_new)
{
	struct frame_state state = machine_entry_state;

	if (frame_size < 0 || frame_size > DEPTH_LIMIT)
		return (struct unwind_rule){ .kind = UNWIND_UNSUPPORTED };
	state.sp_depth = frame_size;
	if (frame_size)
		frame_place(&state, UNWIND_SLOT_RETURN, UNWIND_AT_CFA, -frame_size);
	if (frame_size && !is_new)
		frame_place(&state, UNWIND_SLOT_FP, UNWIND_AT_CFA, -frame_size - WORD);
	return machine_rule(&state);
}

/* Stubs take 16 bytes, or 24 with branch protection. Each ends in a jump, and perhaps padding. */
bool machine_read_plt(struct cursor code, uint64_t start, uint64_t address, struct plt_stub *stub)
{
	struct frame_state state = machine_entry_state;

	*stub = (struct plt_stub){ .start = start, .relocation = UINT64_MAX };
	for (uint64_t at = start; code.left;) {
		struct instruction instruction = machine_decode(&code, at, false);
		uint64_t end = at + instruction.length;
		bool is_between = at == stub->start && instruction.flow != FLOW_NEXT;

		if (at <= address) {
			stub->rule = machine_rule(&state);
			stub->rule_end = end;
		}
		if (instruction.operand_kind == OPERAND_SLOT &&
		    bits(word_of(&instruction), 0, 5) == REGISTER_PLT)
			stub->slot = instruction.operand;
		if (instruction.flow == FLOW_JUMP || is_between) {
			if (end > address)
				return true;
			state = machine_entry_state;
			*stub = (struct plt_stub){ .start = end, .relocation = UINT64_MAX };
		} else if (!machine_step(&state, &instruction)) {
			return false;
		}
		at = end;
	}
	return false;
}
