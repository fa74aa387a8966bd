/* A row of the CFI table, for the registers that matter, and its reduction to an unwind rule. */
#pragma once

#include "base/cursor.h"
#include "unwind_rule.h"

enum column_kind {
	COLUMN_SAME,
	COLUMN_UNDEFINED,
	COLUMN_OFFSET,
	COLUMN_VALUE_OFFSET,
	COLUMN_REGISTER,
	COLUMN_ADDRESS_FROM_REGISTER, /* in memory at register `base` + value */
	COLUMN_OTHER,
};

struct cfi_column {
	enum column_kind kind;
	uint8_t base;
	int64_t value;
};

/* The unwinder's slots, and then the stack pointer. */
#define COLUMN_SP UNWIND_SLOTS
#define COLUMNS (UNWIND_SLOTS + 1)

struct cfi_row {
	uint64_t cfa_register;
	int64_t cfa_offset;
	struct cursor cfa_expression; /* takes precedence unless `next` is NULL */
	struct cfi_column columns[COLUMNS];
};

/* For DW_CFA_expression. */
struct cfi_column cfi_column_from_expression(struct cursor expression);

struct unwind_rule cfi_row_reduce(const struct cfi_row *row, bool is_signal_frame);
