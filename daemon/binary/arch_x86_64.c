#include <Zydis/Zydis.h>
#include <elf.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "binary/machine.h"

#define WORD 8

enum effect {
	EFFECT_NONE,
	EFFECT_PUSH, /* of `subject`, a register or UNWIND_NO_REGISTER */
	EFFECT_POP,
	EFFECT_STORE, /* of `subject` at rsp + amount */
	EFFECT_ADD_TO_SP,
	EFFECT_FP_FROM_SP, /* rbp = rsp + amount */
	EFFECT_SP_FROM_FP, /* rsp = rbp + amount */
	EFFECT_LEAVE,
	EFFECT_LOSE_SP,
	EFFECT_CLEAR_FP,
	EFFECT_SYSTEM_CALL,
	EFFECT_LOAD_RAX,
};

const struct machine_facts machine_facts = {
	.elf_number = EM_X86_64,
	.irelative_relocation = R_X86_64_IRELATIVE,
	.instruction_alignment = 1,
	.vdso_clock_symbol = "__vdso_clock_gettime",
};

const struct frame_state machine_entry_state = {
	.sp_depth = WORD,
	.fp_depth = DEPTH_UNKNOWN,
	.offsets[UNWIND_SLOT_RETURN] = -WORD,
	.places[UNWIND_SLOT_RETURN] = UNWIND_AT_CFA,
};

bool machine_is_kernel_signal_frame(const struct unwind_rule *rule)
{
	const int32_t rsp_in_ucontext = 160;

	return rule->kind == UNWIND_DEREF && rule->cfa_register == ARCH_REGISTER_SP &&
	       rule->cfa_offset == rsp_in_ucontext;
}

void machine_mend_rule(struct unwind_rule *rule)
{
}

bool machine_ignores_cfi(uint8_t opcode)
{
	return false;
}

/* `nopl` and `nopw`, after the 0f byte. */
static bool skip_long_nop(struct cursor *code)
{
	if (cursor_u8(code) != 0x1f)
		return false;
	uint8_t modrm = cursor_u8(code);
	size_t displacement = modrm >> 6 == 1 ? 1 : modrm >> 6 == 2 ? 4 : 0;
	cursor_take(code, displacement + ((modrm & 7) == 4));
	return !code->failed;
}

bool machine_is_padding(struct cursor code)
{
	while (code.left) {
		uint8_t byte = cursor_u8(&code);
		bool is_filler = byte == 0x00 || byte == 0x90 || byte == 0xcc;
		bool is_prefix = byte == 0x66 || byte == 0x2e;
		if (!is_filler && !is_prefix && !(byte == 0x0f && skip_long_nop(&code)))
			return false;
	}
	return !code.failed;
}

/* The DWARF number of the general register that holds `part`. */
static uint8_t register_number(ZydisRegister part)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return UNWIND_NO_REGISTER;
	return numbers[whole - ZYDIS_REGISTER_RAX];
}

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_number(operand->reg.value)
							    : UNWIND_NO_REGISTER;
}

/* UNWIND_SLOTS for a register that is not followed. */
static enum unwind_slot slot_of(uint8_t number)
{
	if (number == ARCH_REGISTER_FP)
		return UNWIND_SLOT_FP;
	return number == ARCH_REGISTER_SPARE ? UNWIND_SLOT_SPARE : UNWIND_SLOTS;
}

static bool is_offset_from(const ZydisDecodedOperand *operand, ZydisRegister base)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == base &&
	       operand->mem.index == ZYDIS_REGISTER_NONE;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	ZydisMnemonic mnemonic = decoded->mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_NOP)
		return FLOW_PADDING;
	if (mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 ||
	    mnemonic == ZYDIS_MNEMONIC_UD1 || mnemonic == ZYDIS_MNEMONIC_INT3)
		return FLOW_STOP;
	if (mnemonic == ZYDIS_MNEMONIC_JMP)
		return FLOW_JUMP;
	if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR)
		return FLOW_BRANCH;
	if (decoded->meta.category == ZYDIS_CATEGORY_CALL)
		return FLOW_CALL;
	return decoded->meta.category == ZYDIS_CATEGORY_RET ? FLOW_RETURN : FLOW_NEXT;
}

static void read_operand(const ZydisDecodedInstruction *decoded,
			 const ZydisDecodedOperand *operands, uint64_t end, struct instruction *to)
{
	bool loads = decoded->mnemonic == ZYDIS_MNEMONIC_MOV;
	bool takes_address = decoded->mnemonic == ZYDIS_MNEMONIC_LEA;
	bool pushes = decoded->mnemonic == ZYDIS_MNEMONIC_PUSH;
	bool transfers = to->flow == FLOW_CALL || to->flow == FLOW_BRANCH || to->flow == FLOW_JUMP;
	const ZydisDecodedOperand *operand = &operands[loads || takes_address];

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && (transfers || pushes || loads)) {
		to->operand = operand->imm.value.u + (transfers ? end : 0);
		to->operand_kind = loads ? OPERAND_VALUE : OPERAND_PUSHED;
		if (transfers)
			to->operand_kind = OPERAND_TARGET;
	} else if (is_offset_from(operand, ZYDIS_REGISTER_RIP) &&
		   (transfers || pushes || takes_address)) {
		to->operand = end + (uint64_t)operand->mem.disp.value;
		to->operand_kind = takes_address ? OPERAND_VALUE : OPERAND_SLOT;
	}
}

/* Whether a mov or lea gives its destination `base` + amount. */
static bool copies(ZydisMnemonic mnemonic, const ZydisDecodedOperand *source, ZydisRegister base,
		   int32_t *amount)
{
	if (mnemonic == ZYDIS_MNEMONIC_MOV)
		return source->type == ZYDIS_OPERAND_TYPE_REGISTER && source->reg.value == base;
	if (mnemonic != ZYDIS_MNEMONIC_LEA || !is_offset_from(source, base))
		return false;
	*amount = (int32_t)source->mem.disp.value;
	return true;
}

static enum effect effect_on_sp(ZydisMnemonic mnemonic, const ZydisDecodedOperand *source,
				int32_t *amount)
{
	bool subtracts = mnemonic == ZYDIS_MNEMONIC_SUB;

	if ((subtracts || mnemonic == ZYDIS_MNEMONIC_ADD) &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		*amount = (int32_t)(subtracts ? -source->imm.value.s : source->imm.value.s);
		return EFFECT_ADD_TO_SP;
	}
	if (copies(mnemonic, source, ZYDIS_REGISTER_RSP, amount))
		return EFFECT_ADD_TO_SP;
	return copies(mnemonic, source, ZYDIS_REGISTER_RBP, amount) ? EFFECT_SP_FROM_FP
								    : EFFECT_LOSE_SP;
}

static enum effect effect_of_move(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
				  struct instruction *to)
{
	uint8_t destination = register_of(&operands[0]);

	if (destination == ARCH_REGISTER_FP) {
		if (mnemonic == ZYDIS_MNEMONIC_XOR && register_of(&operands[1]) == destination)
			return EFFECT_CLEAR_FP;
		if (copies(mnemonic, &operands[1], ZYDIS_REGISTER_RSP, &to->amount))
			return EFFECT_FP_FROM_SP;
	}
	if (mnemonic != ZYDIS_MNEMONIC_MOV)
		return EFFECT_NONE;
	if (is_offset_from(&operands[0], ZYDIS_REGISTER_RSP) && operands[0].size == 64) {
		to->subject = register_of(&operands[1]);
		to->amount = (int32_t)operands[0].mem.disp.value;
		return EFFECT_STORE;
	}
	return destination == 0 ? EFFECT_LOAD_RAX : EFFECT_NONE;
}

static enum effect effect_of(const ZydisDecodedInstruction *decoded,
			     const ZydisDecodedOperand *operands, bool writes_sp,
			     struct instruction *to)
{
	ZydisMnemonic mnemonic = decoded->mnemonic;
	bool is_word = decoded->operand_width == 64;

	to->subject = register_of(&operands[0]);
	if (to->flow != FLOW_NEXT)
		return EFFECT_NONE;
	if (mnemonic == ZYDIS_MNEMONIC_SYSCALL)
		return EFFECT_SYSTEM_CALL;
	if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return EFFECT_LEAVE;
	if (is_word && decoded->meta.category == ZYDIS_CATEGORY_PUSH)
		return EFFECT_PUSH;
	if (is_word && decoded->meta.category == ZYDIS_CATEGORY_POP)
		return to->subject == ARCH_REGISTER_SP ? EFFECT_LOSE_SP : EFFECT_POP;
	if (!writes_sp)
		return effect_of_move(mnemonic, operands, to);
	return is_word && to->subject == ARCH_REGISTER_SP
		       ? effect_on_sp(mnemonic, &operands[1], &to->amount)
		       : EFFECT_LOSE_SP;
}

struct instruction machine_decode(struct cursor *code, uint64_t address, bool after_end)
{
	struct instruction instruction = { .flow = FLOW_STOP, .length = 1 };
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* An odd run of zeros, read as instructions, would swallow the next function's start. */
	if (!code->left || (after_end && (code->next[0] == 0 || code->next[0] == 0xcc)) ||
	    ZYAN_FAILED(
		    ZydisDecoderDecodeFull(&decoder, code->next, code->left, &decoded, operands))) {
		cursor_take(code, 1);
		return instruction;
	}

	bool writes_sp = false;
	for (unsigned i = 0; i < decoded.operand_count; i++) {
		if (!(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		uint8_t number = register_of(&operands[i]);
		writes_sp |= number == ARCH_REGISTER_SP;
		instruction.overwrites |= 1 << slot_of(number);
	}
	cursor_take(code, decoded.length);
	instruction.length = decoded.length;
	instruction.flow = flow_of(&decoded);
	read_operand(&decoded, operands, address + decoded.length, &instruction);
	instruction.effect = effect_of(&decoded, operands, writes_sp, &instruction);
	return instruction;
}

/* `jmp rel32` or `jcc rel32`. */
bool machine_find_far_jump(struct cursor code, uint64_t address, uint64_t *target)
{
	uint8_t first = cursor_u8(&code);

	if (first != 0xe9 && !(first == 0x0f && (cursor_u8(&code) & 0xf0) == 0x80))
		return false;
	*target = address + (first == 0xe9 ? 5 : 6) + (uint64_t)(int32_t)cursor_u32(&code);
	return !code.failed;
}

enum entry_sign machine_entry_sign(const uint8_t *code)
{
	static const uint8_t endbr[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	static const uint8_t push_and_move[] = { 0x55, 0x48, 0x89, 0xe5 };
	size_t skipped = memcmp(code, endbr, sizeof(endbr)) == 0 ? sizeof(endbr) : 0;

	if (memcmp(code + skipped, push_and_move, sizeof(push_and_move)) == 0)
		return SIGN_FRAME_POINTER;
	return code[0] != 0xcc && code[-1] == 0xcc && (code[-2] == 0xcc || code[-2] == 0xc3)
		       ? SIGN_AFTER_TRAPS
		       : SIGN_NONE;
}

bool machine_is_sigreturn(const struct instruction *first, const struct instruction *second)
{
	return first->effect == EFFECT_LOAD_RAX && first->operand_kind == OPERAND_VALUE &&
	       first->operand == SYS_rt_sigreturn && second->effect == EFFECT_SYSTEM_CALL;
}

int32_t machine_stack_store(const struct instruction *instruction)
{
	return instruction->effect == EFFECT_STORE ? instruction->amount : -1;
}

bool machine_grows_stack(const struct instruction *instruction)
{
	return instruction->effect == EFFECT_PUSH ||
	       (instruction->effect == EFFECT_ADD_TO_SP && instruction->amount < 0);
}

static void save(struct frame_state *state, uint8_t number, int32_t depth)
{
	enum unwind_slot slot = slot_of(number);

	if (depth <= 0 || depth > INT16_MAX)
		return;
	if (state->places[UNWIND_SLOT_RETURN] == UNWIND_IN_REGISTER &&
	    state->offsets[UNWIND_SLOT_RETURN] == number)
		frame_place(state, UNWIND_SLOT_RETURN, UNWIND_AT_CFA, -depth);
	else if (slot < UNWIND_SLOTS && state->places[slot] == UNWIND_SAME)
		frame_place(state, slot, UNWIND_AT_CFA, -depth);
}

/* A function restores a register before it gives up the place where it saved it. */
static void move_sp(struct frame_state *state, int32_t depth)
{
	state->sp_depth = depth;
	for (enum unwind_slot slot = UNWIND_SLOT_FP; slot < UNWIND_SLOTS; slot++)
		if (depth != DEPTH_UNKNOWN && state->places[slot] == UNWIND_AT_CFA &&
		    -state->offsets[slot] > depth)
			frame_place(state, slot, UNWIND_SAME, 0);
}

static void overwrite(struct frame_state *state, unsigned slots)
{
	for (enum unwind_slot slot = UNWIND_SLOT_FP; slot < UNWIND_SLOTS; slot++)
		if ((slots & 1u << slot) && state->places[slot] == UNWIND_SAME)
			frame_place(state, slot, UNWIND_LOST, 0);
	if (slots & 1u << UNWIND_SLOT_FP)
		state->fp_depth = DEPTH_UNKNOWN;
}

static void apply_effect(struct frame_state *state, const struct instruction *instruction)
{
	const struct frame_state before = *state;
	int64_t amount = instruction->amount;

	overwrite(state, instruction->overwrites);
	switch (instruction->effect) {
	case EFFECT_PUSH:
		state->sp_depth = depth_plus(before.sp_depth, WORD);
		save(state, instruction->subject, state->sp_depth);
		break;
	case EFFECT_POP:
		/* vfork, whose child shares the stack. */
		if (before.sp_depth == WORD && instruction->subject != UNWIND_NO_REGISTER)
			frame_place(state, UNWIND_SLOT_RETURN, UNWIND_IN_REGISTER,
				    instruction->subject);
		move_sp(state, depth_plus(before.sp_depth, -WORD));
		break;
	case EFFECT_STORE:
		if (amount >= 0)
			save(state, instruction->subject, depth_plus(before.sp_depth, -amount));
		break;
	case EFFECT_ADD_TO_SP:
		move_sp(state, depth_plus(before.sp_depth, -amount));
		break;
	case EFFECT_FP_FROM_SP:
		state->fp_depth = depth_plus(before.sp_depth, -amount);
		break;
	case EFFECT_SP_FROM_FP:
		move_sp(state, depth_plus(before.fp_depth, -amount));
		break;
	case EFFECT_LEAVE:
		move_sp(state, depth_plus(before.fp_depth, -WORD));
		break;
	case EFFECT_LOSE_SP:
		state->sp_depth = DEPTH_UNKNOWN;
		break;
	default:
		break;
	}
}

bool machine_step(struct frame_state *state, const struct instruction *instruction)
{
	bool was_after_system_call = state->after_system_call;

	if (state->is_root)
		return true;
	/* The ABI's mark of the outermost frame, as clone's child sets it. */
	if (instruction->effect == EFFECT_CLEAR_FP && was_after_system_call &&
	    state->sp_depth == WORD && state->places[UNWIND_SLOT_FP] == UNWIND_SAME) {
		*state = (struct frame_state){ .is_root = true };
		return true;
	}
	state->after_system_call = instruction->effect == EFFECT_SYSTEM_CALL ||
				   (was_after_system_call && instruction->effect == EFFECT_NONE);
	apply_effect(state, instruction);

	if (state->places[UNWIND_SLOT_RETURN] == UNWIND_IN_REGISTER)
		return state->sp_depth == 0 && instruction->flow == FLOW_NEXT;
	return state->sp_depth == DEPTH_UNKNOWN || state->sp_depth >= WORD;
}

bool machine_may_call(const struct frame_state *state)
{
	return state->sp_depth == DEPTH_UNKNOWN || state->sp_depth % (2 * WORD) == 0;
}

struct unwind_rule machine_rule(const struct frame_state *state)
{
	bool has_usual_frame =
		state->fp_depth == 2 * WORD && state->offsets[UNWIND_SLOT_FP] == -2 * WORD;

	return frame_rule(state, has_usual_frame || state->sp_depth == DEPTH_UNKNOWN);
}

struct unwind_rule machine_go_rule(int32_t frame_size, bool is_new)
{
	struct frame_state state = machine_entry_state;

	if (frame_size < 0 || frame_size > DEPTH_LIMIT)
		return (struct unwind_rule){ .kind = UNWIND_UNSUPPORTED };
	state.sp_depth += frame_size;
	/* Before Go 1.21 the prologue stores rbp only after it has taken the space. */
	if (frame_size && !is_new)
		frame_place(&state, UNWIND_SLOT_FP, UNWIND_AT_CFA, -2 * WORD);
	return machine_rule(&state);
}

/* .plt.got and a static .plt pack two bare jumps into 16 bytes. */
static bool holds_two_stubs(struct cursor entry)
{
	struct cursor second = cursor_at(entry, PLT_ENTRY_SIZE / 2);
	struct instruction jump = machine_decode(&entry, 0, false);

	return jump.flow == FLOW_JUMP && jump.operand_kind == OPERAND_SLOT &&
	       machine_decode(&entry, 0, false).flow != FLOW_NEXT &&
	       machine_decode(&second, 0, false).operand_kind == OPERAND_SLOT;
}

bool machine_read_plt(struct cursor code, uint64_t start, uint64_t address, struct plt_stub *stub)
{
	struct frame_state state = machine_entry_state;

	if (holds_two_stubs(code)) {
		size_t skipped = (address - start) & (PLT_ENTRY_SIZE / 2);
		cursor_take(&code, skipped);
		code = cursor_split(&code, MIN(code.left, PLT_ENTRY_SIZE / 2));
		start += skipped;
	}
	*stub = (struct plt_stub){ .start = start, .relocation = UINT64_MAX };
	for (uint64_t at = start; code.left;) {
		struct instruction instruction = machine_decode(&code, at, false);
		/* The table's head is entered with a relocation's index already pushed. */
		if (instruction.effect == EFFECT_PUSH && instruction.operand_kind == OPERAND_SLOT)
			state.sp_depth = 2 * WORD;
		if (at <= address) {
			stub->rule = machine_rule(&state);
			stub->rule_end = at + instruction.length;
		}
		if (instruction.flow == FLOW_JUMP && instruction.operand_kind == OPERAND_SLOT)
			stub->slot = instruction.operand;
		if (instruction.operand_kind == OPERAND_PUSHED)
			stub->relocation = instruction.operand;
		if (instruction.flow == FLOW_CALL || !machine_step(&state, &instruction))
			return false;
		at += instruction.length;
	}
	return stub->slot || stub->relocation != UINT64_MAX;
}
