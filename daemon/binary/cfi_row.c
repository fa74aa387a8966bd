#include "binary/cfi_row.h"

#include <dwarf.h>

#include "binary/machine.h"

static const struct unwind_rule unsupported = { .kind = UNWIND_UNSUPPORTED };

/* Steps over `bytes` if the expression goes on with them. */
static bool accept_bytes(struct cursor *expression, const uint8_t *bytes, size_t size)
{
	return expression->left >= size && memcmp(expression->next, bytes, size) == 0 &&
	       cursor_take(expression, size);
}

#define ACCEPT(expression, ...)                                                                    \
	accept_bytes(expression, (const uint8_t[]){ __VA_ARGS__ },                                 \
		     sizeof((const uint8_t[]){ __VA_ARGS__ }))

static bool accept_register(struct cursor *expression, uint8_t *number, int64_t *offset)
{
	if (!expression->left || expression->next[0] < DW_OP_breg0 ||
	    expression->next[0] >= DW_OP_breg0 + ARCH_REGISTERS)
		return false;
	*number = cursor_u8(expression) - DW_OP_breg0;
	*offset = cursor_sleb128(expression);
	return !expression->failed;
}

struct cfi_column cfi_column_from_expression(struct cursor expression)
{
	struct cfi_column column = { .kind = COLUMN_ADDRESS_FROM_REGISTER };

	if (!accept_register(&expression, &column.base, &column.value) || expression.left)
		column.kind = COLUMN_OTHER;
	return column;
}

/* What linkers write for a lazy PLT: `(pc & 15) >= threshold` adds 8. */
static bool parse_plt(struct cursor rest, struct unwind_rule *rule)
{
	if (!ACCEPT(&rest, DW_OP_breg0 + ARCH_REGISTERS, 0, DW_OP_lit15, DW_OP_and))
		return false;
	uint8_t literal = cursor_u8(&rest);
	if (literal < DW_OP_lit0 || literal > DW_OP_lit31 ||
	    !ACCEPT(&rest, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus) || rest.left)
		return false;
	rule->kind = UNWIND_PLT;
	rule->cfa_addend = (int16_t)(literal - DW_OP_lit0);
	return true;
}

/* gcc's realigned frames and OpenSSL's assembly keep the caller's stack pointer in memory. */
static bool parse_deref(struct cursor rest, struct unwind_rule *rule)
{
	uint8_t index = UNWIND_NO_REGISTER;
	int64_t index_offset = 0;

	if (accept_register(&rest, &index, &index_offset) &&
	    (index_offset || !ACCEPT(&rest, DW_OP_lit8, DW_OP_mul, DW_OP_plus)))
		return false;
	if (!ACCEPT(&rest, DW_OP_deref))
		return false;
	uint64_t addend = ACCEPT(&rest, DW_OP_plus_uconst) ? cursor_varint(&rest) : 0;
	if (rest.left || rest.failed || addend > INT16_MAX)
		return false;
	rule->kind = UNWIND_DEREF;
	rule->cfa_index = index;
	rule->cfa_addend = (int16_t)addend;
	return true;
}

static bool reduce_cfa(const struct cfi_row *row, struct unwind_rule *rule)
{
	struct cursor expression = row->cfa_expression;
	int64_t offset = row->cfa_offset;

	rule->kind = UNWIND_OFFSET;
	if (!expression.next) {
		if (row->cfa_register >= ARCH_REGISTERS)
			return false;
		rule->cfa_register = (uint8_t)row->cfa_register;
	} else if (!accept_register(&expression, &rule->cfa_register, &offset) ||
		   (expression.left && !parse_plt(expression, rule) &&
		    !parse_deref(expression, rule))) {
		return false;
	}
	rule->cfa_offset = (int32_t)offset;
	return rule->cfa_offset == offset;
}

static void reduce_column(const struct cfi_column *column, enum unwind_slot slot,
			  struct unwind_rule *rule)
{
	enum unwind_place place = UNWIND_LOST;
	int64_t offset = column->value;
	bool from_register = column->kind == COLUMN_ADDRESS_FROM_REGISTER;

	if (column->kind == COLUMN_SAME && slot == UNWIND_SLOT_RETURN) {
		offset = ARCH_REGISTER_LINK;
		place = offset < ARCH_REGISTERS ? UNWIND_IN_REGISTER : UNWIND_LOST;
	} else if (column->kind == COLUMN_SAME) {
		place = UNWIND_SAME;
	} else if (column->kind == COLUMN_OFFSET) {
		place = UNWIND_AT_CFA;
	} else if (column->kind == COLUMN_REGISTER && (uint64_t)offset < ARCH_REGISTERS) {
		place = UNWIND_IN_REGISTER;
	} else if (from_register && column->base == ARCH_REGISTER_FP) {
		place = UNWIND_AT_FP;
	} else if (from_register && rule->kind == UNWIND_OFFSET &&
		   column->base == rule->cfa_register && offset == (int32_t)offset) {
		place = UNWIND_AT_CFA;
		offset -= rule->cfa_offset;
	}
	if (offset != (arch_frame_offset)offset)
		place = UNWIND_LOST;
	rule->places[slot] = place;
	rule->offsets[slot] = (arch_frame_offset)(place == UNWIND_LOST ? 0 : offset);
}

/* A rule takes the caller's stack pointer to be the CFA. longjmp and its kin say otherwise. */
static bool stack_pointer_is_cfa(const struct cfi_column *column)
{
	return column->kind == COLUMN_SAME ||
	       (column->kind == COLUMN_VALUE_OFFSET && column->value == 0);
}

struct unwind_rule cfi_row_reduce(const struct cfi_row *row, bool is_signal_frame)
{
	struct unwind_rule rule = {};

	if (row->columns[UNWIND_SLOT_RETURN].kind == COLUMN_UNDEFINED)
		return (struct unwind_rule){ .kind = UNWIND_ROOT };
	if (!reduce_cfa(row, &rule))
		return unsupported;
	if (is_signal_frame && machine_is_kernel_signal_frame(&rule))
		return (struct unwind_rule){ .kind = UNWIND_SIGNAL };

	for (enum unwind_slot slot = 0; slot < UNWIND_SLOTS; slot++)
		reduce_column(&row->columns[slot], slot, &rule);
	if (rule.places[UNWIND_SLOT_RETURN] == UNWIND_LOST ||
	    !stack_pointer_is_cfa(&row->columns[COLUMN_SP]))
		return unsupported;
	machine_mend_rule(&rule);
	return rule;
}
