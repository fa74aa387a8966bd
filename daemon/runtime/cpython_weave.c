#include "runtime/cpython_weave.h"

#include "base/text.h"

/* Two stack pointers further apart than this are on different stacks. */
#define MAX_FRAME_BYTES (1u << 20)
/* Bounds the eval loop's frame where the native stack ends with it. */
#define EVAL_FRAME_BYTES 4096

/* The place of a Python frame that is left out. */
#define NOWHERE UINT16_MAX
_Static_assert(SAMPLE_MAX_FRAMES < NOWHERE, "places are 16 bits wide");

struct weave {
	const struct weave_input *input;
	size_t natives, pythons;
	/* Each Python frame goes just inside this native frame, or outside all at `natives`. */
	uint16_t places[PYTHON_MAX_FRAMES];
	bool hidden[SAMPLE_MAX_FRAMES + 1];
};

/* Parts of the names of the functions that lead from a call in Python to the function called. */
static const char *const dispatchers[] = {
	"ectorcall",	  "call_function", "do_call_core", "Function_Call",
	"cfunction_call", "MakeTpCall",	   "Object_Call",
};

/* Parts of the names of the functions that, between two Python frames, only pass a call on. */
static const char *const plumbing[] = {
	"call",		 "Call",	   "CALL",	    "Eval_",	      "_eval",
	"run_mod",	 "slot_",	   "wrap_",	    "gen_send",	      "gen_iternext",
	"gen_throw",	 "PyIter_",	   "PyGen_",	    "_descr_get",     "_descr_set",
	"PyObject_G",	 "PyObject_Set",   "PyObject_Rich", "do_richcompare", "PyObject_Lookup",
	"py_trampoline", "_PyObject_Init", "binary_op",	    "PyNumber_",      "_PyForIter",
};

static bool contains_any(const char *name, const char *const *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

static bool in_interpreter(const struct weave *weave, size_t native)
{
	return weave->input->native[native].file_id == weave->input->python->file_id;
}

static bool is_eval(const struct weave *weave, size_t native)
{
	const struct native_frame *frame = &weave->input->native[native];
	if (!in_interpreter(weave, native))
		return false;
	if (frame->name)
		return text_starts_with(frame->name, "_PyEval_EvalFrameDefault");

	const struct cpython_range *parts = weave->input->build->eval;
	for (size_t i = 0; i < CPYTHON_EVAL_PARTS; i++)
		if (frame->file_offset >= parts[i].start && frame->file_offset < parts[i].end)
			return true;
	return false;
}

/* In a stripped build, nothing without a name would tell the user anything. */
static bool is_plumbing(const struct weave *weave, size_t native)
{
	const char *name = weave->input->native[native].name;
	if (!in_interpreter(weave, native) || is_eval(weave, native))
		return false;
	return !name || contains_any(name, plumbing, ARRAY_SIZE(plumbing));
}

/* In a tail-calling interpreter, each instruction is a function of its own. */
static bool is_dispatcher(const struct weave *weave, size_t native)
{
	const char *name = weave->input->native[native].name;
	return name && in_interpreter(weave, native) && !strstr(name, "Calloc") &&
	       (text_starts_with(name, "_TAIL_CALL_") ||
		contains_any(name, dispatchers, ARRAY_SIZE(dispatchers)));
}

/* The first call of the eval loop from `native` outwards, or `natives`. */
static size_t next_eval(const struct weave *weave, size_t native)
{
	while (native < weave->natives && !is_eval(weave, native))
		native++;
	return native;
}

static bool holds(const struct weave *weave, size_t native, uint32_t address)
{
	const struct native_frame *frame = &weave->input->native[native];
	uint32_t depth = address - frame->stack_pointer;
	if (native + 1 == weave->natives)
		return depth < EVAL_FRAME_BYTES && is_eval(weave, native);
	uint32_t size = frame[1].stack_pointer - frame->stack_pointer;
	return depth < size && size < MAX_FRAME_BYTES;
}

static size_t find_holder(const struct weave *weave, size_t native, uint32_t address)
{
	while (native < weave->natives && !holds(weave, native, address))
		native++;
	return native;
}

static void place_frames(struct weave *weave, size_t first, size_t end, size_t native)
{
	for (size_t i = first; i < end; i++)
		weave->places[i] = native;
}

static size_t count_own_frames(const struct weave *weave)
{
	size_t own = 0;
	while (own < weave->pythons && !(weave->input->frames[own].flags & PYTHON_FRAME_FOREIGN))
		own++;
	return own;
}

/*
 * Frames whose anchor is in no native frame go with the next that is. Of another interpreter's,
 * only those that are anchored in this thread's stack are this thread's.
 */
static void place_by_anchors(struct weave *weave)
{
	const struct python_frame *frames = weave->input->frames;
	size_t own = count_own_frames(weave), first = 0, native = 0;
	place_frames(weave, 0, own, weave->natives);

	for (size_t i = 0; i < weave->pythons; i++) {
		if (i == own)
			first = i;
		if (!(frames[i].flags & PYTHON_FRAME_ANCHORED))
			continue;

		size_t holder = find_holder(weave, i < own ? native : 0, frames[i].anchor);
		if (holder < weave->natives) {
			native = holder;
			weave->hidden[holder] = in_interpreter(weave, holder);
			place_frames(weave, first, i + 1, holder);
		}
		if (holder < weave->natives || i >= own)
			first = i + 1;
	}
}

/* Gives the frames one call each, from `native` outwards. Returns where to go on. */
static size_t place_in_turn(struct weave *weave, size_t first, size_t end, size_t native)
{
	for (size_t i = first; i < end; i++) {
		native = next_eval(weave, native);
		weave->places[i] = native;
		weave->hidden[native++] = true;
	}
	return native;
}

static size_t skip_evals(const struct weave *weave, size_t count)
{
	size_t native = 0;
	while (count-- && native < weave->natives)
		native = next_eval(weave, native) + 1;
	return native;
}

/*
 * The counts do not pair up: the native stack is cut, a greenlet sits on its parent's C stack, or
 * a frame is linked in by hand. The native frames among the Python ones cannot be placed, and go.
 */
static void place_together(struct weave *weave, size_t own, size_t evals)
{
	size_t innermost = next_eval(weave, 0);
	size_t end = skip_evals(weave, own < evals ? own : evals);
	if (own > evals && !weave->input->native_whole)
		end = weave->natives;

	place_frames(weave, 0, own, innermost);
	for (size_t native = innermost; native < end; native++)
		weave->hidden[native] = true;
}

/* A call of the eval loop that is starting or ending has no Python frame, and calls little. */
static bool may_lack_frame(const struct weave *weave, size_t eval)
{
	if (eval <= 1)
		return true;
	const char *callee = weave->input->native[eval - 1].name;
	return callee && text_starts_with(callee, "_Py_Check");
}

static void place_by_counting(struct weave *weave)
{
	uint32_t flags = weave->input->python->flags;
	size_t own = count_own_frames(weave), evals = 0;
	for (size_t native = 0; native < weave->natives; native++)
		evals += is_eval(weave, native);

	size_t spare = may_lack_frame(weave, next_eval(weave, 0));
	bool countable = weave->input->native_whole && !(flags & PYTHON_STACK_CUT);

	if (countable && evals >= weave->pythons && evals <= weave->pythons + spare) {
		/* A thread's own state is the one that it started with, so it is the outermost. */
		size_t native = skip_evals(weave, evals - weave->pythons);
		native = place_in_turn(weave, own, weave->pythons, native);
		place_in_turn(weave, 0, own, native);
	} else if (countable && evals >= own && (flags & PYTHON_STACK_SUBINTERPRETERS)) {
		place_in_turn(weave, 0, own, skip_evals(weave, evals - own));
	} else {
		place_together(weave, own, evals);
	}
}

static void hide_interpreter(struct weave *weave)
{
	size_t inner = weave->natives, outer = 0;
	for (size_t i = 0; i < weave->pythons; i++) {
		size_t place = weave->places[i];
		inner = place < inner ? place : inner;
		outer = place > outer && place != NOWHERE ? place : outer;
	}

	/* A call that has no Python frame yet is still its caller's work. */
	size_t starting = next_eval(weave, 0);
	uint32_t frames_may_lack = PYTHON_STACK_SUBINTERPRETERS | PYTHON_STACK_HEADLESS;
	if (starting < inner && next_eval(weave, starting + 1) >= inner &&
	    !(weave->input->python->flags & frames_may_lack)) {
		weave->hidden[starting] = true;
		inner = starting;
	}
	/* A call site uses these or not, as it is specialised, and that would split its samples. */
	while (inner && is_dispatcher(weave, inner - 1))
		weave->hidden[--inner] = true;

	for (size_t native = inner; native < outer; native++)
		weave->hidden[native] = weave->hidden[native] || is_plumbing(weave, native);
}

/* Returns false if the frame has no name. */
static bool add_python_frame(const struct weave *weave, size_t python, struct merged_frames *merged)
{
	const struct python_frame *frame = &weave->input->frames[python];
	const struct cpython_code *code = cpython_codes_find(weave->input->codes, frame->code);
	struct merged_frame named = { .native = -1, .name = CPYTHON_UNKNOWN_NAME, .file = "" };
	if (code) {
		named.code = code->id;
		named.name = code->name;
		named.file = code->file;
		named.line = cpython_code_line(code, frame->instruction);
		named.start_line = code->first_line;
	}
	vector_push(merged, named);
	return code;
}

static int compare_orders(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return (left > right) - (left < right);
}

static unsigned write_frames(const struct weave *weave, struct merged_frames *merged)
{
	/* By place, and then as they came. Only several interpreters bring them out of order. */
	uint32_t order[PYTHON_MAX_FRAMES];
	for (size_t i = 0; i < weave->pythons; i++)
		order[i] = (uint32_t)weave->places[i] << 16 | i;
	if (weave->input->python->flags & PYTHON_STACK_SUBINTERPRETERS)
		qsort(order, weave->pythons, sizeof(*order), compare_orders);

	unsigned unnamed = 0;
	size_t next = 0;
	merged->count = 0;
	for (size_t native = 0; native <= weave->natives; native++) {
		for (; next < weave->pythons && order[next] >> 16 == native; next++)
			unnamed += !add_python_frame(weave, order[next] & 0xffff, merged);
		/* What lies outside a cut would pass for the callers of the last Python frame. */
		if (next == weave->pythons && (weave->input->python->flags & PYTHON_STACK_CUT))
			break;
		if (native < weave->natives && !weave->hidden[native])
			vector_push(merged, (struct merged_frame){ .native = (int)native });
	}
	return unnamed;
}

unsigned cpython_weave(const struct weave_input *input, struct merged_frames *merged)
{
	struct weave weave = {
		.input = input,
		.natives = input->native_count < SAMPLE_MAX_FRAMES ? input->native_count
								   : SAMPLE_MAX_FRAMES,
		.pythons = input->python->frame_count,
	};
	place_frames(&weave, 0, weave.pythons, NOWHERE);
	if (input->python->flags & PYTHON_STACK_UNANCHORED)
		place_by_counting(&weave);
	else
		place_by_anchors(&weave);

	if (!input->keep_plumbing)
		hide_interpreter(&weave);
	return write_frames(&weave, merged);
}
