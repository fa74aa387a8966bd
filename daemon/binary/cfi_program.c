#include "binary/cfi_program.h"

#include <dwarf.h>

#include "binary/cfi_row.h"
#include "binary/machine.h"

#define REMEMBERED_LIMIT 32
#define OPCODE_HIGH_BITS 0xc0
#define OPCODE_LOW_BITS 0x3f

struct machine {
	const struct fde *fde;
	struct address_range wanted;
	struct rule_spans *spans;
	struct cursor code;
	uint64_t location;
	struct cfi_row row, initial;
	struct cfi_row *remembered;
	unsigned remembered_count;
};

/* COLUMNS for a register that is not followed. */
static unsigned column_of(const struct machine *machine, uint64_t number)
{
	if (number == machine->fde->cie->return_register)
		return UNWIND_SLOT_RETURN;
	if (number == ARCH_REGISTER_FP)
		return UNWIND_SLOT_FP;
	if (number == ARCH_REGISTER_SPARE)
		return UNWIND_SLOT_SPARE;
	return number == ARCH_REGISTER_SP ? COLUMN_SP : COLUMNS;
}

static void set_column(struct machine *machine, uint64_t number, struct cfi_column column)
{
	unsigned index = column_of(machine, number);
	if (index < COLUMNS)
		machine->row.columns[index] = column;
}

static void restore_column(struct machine *machine, uint64_t number)
{
	unsigned index = column_of(machine, number);
	if (index < COLUMNS)
		machine->row.columns[index] = machine->initial.columns[index];
}

static int64_t scaled(const struct machine *machine, uint64_t factor)
{
	return (int64_t)(factor * (uint64_t)machine->fde->cie->data_alignment);
}

static int64_t read_unsigned_offset(struct machine *machine)
{
	return scaled(machine, cursor_varint(&machine->code));
}

static int64_t read_signed_offset(struct machine *machine)
{
	return scaled(machine, (uint64_t)cursor_sleb128(&machine->code));
}

static struct cursor read_expression(struct machine *machine)
{
	return cursor_split(&machine->code, cursor_varint(&machine->code));
}

/* Ends the current row. */
static void move_to(struct machine *machine, uint64_t location)
{
	if (machine->code.failed || location < machine->location) {
		cursor_fail(&machine->code);
		return;
	}
	struct address_range range = range_common(
		(struct address_range){ machine->location, location }, machine->wanted);
	if (range.start < range.end) {
		struct unwind_rule rule =
			cfi_row_reduce(&machine->row, machine->fde->cie->is_signal_frame);
		rule_spans_add(machine->spans, range, &rule);
	}
	machine->location = location;
}

static void advance(struct machine *machine, uint64_t delta)
{
	move_to(machine, machine->location + delta * machine->fde->cie->code_alignment);
}

/* The instructions whose first operand is the register that they describe. */
static bool step_column(struct machine *machine, uint8_t opcode)
{
	uint64_t number = cursor_varint(&machine->code);
	struct cfi_column column = { .kind = COLUMN_OFFSET };

	switch (opcode) {
	case DW_CFA_restore_extended:
		restore_column(machine, number);
		return true;
	case DW_CFA_offset_extended:
		column.value = read_unsigned_offset(machine);
		break;
	case DW_CFA_offset_extended_sf:
		column.value = read_signed_offset(machine);
		break;
	case DW_CFA_GNU_negative_offset_extended:
		column.value = scaled(machine, -cursor_varint(&machine->code));
		break;
	case DW_CFA_val_offset:
		column.kind = COLUMN_VALUE_OFFSET;
		column.value = read_unsigned_offset(machine);
		break;
	case DW_CFA_val_offset_sf:
		column.kind = COLUMN_VALUE_OFFSET;
		column.value = read_signed_offset(machine);
		break;
	case DW_CFA_undefined:
		column.kind = COLUMN_UNDEFINED;
		break;
	case DW_CFA_same_value:
		column.kind = COLUMN_SAME;
		break;
	case DW_CFA_register:
		column.kind = COLUMN_REGISTER;
		column.value = (int64_t)cursor_varint(&machine->code);
		break;
	case DW_CFA_expression:
		column = cfi_column_from_expression(read_expression(machine));
		break;
	case DW_CFA_val_expression:
		read_expression(machine);
		column.kind = COLUMN_OTHER;
		break;
	default:
		return false;
	}
	set_column(machine, number, column);
	return true;
}

static bool step_cfa(struct machine *machine, uint8_t opcode)
{
	struct cfi_row *row = &machine->row;

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register) {
		row->cfa_register = cursor_varint(&machine->code);
		row->cfa_expression = (struct cursor){};
	}
	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		row->cfa_offset = (int64_t)cursor_varint(&machine->code);
		return true;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = read_signed_offset(machine);
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa_expression = read_expression(machine);
		return true;
	default:
		return opcode == DW_CFA_def_cfa_register;
	}
}

static bool step_extended(struct machine *machine, uint8_t opcode)
{
	struct cursor *code = &machine->code;
	const struct fde *fde = machine->fde;

	switch (opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_GNU_args_size:
		cursor_varint(code);
		return true;
	case DW_CFA_set_loc:
		move_to(machine,
			cfi_read_pointer(code, fde->cie->pointer_encoding, fde->end_address));
		return true;
	case DW_CFA_advance_loc1:
		advance(machine, cursor_u8(code));
		return true;
	case DW_CFA_advance_loc2:
		advance(machine, cursor_u16(code));
		return true;
	case DW_CFA_advance_loc4:
		advance(machine, cursor_u32(code));
		return true;
	case DW_CFA_remember_state:
		if (machine->remembered_count == REMEMBERED_LIMIT)
			return false;
		machine->remembered[machine->remembered_count++] = machine->row;
		return true;
	case DW_CFA_restore_state:
		if (machine->remembered_count == 0)
			return false;
		machine->row = machine->remembered[--machine->remembered_count];
		return true;
	default:
		return machine_ignores_cfi(opcode) || step_cfa(machine, opcode) ||
		       step_column(machine, opcode);
	}
}

static bool step(struct machine *machine)
{
	uint8_t opcode = cursor_u8(&machine->code);
	uint8_t operand = opcode & OPCODE_LOW_BITS;

	switch (opcode & OPCODE_HIGH_BITS) {
	case DW_CFA_advance_loc:
		advance(machine, operand);
		return true;
	case DW_CFA_offset:
		set_column(machine, operand,
			   (struct cfi_column){ .kind = COLUMN_OFFSET,
						.value = read_unsigned_offset(machine) });
		return true;
	case DW_CFA_restore:
		restore_column(machine, operand);
		return true;
	default:
		return step_extended(machine, opcode);
	}
}

static bool run(struct machine *machine, struct cursor code)
{
	machine->code = code;
	while (machine->code.left && machine->location < machine->wanted.end)
		if (!step(machine))
			return false;
	return !machine->code.failed;
}

void cfi_run(const struct fde *fde, struct address_range wanted, struct rule_spans *spans)
{
	struct cfi_row remembered[REMEMBERED_LIMIT];
	struct machine machine = {
		.fde = fde,
		.wanted = range_common(wanted, fde->range),
		.spans = spans,
		.location = fde->range.start,
		.row.cfa_register = ARCH_REGISTERS,
		.remembered = remembered,
	};

	bool is_sound = run(&machine, fde->cie->instructions);
	machine.initial = machine.row;
	if (is_sound && run(&machine, fde->instructions))
		move_to(&machine, fde->range.end);
	/* Whatever the instructions did not reach. */
	rule_spans_add_kind(spans, machine.wanted, UNWIND_UNSUPPORTED);
}
