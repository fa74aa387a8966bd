#include "binary/cfi_record.h"

#include <dwarf.h>

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0x70

struct record {
	uint64_t next;
	bool is_cie;
	uint64_t cie_offset;
	struct cursor body;
};

struct cfi_reader cfi_reader_over(const struct extent *section, bool is_debug_frame,
				  size_t read_ahead)
{
	return (struct cfi_reader){
		.is_debug_frame = is_debug_frame,
		.fdes = { .extent = section, .read_ahead = read_ahead },
		.cies = { .extent = section, .read_ahead = 256 },
		.cie_offset = UINT64_MAX,
	};
}

void cfi_reader_release(struct cfi_reader *reader)
{
	window_release(&reader->fdes);
	window_release(&reader->cies);
}

static uint64_t read_encoded_number(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case DW_EH_PE_uleb128:
		return cursor_varint(cursor);
	case DW_EH_PE_sleb128:
		return (uint64_t)cursor_sleb128(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t end_address)
{
	uint64_t here = end_address - cursor->left;
	uint64_t value = read_encoded_number(cursor, encoding);

	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		return here + value;
	if (encoding & ENCODING_BASE)
		cursor_fail(cursor);
	return value;
}

static bool read_record(struct window *window, bool is_debug_frame, uint64_t offset,
			struct record *record)
{
	struct cursor header = window_at(window, offset, 12);
	uint64_t length = cursor_u32(&header);
	bool is_wide = length == UINT32_MAX;

	if (is_wide)
		length = cursor_u64(&header);
	uint64_t start = offset + (is_wide ? 12 : 4);
	if (header.failed || length == 0 || length > window->extent->size - start)
		return false;

	record->next = start + length;
	record->body = window_at(window, start, length);
	uint64_t id =
		is_wide && is_debug_frame ? cursor_u64(&record->body) : cursor_u32(&record->body);
	if (is_debug_frame) {
		record->is_cie = id == (is_wide ? UINT64_MAX : UINT32_MAX);
		record->cie_offset = id;
	} else {
		record->is_cie = id == 0;
		record->cie_offset = start - id;
	}
	return !record->body.failed;
}

static bool parse_augmentation(const char *letters, struct cursor data, struct cie *cie)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'P')
			read_encoded_number(&data, cursor_u8(&data));
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else
			return !strchr(letters, 'R');
	}
	return !data.failed;
}

static bool parse_cie(struct cursor body, struct cie *cie)
{
	uint8_t version = cursor_u8(&body);
	const char *augmentation = cursor_string(&body);

	if (version != 1 && version != 3 && version != 4)
		return false;
	if (version == 4) {
		uint8_t address_size = cursor_u8(&body);
		uint8_t segment_size = cursor_u8(&body);
		if (address_size != 8 || segment_size != 0)
			return false;
	}
	*cie = (struct cie){ .has_augmentation_data = augmentation[0] == 'z' };
	cie->code_alignment = cursor_varint(&body);
	cie->data_alignment = cursor_sleb128(&body);
	cie->return_register = version == 1 ? cursor_u8(&body) : cursor_varint(&body);

	struct cursor data = {};
	if (cie->has_augmentation_data) {
		data = cursor_split(&body, cursor_varint(&body));
		augmentation++;
	} else if (augmentation[strspn(augmentation, "S")]) {
		return false;
	}
	cie->instructions = body;
	return !body.failed && parse_augmentation(augmentation, data, cie);
}

static bool load_cie(struct cfi_reader *reader, uint64_t offset)
{
	struct record record;

	if (offset == reader->cie_offset)
		return offset != UINT64_MAX;
	reader->cie_offset = UINT64_MAX;
	if (!read_record(&reader->cies, reader->is_debug_frame, offset, &record) ||
	    !record.is_cie || !parse_cie(record.body, &reader->cie))
		return false;
	reader->cie_offset = offset;
	return true;
}

bool cfi_read_fde(struct cfi_reader *reader, uint64_t offset, struct fde *fde, uint64_t *next)
{
	struct record record = {};
	bool is_sound = read_record(&reader->fdes, reader->is_debug_frame, offset, &record);

	*next = record.next;
	if (!is_sound || record.is_cie || !load_cie(reader, record.cie_offset))
		return false;

	struct cursor *body = &record.body;
	uint8_t encoding = reader->cie.pointer_encoding;
	fde->cie = &reader->cie;
	fde->end_address = reader->fdes.extent->address + record.next;
	fde->range.start = cfi_read_pointer(body, encoding, fde->end_address);
	fde->range.end = fde->range.start + read_encoded_number(body, encoding);
	if (reader->cie.has_augmentation_data)
		cursor_take(body, cursor_varint(body));
	fde->instructions = *body;
	return !body->failed && fde->range.end > fde->range.start;
}
