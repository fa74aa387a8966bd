#include "binary/gaps.h"

#include <sys/param.h>

#include "binary/go.h"
#include "binary/machine.h"
#include "binary/plt.h"

/* A longer gap is traced in parts, which bounds the time and memory of one question. */
#define PART_SIZE (512u << 10)
#define MEMORY_LIMIT (4u << 20)
/* A program with this much code without CFI, such as Chromium, would take minutes to trace. */
#define VAST_GAP_SIZE (8u << 20)
#define VAST_PART_SIZE (64u << 10)
/* A part with a frame pointer set up this often was compiled with them. */
#define BYTES_FOR_EACH_FRAME 4096
#define ENTRY_ALIGNMENT 16

void gaps_release(struct gaps *gaps)
{
	vector_for_each (gap, &gaps->traced) {
		rule_spans_release(&gap->spans);
		address_ranges_release(&gap->functions);
	}
	free(gaps->traced.items);
	*gaps = (struct gaps){};
}

/* The section or the stretch between sections around an address. True if it may be traced. */
static bool find_code(const struct elf_file *file, uint64_t address, struct address_range *range)
{
	const Elf64_Phdr *segment = elf_file_code_segment(file, address);
	const Elf64_Shdr *section = elf_file_code_section(file, address);

	*range = (struct address_range){ address, UINT64_MAX };
	if (!segment)
		return false;
	*range = (struct address_range){ segment->p_vaddr, segment->p_vaddr + segment->p_filesz };
	if (section) {
		*range = range_common(
			*range, (struct address_range){ section->sh_addr,
							section->sh_addr + section->sh_size });
		return !plt_is_section(file, section);
	}
	for (size_t i = 1; i < file->header->e_shnum; i++) {
		section = elf_file_section_by_index(file, i);
		if (section && (section->sh_flags & SHF_EXECINSTR) && section->sh_addr > address)
			range->end = MIN(range->end, section->sh_addr);
	}
	return file->header->e_shnum == 0;
}

static bool narrow_to_gap(struct binary *binary, uint64_t address, struct address_range *range)
{
	for (enum cfi_source source = 0; source < CFI_SOURCES; source++) {
		struct cfi_table *table = binary_cfi(binary, source);
		struct address_range gap;
		if (!table)
			continue;
		if (cfi_table_function(table, address, &gap))
			return false;
		*range = range_common(*range, gap);
	}
	*range = range_common(*range, go_gap_around(binary, address));
	return range_holds(*range, address);
}

/* Lists the functions that reach into the range, if the code has frame pointers throughout. */
static bool list_framed(struct elf_file *file, struct address_range gap, struct address_range range,
			struct address_ranges *functions)
{
	uint64_t from = range.start - MIN(range.start - gap.start, VAST_PART_SIZE);
	struct extent extent = elf_file_at(file, from);
	AUTO(window) window = { .extent = &extent };
	struct cursor code = window_at(&window, 0, range.end - from + ENTRY_SIGN_BYTES);
	size_t frames = 0;

	for (uint64_t at = roundup(from + ENTRY_SIGN_BYTES, ENTRY_ALIGNMENT) - from;
	     at + ENTRY_SIGN_BYTES <= code.left && from + at < range.end; at += ENTRY_ALIGNMENT) {
		enum entry_sign sign = machine_entry_sign(code.next + at);
		if (sign == SIGN_NONE)
			continue;
		frames += sign == SIGN_FRAME_POINTER;
		if (from + at <= range.start)
			functions->count = 0;
		if (functions->count)
			functions->items[functions->count - 1].end = from + at;
		vector_push(functions, (struct address_range){ from + at, range.end });
	}
	return frames > code.left / BYTES_FOR_EACH_FRAME;
}

static const struct traced_gap *trace_part(struct binary *binary, struct address_range section,
					   struct address_range gap, uint64_t address)
{
	struct gaps *gaps = &binary->gaps;
	bool vast = gap.end - gap.start > VAST_GAP_SIZE;
	uint64_t part_size = vast ? VAST_PART_SIZE : PART_SIZE;
	uint64_t start = address - (address - gap.start) % part_size;
	uint64_t size = MIN(gap.end - start, part_size);
	struct extent code = elf_file_at(binary->file, start);
	AUTO(window) window = { .extent = &code };
	struct trace_input input = {
		.address = start,
		.gap = gap,
		.section = section,
		.entry_point = binary->file->header->e_entry,
	};
	struct traced_gap traced = { .range = { start, start + size } };

	if (!vast || !list_framed(binary->file, gap, traced.range, &traced.functions)) {
		input.code = window_at(&window, 0, size);
		trace_code(&input, &traced.spans, &traced.functions);
	}
	if (gaps->memory > MEMORY_LIMIT)
		gaps_release(gaps);
	gaps->memory += sizeof(traced) + traced.spans.capacity * sizeof(struct rule_span) +
			traced.functions.capacity * sizeof(struct address_range);
	vector_push(&gaps->traced, traced);
	return &gaps->traced.items[gaps->traced.count - 1];
}

/* NULL if there is nothing to trace at the address. Either way `end` tells where to ask next. */
static const struct traced_gap *gap_at(struct binary *binary, uint64_t address, uint64_t *end)
{
	struct address_range range;
	const struct traced_gap *found = NULL;

	vector_for_each (gap, &binary->gaps.traced)
		if (range_holds(gap->range, address))
			found = gap;
	if (!found && find_code(binary->file, address, &range)) {
		struct address_range section = range;
		if (narrow_to_gap(binary, address, &range))
			found = trace_part(binary, section, range, address);
	}
	*end = found ? found->range.end : range.end;
	if (*end <= address)
		*end = UINT64_MAX;
	return found;
}

void gaps_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans)
{
	for (uint64_t address = wanted.start; address < wanted.end;) {
		const struct traced_gap *gap = gap_at(binary, address, &address);
		if (gap)
			rule_spans_copy(spans, &gap->spans, wanted);
	}
}

bool gaps_function_start(struct binary *binary, uint64_t address, uint64_t *start)
{
	uint64_t end;
	const struct traced_gap *gap = gap_at(binary, address, &end);
	size_t after = gap ? count_up_to(&gap->functions, start, address) : 0;

	if (!after || !range_holds(gap->functions.items[after - 1], address))
		return false;
	*start = gap->functions.items[after - 1].start;
	return true;
}

void gaps_trace_function(struct binary *binary, struct address_range range,
			 struct rule_spans *spans)
{
	struct extent code = elf_file_at(binary->file, range.start);
	AUTO(window) window = { .extent = &code };
	AUTO(address_ranges) functions = {};

	if (range.end - range.start > TRACED_FUNCTION_LIMIT)
		return;
	struct trace_input input = {
		.code = window_at(&window, 0, range.end - range.start),
		.address = range.start,
		.gap = range,
		.section = { 0, UINT64_MAX },
		.is_one_function = true,
	};
	trace_code(&input, spans, &functions);
}
