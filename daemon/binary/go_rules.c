#include <fnmatch.h>
#include <sys/param.h>

#include "binary/go.h"
#include "binary/machine.h"

enum role {
	ROLE_ORDINARY,
	ROLE_ROOT,
	ROLE_SIGNAL_RETURN,
	ROLE_STARTS_THREAD, /* a root once it has changed stacks */
	ROLE_CHANGES_STACK, /* and keeps the frame pointer */
	ROLE_CALLS_C,
	ROLE_INJECTED, /* a signal handler makes the interrupted code seem to call it */
};

/* The runtime's functions that their flags do not describe well enough. */
static const struct {
	const char *pattern;
	enum role role;
} roles[] = {
	{ "runtime.sigreturn", ROLE_SIGNAL_RETURN },
	{ "runtime.sigreturn__sigaction", ROLE_SIGNAL_RETURN },
	{ "runtime.sigtramp", ROLE_ORDINARY },
	{ "runtime.clone", ROLE_STARTS_THREAD },
	{ "runtime.asmcgocall", ROLE_CALLS_C },
	{ "runtime.asyncPreempt", ROLE_INJECTED },
	{ "runtime.sigpanic", ROLE_INJECTED },
	{ "runtime.cgocallback", ROLE_CHANGES_STACK },
	{ "crosscall2", ROLE_CHANGES_STACK }, /* lays its frame out as C does */
	{ "syscall.rawVforkSyscall", ROLE_CHANGES_STACK },
	{ "_rt0_*_lib*", ROLE_ORDINARY },
	{ "_rt0_*", ROLE_ROOT },
	/* These leave the goroutine for good: another thread may be running it already. */
	{ "runtime.mcall", ROLE_ROOT },
	{ "runtime.morestack", ROLE_ROOT },
	{ "gogo", ROLE_ROOT },
};

static enum role role_of(const struct go_table *table, const struct go_function *function)
{
	if (function->flags & GO_ASSEMBLY || function->is_special) {
		AUTO(buffer) name = {};
		extent_string(&table->names, function->name, &name);
		for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
			if (fnmatch(roles[i].pattern, name.items, 0) == 0)
				return roles[i].role;
	}
	if (function->flags & GO_TOP_FRAME)
		return ROLE_ROOT;
	return function->flags & GO_WRITES_SP ? ROLE_CHANGES_STACK : ROLE_ORDINARY;
}

/* Returns whether the function ever has a frame. */
static bool add_frame_sizes(struct go_reader *reader, const struct go_function *function,
			    struct rule_spans *spans)
{
	struct go_values sizes = go_values_of(reader, function, function->frame_sizes);
	struct unwind_rule rule = { .kind = UNWIND_UNSUPPORTED };
	bool has_frame = false;

	while (go_values_next(&sizes)) {
		if (sizes.value > 0 && !has_frame) {
			rule = machine_go_rule(sizes.value, true);
			rule_spans_add(
				spans,
				(struct address_range){ sizes.range.start, sizes.range.start + 1 },
				&rule);
			has_frame = true;
		}
		rule = machine_go_rule(sizes.value, false);
		rule_spans_add(spans, sizes.range, &rule);
	}
	/* The padding after it. */
	rule_spans_add(spans, function->range, &rule);
	return has_frame;
}

/* The frame sizes do not hold on the other stack, but the instructions tell where the frame pointer
 * does. */
static void add_stack_change(struct binary *binary, struct go_reader *reader,
			     const struct go_function *function, enum role role,
			     struct rule_spans *spans)
{
	AUTO(rule_spans) traced = {};
	AUTO(rule_spans) otherwise = {};
	bool has_frame = add_frame_sizes(reader, function, &otherwise);

	if (role == ROLE_STARTS_THREAD || !has_frame) {
		otherwise.count = 0;
		rule_spans_add_kind(&otherwise, function->range,
				    role == ROLE_STARTS_THREAD ? UNWIND_ROOT
							       : UNWIND_FRAME_POINTER);
	} else if (role == ROLE_CALLS_C) {
		/* On arm64 it trades the frame pointer too. */
		otherwise.count = 0;
		rule_spans_add_kind(&otherwise, function->range, UNWIND_UNSUPPORTED);
	}
	gaps_trace_function(binary, function->range, &traced);
	uint64_t done = function->range.start;
	vector_for_each (span, &traced) {
		rule_spans_copy(spans, &otherwise,
				(struct address_range){ done, span->range.start });
		rule_spans_add(spans, span->range, &span->rule);
		done = span->range.end;
	}
	rule_spans_copy(spans, &otherwise, (struct address_range){ done, function->range.end });
}

/*
 * Its call into C comes after it has saved the way back on the system stack. The frame
 * pointer would not do: it goes stale when a callback makes the goroutine's stack move.
 */
static void add_call_into_c(struct binary *binary, struct go_reader *reader,
			    const struct go_function *function, struct rule_spans *spans)
{
	struct extent extent = elf_file_at(binary->file, function->range.start);
	AUTO(window) window = { .extent = &extent };
	AUTO(rule_spans) otherwise = {};
	struct cursor code =
		window_at(&window, 0,
			  MIN(function->range.end - function->range.start, TRACED_FUNCTION_LIMIT));
	int32_t saved_at = -1;

	add_stack_change(binary, reader, function, ROLE_CALLS_C, &otherwise);
	for (uint64_t at = function->range.start; code.left;) {
		struct instruction instruction = machine_decode(&code, at, false);
		struct address_range range = { at, at + instruction.length };

		if (instruction.flow == FLOW_CALL && saved_at >= 0 && saved_at <= INT16_MAX) {
			struct unwind_rule rule = machine_go_rule(
				go_value_at(reader, function, function->frame_sizes, at), false);
			if (rule.kind == UNWIND_OFFSET) {
				rule.kind = UNWIND_GOROUTINE;
				rule.cfa_addend = (int16_t)saved_at;
			}
			rule_spans_add(spans, range, &rule);
		}
		rule_spans_copy(spans, &otherwise, range);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_PADDING)
			saved_at = -1;
		else if (machine_stack_store(&instruction) >= 0)
			saved_at = machine_stack_store(&instruction);
		at = range.end;
	}
}

static void add_injected(struct go_reader *reader, const struct go_function *function,
			 struct rule_spans *spans)
{
	AUTO(rule_spans) plain = {};

	add_frame_sizes(reader, function, &plain);
	vector_for_each (span, &plain) {
		if (span->rule.kind == UNWIND_OFFSET)
			span->rule.kind = UNWIND_INJECTED;
		rule_spans_add(spans, span->range, &span->rule);
	}
}

/* A handler "returns" to its first instruction, so the unwinder looks one byte earlier. */
static void add_signal_return(struct address_range range, struct rule_spans *spans)
{
	struct address_range *last = spans->count ? &spans->items[spans->count - 1].range : NULL;

	if (last && last->end == range.start)
		last->end--;
	range.start--;
	rule_spans_add_kind(spans, range, UNWIND_SIGNAL);
}

static void add_function(struct binary *binary, struct go_reader *reader,
			 const struct go_function *function, struct rule_spans *spans)
{
	enum role role = role_of(reader->table, function);

	if (role == ROLE_ORDINARY)
		add_frame_sizes(reader, function, spans);
	else if (role == ROLE_CALLS_C)
		add_call_into_c(binary, reader, function, spans);
	else if (role == ROLE_INJECTED)
		add_injected(reader, function, spans);
	else if (role == ROLE_ROOT)
		rule_spans_add_kind(spans, function->range, UNWIND_ROOT);
	else if (role == ROLE_SIGNAL_RETURN)
		add_signal_return(function->range, spans);
	else
		add_stack_change(binary, reader, function, role, spans);
}

void go_rules(struct binary *binary, struct address_range wanted, struct rule_spans *spans)
{
	const struct go_table *table = binary_go_table(binary);
	if (!table)
		return;

	AUTO(go_reader) reader = go_reader_over(table, 8 << 10);
	AUTO(rule_spans) whole = {};
	uint32_t first = go_functions_up_to(&reader, wanted.start);
	uint32_t last = go_functions_up_to(&reader, wanted.end);
	uint64_t done = 0;

	for (uint32_t index = first ? first - 1 : 0; index < last; index++) {
		struct go_function function;
		/* C code that Go's own linker has taken in is listed, but without frame sizes. */
		if (!go_read_function(&reader, index, &function) || !function.frame_sizes ||
		    function.range.start < done)
			continue;
		add_function(binary, &reader, &function, &whole);
		done = function.range.end;
	}
	rule_spans_copy(spans, &whole, wanted);
}

struct address_range go_gap_around(struct binary *binary, uint64_t address)
{
	const struct go_table *table = binary_go_table(binary);
	struct address_range gap = { 0, UINT64_MAX };
	if (!table)
		return gap;

	AUTO(go_reader) reader = go_reader_over(table, 0);
	uint32_t after = go_functions_up_to(&reader, address);
	struct go_function function;

	if (!go_read_function(&reader, after ? after - 1 : 0, &function))
		return gap;
	if (address < function.range.start)
		gap.end = function.range.start;
	else if (address >= function.range.end)
		gap.start = function.range.end;
	else
		gap = function.range;
	return gap;
}
