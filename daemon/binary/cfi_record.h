/* The records of .eh_frame and .debug_frame: an FDE for each function, and the CIEs they share. */
#pragma once

#include "binary/extent.h"
#include "binary/spans.h"

struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_register;
	uint8_t pointer_encoding;
	bool has_augmentation_data, is_signal_frame;
	struct cursor instructions;
};

struct fde {
	const struct cie *cie;
	struct address_range range;
	struct cursor instructions;
	uint64_t end_address; /* where the record's own end was linked */
};

struct cfi_reader {
	bool is_debug_frame;
	struct window fdes, cies;
	uint64_t cie_offset; /* of `cie`; UINT64_MAX if there is none */
	struct cie cie;
};

struct cfi_reader cfi_reader_over(const struct extent *section, bool is_debug_frame,
				  size_t read_ahead);
void cfi_reader_release(struct cfi_reader *reader);

/*
 * False unless a sound FDE is at `offset`. It is valid until the next call. `next` becomes the
 * offset of the following record, or 0 if there is none.
 */
bool cfi_read_fde(struct cfi_reader *reader, uint64_t offset, struct fde *fde, uint64_t *next);

/* A DW_EH_PE value from a cursor that ends at `end_address`. Fails it on an unknown encoding. */
uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t end_address);
