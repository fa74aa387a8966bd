/* Joins the sources of unwind rules: each is asked only about what those before it left open. */
#include "binary/coarse_cfi.h"
#include "binary/go.h"
#include "binary/machine.h"
#include "binary/plt.h"

/* Longer holes are not worth reading to see whether they hold anything. */
#define PADDING_LIMIT 256

/* A part of one executable segment that lies in the block. */
struct piece {
	struct binary *binary;
	struct address_range range;
	struct window code;
	struct rule_spans spans;
};

static void piece_release(struct piece *piece)
{
	window_release(&piece->code);
	rule_spans_release(&piece->spans);
}

typedef void rule_source(struct binary *binary, struct address_range hole,
			 struct rule_spans *spans);

static void from_cfi(struct binary *binary, enum cfi_source source, struct address_range hole,
		     struct rule_spans *spans)
{
	struct cfi_table *table = binary_cfi(binary, source);
	if (table)
		cfi_table_rules(table, hole, spans);
}

static void from_eh_frame(struct binary *binary, struct address_range hole,
			  struct rule_spans *spans)
{
	from_cfi(binary, CFI_EH_FRAME, hole, spans);
}

static void from_debug_frame(struct binary *binary, struct address_range hole,
			     struct rule_spans *spans)
{
	from_cfi(binary, CFI_DEBUG_FRAME, hole, spans);
}

static void from_debug_file(struct binary *binary, struct address_range hole,
			    struct rule_spans *spans)
{
	from_cfi(binary, CFI_DEBUG_FILE, hole, spans);
}

/* The last pass only fills padding. */
static rule_source *const sources[] = {
	go_rules,	 coarse_cfi_rules, from_eh_frame, from_debug_frame,
	from_debug_file, plt_rules,	   gaps_rules,	  NULL,
};

static bool is_padding(struct piece *piece, struct address_range hole)
{
	return hole.end - hole.start <= PADDING_LIMIT &&
	       machine_is_padding(window_at(&piece->code, hole.start - piece->range.start,
					    hole.end - hole.start));
}

/* Returns false if there were none but padding. */
static bool fill_holes(struct piece *piece, rule_source *source)
{
	AUTO(rule_spans) known = piece->spans;
	struct address_range hole = { .start = piece->range.start };
	bool found = false;

	piece->spans = (struct rule_spans){};
	vector_reserve(&piece->spans, known.count);
	for (size_t i = 0; i <= known.count; i++) {
		hole.end = i < known.count ? known.items[i].range.start : piece->range.end;
		if (hole.start < hole.end) {
			/* Padding takes the rule before it, which saves two rows a function. */
			bool padding = i > 0 && is_padding(piece, hole);
			found |= !padding;
			if (padding)
				rule_spans_add(&piece->spans, hole, &known.items[i - 1].rule);
			else if (source)
				source(piece->binary, hole, &piece->spans);
		}
		if (i < known.count) {
			rule_spans_add(&piece->spans, known.items[i].range, &known.items[i].rule);
			hole.start = known.items[i].range.end;
		}
	}
	return found;
}

/* Adds the segment's rules by offset in the block. */
static void add_segment(struct binary *binary, const Elf64_Phdr *segment, uint64_t block_offset,
			struct rule_spans *block)
{
	struct extent whole = extent_of(&binary->file->source, segment->p_offset, segment->p_filesz,
					segment->p_vaddr);
	struct address_range offsets = range_common(
		(struct address_range){ whole.offset, whole.offset + whole.size },
		(struct address_range){ block_offset, block_offset + UNWIND_BLOCK_SIZE });
	if (offsets.start >= offsets.end || whole.address + whole.size < whole.address)
		return;

	struct extent code =
		extent_slice(&whole, offsets.start - whole.offset, offsets.end - offsets.start);
	AUTO(piece) piece = {
		.binary = binary,
		.range = { code.address, code.address + code.size },
		.code = { .extent = &code, .read_ahead = UNWIND_BLOCK_SIZE },
	};
	for (size_t i = 0; i < ARRAY_SIZE(sources) && fill_holes(&piece, sources[i]); i++)
		continue;

	vector_reserve(block, block->count + piece.spans.count);
	uint64_t shift = offsets.start - block_offset - code.address;
	vector_for_each (span, &piece.spans)
		rule_spans_add(block,
			       (struct address_range){ span->range.start + shift,
						       span->range.end + shift },
			       &span->rule);
}

static void add_row(struct unwind_rows *rows, uint32_t offset, const struct unwind_rule *rule)
{
	if (!rows->count || memcmp(&rows->items[rows->count - 1].rule, rule, sizeof(*rule)) != 0)
		vector_push(rows, (struct unwind_row){ offset, *rule });
}

static void compile_block(struct binary *binary, uint64_t block, struct unwind_rows *rows)
{
	const struct elf_file *file = binary->file;
	const struct unwind_rule no_cfi = { .kind = UNWIND_NO_CFI };
	AUTO(rule_spans) spans = {};
	uint32_t offset = 0;

	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == PT_LOAD && (file->segments[i].p_flags & PF_X) &&
		    block <= file->source.size >> UNWIND_BLOCK_BITS)
			add_segment(binary, &file->segments[i], block << UNWIND_BLOCK_BITS, &spans);

	rows->count = 0;
	vector_reserve(rows, spans.count + 2);
	vector_for_each (span, &spans) {
		if (span->range.start > offset)
			add_row(rows, offset, &no_cfi);
		add_row(rows, (uint32_t)span->range.start, &span->rule);
		offset = (uint32_t)span->range.end;
	}
	if (offset < UNWIND_BLOCK_SIZE)
		add_row(rows, offset, &no_cfi);
}

void binary_rules(struct binary *binary, uint64_t block, struct unwind_rows *rows)
{
	do
		compile_block(binary, block, rows);
	while (binary_drop_stale_debug_file(binary));

	if (!elf_file_intact(binary->file)) {
		rows->count = 0;
		vector_push(rows, (struct unwind_row){ .rule.kind = UNWIND_UNREADABLE });
	}
}

bool binary_function_start(struct binary *binary, uint64_t address, uint64_t *start)
{
	for (enum cfi_source source = 0; source < CFI_SOURCES; source++) {
		struct cfi_table *table = binary_cfi(binary, source);
		struct address_range range;
		if (table && cfi_table_function(table, address, &range)) {
			*start = range.start;
			return true;
		}
	}
	return gaps_function_start(binary, address, start);
}
