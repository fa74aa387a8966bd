/* Joins the sources of unwind rules: each is asked only about what those before it left open. */
#include <sys/param.h>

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

/* Copies spans up to the first hole among them, and returns how many. */
static size_t copy_run(struct rule_spans *to, const struct rule_span *from, size_t count)
{
	size_t run = 1;
	while (run < count && from[run].range.start == from[run - 1].range.end)
		run++;
	rule_spans_add(to, from->range, &from->rule);
	memcpy(vector_extend(to, run - 1), from + 1, (run - 1) * sizeof(*from));
	return run;
}

/* Returns false if there were none but padding. */
static bool fill_holes(struct piece *piece, rule_source *source)
{
	AUTO(rule_spans) known = piece->spans;
	struct address_range hole = { .start = piece->range.start };
	bool found = false;

	piece->spans = (struct rule_spans){};
	vector_reserve(&piece->spans, known.count);
	for (size_t i = 0;;) {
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
		if (i == known.count)
			break;
		i += copy_run(&piece->spans, known.items + i, known.count - i);
		hole.start = known.items[i - 1].range.end;
	}
	return found;
}

/* The rows of a block so far, which say nothing from `end` on. */
struct block {
	struct unwind_rows *rows;
	uint64_t end;
};

static void add_row(struct block *block, uint64_t start, const struct unwind_rule *rule)
{
	struct unwind_rows *rows = block->rows;
	if (rows->count && !memcmp(&rows->items[rows->count - 1].rule, rule, sizeof(*rule)))
		return;
	struct unwind_row *row = vector_extend(rows, 1);
	row->offset = (uint32_t)start;
	row->rule = *rule;
}

static void leave_open_up_to(struct block *block, uint64_t offset)
{
	if (block->end < offset)
		add_row(block, block->end, &(struct unwind_rule){ .kind = UNWIND_NO_CFI });
}

/* Adds the segment's rules by offset in the block. */
static void add_segment(struct binary *binary, const Elf64_Phdr *segment, uint64_t block_offset,
			struct block *block)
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

	vector_reserve(block->rows, block->rows->count + piece.spans.count + 2);
	uint64_t shift = offsets.start - block_offset - code.address;
	vector_for_each (span, &piece.spans) {
		/* A damaged file's segments may overlap. */
		uint64_t start = MAX(span->range.start + shift, block->end);
		if (start >= span->range.end + shift)
			continue;
		leave_open_up_to(block, start);
		add_row(block, start, &span->rule);
		block->end = span->range.end + shift;
	}
}

static void compile_block(struct binary *binary, uint64_t number, struct unwind_rows *rows)
{
	const struct elf_file *file = binary->file;
	struct block block = { rows };

	rows->count = 0;
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == PT_LOAD && (file->segments[i].p_flags & PF_X) &&
		    number <= file->source.size >> UNWIND_BLOCK_BITS)
			add_segment(binary, &file->segments[i], number << UNWIND_BLOCK_BITS,
				    &block);
	leave_open_up_to(&block, UNWIND_BLOCK_SIZE);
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
