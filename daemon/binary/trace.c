#include "binary/trace.h"

#include "base/cleanup.h"
#include "binary/listing.h"

/* Steps for each instruction, after which the rest is left unknown. */
#define EFFORT 64
#define FUNCTION_ALIGNMENT 16

/* Which calls are taken to return. A call to `abort` may be followed by anything. */
enum caution { MOST_CALLS_RETURN, CALLS_WITHIN_FUNCTIONS_RETURN, NO_CALL_RETURNS };

struct visit {
	struct frame_state state;
	bool is_known, is_start;
	bool is_settled; /* by a trial that has ended */
};

struct change {
	size_t place;
	struct visit before;
};

struct tracer {
	const struct trace_input *input;
	struct listing code;
	struct visit *visits;
	size_t steps_left;

	/* Of the current trial. */
	enum caution caution;
	bool trust_computed_jumps;
	bool is_certain, is_confirmed;
	VECTOR(struct change) changes;
	struct id_vector pending, calls;
};

static void tracer_release(struct tracer *tracer)
{
	listing_release(&tracer->code);
	free(tracer->visits);
	free(tracer->changes.items);
	id_vector_release(&tracer->pending);
	id_vector_release(&tracer->calls);
}

static bool has_no_frame(const struct frame_state *state)
{
	return !state->is_root && state->sp_depth == machine_entry_state.sp_depth;
}

/* Keeps what both paths agree on. False if they contradict each other. */
static bool meet(struct frame_state *state, const struct frame_state *other)
{
	bool share_fp = state->fp_depth == other->fp_depth && state->fp_depth != DEPTH_UNKNOWN;
	bool both_know_sp = state->sp_depth != DEPTH_UNKNOWN && other->sp_depth != DEPTH_UNKNOWN;

	if (state->is_root != other->is_root ||
	    (state->sp_depth != other->sp_depth && both_know_sp && !share_fp))
		return false;
	if (state->sp_depth != other->sp_depth)
		state->sp_depth = DEPTH_UNKNOWN;
	if (state->fp_depth != other->fp_depth)
		state->fp_depth = DEPTH_UNKNOWN;
	state->after_system_call &= other->after_system_call;
	state->is_cloning &= other->is_cloning;
	for (enum unwind_slot slot = 0; slot < UNWIND_SLOTS; slot++) {
		if (state->places[slot] == other->places[slot] &&
		    state->offsets[slot] == other->offsets[slot])
			continue;
		if (slot == UNWIND_SLOT_RETURN)
			return false;
		state->places[slot] = UNWIND_LOST;
		state->offsets[slot] = 0;
	}
	return true;
}

static void set_state(struct tracer *tracer, size_t place, const struct frame_state *state)
{
	struct visit *visit = &tracer->visits[place];

	vector_push(&tracer->changes, (struct change){ place, *visit });
	visit->state = *state;
	visit->is_known = true;
	vector_push(&tracer->pending, (uint32_t)place);
}

/* For a return or a tail call. */
static bool leave(struct tracer *tracer, const struct frame_state *state)
{
	tracer->is_confirmed |= has_no_frame(state);
	return has_no_frame(state) || (!state->is_root && state->sp_depth == DEPTH_UNKNOWN);
}

static bool arrive(struct tracer *tracer, size_t place, const struct frame_state *state)
{
	if (place == tracer->code.count || tracer->code.items[place].is_sigreturn)
		return true;
	if (tracer->code.items[place].is_called)
		return state->is_root || leave(tracer, state);

	const struct visit *visit = &tracer->visits[place];
	struct frame_state joined = *state;
	if (visit->is_known) {
		if (!meet(&joined, &visit->state))
			return false;
		tracer->is_confirmed |= visit->is_settled && state->sp_depth != DEPTH_UNKNOWN &&
					state->sp_depth == visit->state.sp_depth;
	}
	if (!visit->is_known || memcmp(&joined, &visit->state, sizeof(joined)) != 0)
		set_state(tracer, place, &joined);
	return true;
}

static bool jump(struct tracer *tracer, const struct instruction *instruction,
		 const struct frame_state *state)
{
	bool is_direct = instruction->operand_kind == OPERAND_TARGET;

	if (is_direct && range_holds(tracer->input->gap, instruction->operand))
		return arrive(tracer, listing_find(&tracer->code, instruction->operand), state);
	if (instruction->operand_kind == OPERAND_SLOT ||
	    (is_direct && !range_holds(tracer->input->section, instruction->operand)))
		return state->is_root || leave(tracer, state);
	if (is_direct || tracer->trust_computed_jumps)
		tracer->is_confirmed |= has_no_frame(state);
	return true;
}

static bool follow(struct tracer *tracer, size_t place)
{
	const struct instruction *instruction = &tracer->code.items[place].instruction;
	struct frame_state state = tracer->visits[place].state;

	if (!machine_step(&state, instruction))
		return false;
	switch (instruction->flow) {
	case FLOW_CALL:
		vector_push(&tracer->calls, (uint32_t)place);
		/* Compilers misalign it for local callees, so this only weeds out guesses. */
		return tracer->is_certain || machine_may_call(&state);
	case FLOW_RETURN:
		return leave(tracer, &state);
	case FLOW_JUMP:
		return jump(tracer, instruction, &state);
	case FLOW_BRANCH:
		return jump(tracer, instruction, &state) && arrive(tracer, place + 1, &state);
	case FLOW_STOP:
		return true;
	default:
		return arrive(tracer, place + 1, &state);
	}
}

/* Done last, so that the jumps have already told the state of what follows a call to `abort`. */
static bool return_from_call(struct tracer *tracer, size_t place)
{
	const struct listing *code = &tracer->code;
	const struct frame_state *state = &tracer->visits[place].state;
	size_t next = listing_skip_filler(code, place + 1);

	if (tracer->caution == NO_CALL_RETURNS || code->items[place].never_returns ||
	    next == code->count || code->items[next].is_called || code->items[next].is_referenced)
		return true;
	/* Only functions and the targets of jumps are aligned. */
	if (next > place + 1 && code->items[next].address % FUNCTION_ALIGNMENT == 0 &&
	    !code->items[next].is_jumped_to)
		return true;
	if (tracer->caution == CALLS_WITHIN_FUNCTIONS_RETURN &&
	    (next > place + 1 || machine_grows_stack(&code->items[next].instruction)))
		return true;

	struct frame_state joined = tracer->visits[next].state;
	if (tracer->visits[next].is_known && !meet(&joined, state))
		return true;
	return arrive(tracer, place + 1, state);
}

static bool follow_all(struct tracer *tracer)
{
	struct id_vector *pending = &tracer->pending;
	struct id_vector *calls = &tracer->calls;

	for (; pending->count || calls->count; tracer->steps_left--) {
		if (!tracer->steps_left)
			return false;
		if (pending->count ? !follow(tracer, pending->items[--pending->count])
				   : !return_from_call(tracer, calls->items[--calls->count]))
			return false;
	}
	return true;
}

/* Unless the state is `certain`, some path must confirm it, by a return or by joining known code.
 */
static bool try_state(struct tracer *tracer, size_t place, struct frame_state state, bool certain,
		      enum caution caution)
{
	tracer->caution = caution;
	tracer->is_certain = tracer->is_confirmed = certain;
	tracer->changes.count = tracer->pending.count = tracer->calls.count = 0;
	set_state(tracer, place, &state);

	bool holds = follow_all(tracer) && tracer->is_confirmed;
	while (tracer->changes.count) {
		const struct change *change = &tracer->changes.items[--tracer->changes.count];
		if (holds)
			tracer->visits[change->place].is_settled = true;
		else
			tracer->visits[change->place] = change->before;
	}
	return holds;
}

static bool try_function(struct tracer *tracer, size_t place, struct frame_state state,
			 bool certain)
{
	enum caution most = certain ? NO_CALL_RETURNS : CALLS_WITHIN_FUNCTIONS_RETURN;

	for (enum caution caution = 0; caution <= most; caution++) {
		if (try_state(tracer, place, state, certain, caution)) {
			tracer->visits[place].is_start = true;
			return true;
		}
	}
	return false;
}

/* Whether a `switch` or a computed goto leaves from here, within a frame. */
static bool is_dispatch(const struct tracer *tracer, size_t place)
{
	const struct instruction *instruction = &tracer->code.items[place].instruction;
	const struct visit *visit = &tracer->visits[place];

	return instruction->flow == FLOW_JUMP && instruction->operand_kind == OPERAND_NONE &&
	       visit->is_known && !visit->state.is_root && !has_no_frame(&visit->state);
}

static bool starts_function(const struct tracer *tracer, size_t place)
{
	return tracer->visits[place].is_start || tracer->code.items[place].is_called;
}

/* The first in the function that starts at `place`; `count` if there is none. */
static size_t first_dispatch(struct tracer *tracer, size_t place)
{
	while (++place < tracer->code.count && !starts_function(tracer, place) &&
	       tracer->steps_left) {
		tracer->steps_left--;
		if (is_dispatch(tracer, place))
			return place;
	}
	return tracer->code.count;
}

/* Code that nothing jumps to is a case of its function's `switch`, or a function of its own. */
static void trace_unreached(struct tracer *tracer, size_t place, size_t dispatch)
{
	bool in_switch = dispatch < tracer->code.count;

	tracer->trust_computed_jumps = !in_switch;
	if (in_switch &&
	    try_state(tracer, place, tracer->visits[dispatch].state, false, MOST_CALLS_RETURN))
		return;
	try_function(tracer, place, machine_entry_state,
		     tracer->code.items[place].is_referenced && !in_switch);
}

static void trace_the_rest(struct tracer *tracer)
{
	const struct listing *code = &tracer->code;
	size_t dispatch = code->count;
	/* A part of a gap may begin in the middle of anything. */
	bool in_step = tracer->input->address == tracer->input->gap.start;
	bool after_end = true;

	for (size_t place = 0; place < code->count; place++) {
		const struct listed *item = &code->items[place];
		enum flow flow = item->instruction.flow;

		in_step |= item->is_called;
		if (flow == FLOW_PADDING)
			continue;
		if (in_step && (after_end || item->is_referenced) && flow != FLOW_STOP &&
		    !tracer->visits[place].is_known && !item->is_called && !item->is_sigreturn)
			trace_unreached(tracer, place, dispatch);
		if (starts_function(tracer, place))
			dispatch = first_dispatch(tracer, place);
		else if (is_dispatch(tracer, place))
			dispatch = place;
		after_end = flow_ends(flow) || flow == FLOW_CALL ||
			    (place && code->items[place - 1].is_sigreturn);
	}
}

static void add_rules(const struct tracer *tracer, struct rule_spans *spans)
{
	const struct listing *code = &tracer->code;

	for (size_t place = 0; place < code->count; place++) {
		const struct listed *item = &code->items[place];
		struct address_range range = { item->address,
					       item->address + item->instruction.length };
		struct unwind_rule rule = machine_rule(&tracer->visits[place].state);

		if (item->is_sigreturn) {
			/* A handler "returns" here, so the unwinder looks one byte earlier. */
			range.start--;
			range.end += item[1].instruction.length;
			rule_spans_add_kind(spans, range, UNWIND_SIGNAL);
		} else if (tracer->visits[place].is_known && rule.kind != UNWIND_NO_CFI) {
			if (place + 1 < code->count && item[1].is_sigreturn &&
			    item->instruction.length > 1)
				range.end--;
			rule_spans_add(spans, range, &rule);
		}
	}
}

/* A function reached only by tail calls starts where a frameless jump crosses another's start. */
static void mark_tail_called(struct tracer *tracer, const struct address_ranges *functions)
{
	const struct listing *code = &tracer->code;

	for (size_t place = 0; place < code->count; place++) {
		const struct listed *item = &code->items[place];
		uint64_t target = item->instruction.operand;
		if (item->instruction.flow != FLOW_JUMP ||
		    item->instruction.operand_kind != OPERAND_TARGET ||
		    !tracer->visits[place].is_known ||
		    !has_no_frame(&tracer->visits[place].state) ||
		    count_up_to(functions, start, item->address) ==
			    count_up_to(functions, start, target))
			continue;
		size_t reached = listing_find(code, target);
		if (reached < code->count)
			tracer->visits[reached].is_start = true;
	}
}

static void list_functions(const struct tracer *tracer, struct address_ranges *functions)
{
	functions->count = 0;
	for (size_t place = 0; place < tracer->code.count; place++) {
		const struct listed *item = &tracer->code.items[place];
		const struct visit *visit = &tracer->visits[place];
		bool in_sigreturn = place && item[-1].is_sigreturn;
		bool is_taken =
			item->is_referenced && visit->is_known && has_no_frame(&visit->state);

		if (starts_function(tracer, place) || is_taken || item->is_sigreturn)
			vector_push(functions,
				    (struct address_range){ item->address, item->address });
		if (functions->count && (visit->is_known || in_sigreturn))
			functions->items[functions->count - 1].end =
				item->address + item->instruction.length;
	}
}

void trace_code(const struct trace_input *input, struct rule_spans *spans,
		struct address_ranges *functions)
{
	AUTO(tracer) tracer = { .input = input };
	struct listing *code = &tracer.code;

	listing_read(code, input->code, input->address);
	tracer.visits = xcalloc(code->count + 1, sizeof(struct visit));
	tracer.steps_left = EFFORT * code->count;

	if (input->is_one_function && code->count)
		code->items[0].is_called = true;
	size_t entry = listing_find(code, input->entry_point);
	if (entry < code->count && !code->items[entry].is_called)
		try_function(&tracer, entry, (struct frame_state){ .is_root = true }, true);
	for (size_t place = 0; place < code->count; place++)
		if (code->items[place].is_called)
			try_function(&tracer, place, machine_entry_state, true);
	if (!input->is_one_function)
		trace_the_rest(&tracer);

	add_rules(&tracer, spans);
	list_functions(&tracer, functions);
	mark_tail_called(&tracer, functions);
	list_functions(&tracer, functions);
}
