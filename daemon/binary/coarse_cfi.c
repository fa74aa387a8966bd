#include "binary/coarse_cfi.h"

#include "binary/machine.h"
#include "binary/parts.h"

static bool claims_a_frame(const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_OFFSET && (rule->cfa_register != ARCH_REGISTER_SP ||
					       rule->cfa_offset != machine_entry_state.sp_depth);
}

static bool holds_a_return(struct window *window, struct address_range range)
{
	struct cursor code =
		window_at(window, range.start - window->extent->address, range.end - range.start);

	while (code.left)
		if (machine_decode(&code, range.end - code.left, false).flow == FLOW_RETURN)
			return true;
	return false;
}

void coarse_cfi_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans)
{
	struct cfi_table *table =
		machine_facts.cfi_may_be_coarse ? binary_cfi(binary, CFI_EH_FRAME) : NULL;
	if (!table)
		return;

	struct extent code = elf_file_at(binary->file, wanted.start);
	AUTO(window) window = { .extent = &code, .read_ahead = wanted.end - wanted.start };
	AUTO(rule_spans) described = {};
	AUTO(rule_spans) traced = {};
	struct address_range function = {};

	cfi_table_rules(table, wanted, &described);
	uint64_t entry = binary->file->header->e_entry;
	vector_for_each (span, &described) {
		/* glibc says that _start has no caller only after its landing pad. */
		if (span->rule.kind == UNWIND_ROOT &&
		    span->range.start == entry + machine_facts.instruction_alignment)
			rule_spans_add(&traced, (struct address_range){ entry, span->range.start },
				       &span->rule);
		if (span->range.end > function.end && claims_a_frame(&span->rule) &&
		    holds_a_return(&window, span->range) &&
		    cfi_table_function(table, span->range.start, &function))
			gaps_trace_function(binary, function, &traced);
	}
	rule_spans_copy(spans, &traced, wanted);
}
